"""Live PubChem as a source of candidates, with its answers cached on disk."""

import gzip
import hashlib
import json
import math
import time
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from candidates.atomic import atomic_path
from candidates.cache import cache_folder
from candidates.candidate import Candidate, Source, SourceUnavailable
from candidates.errors import InputError
from candidates.formulas import formula_mass, hill_formula
from candidates.merging import Entry, Tally, select, standardise_rows
from candidates.progress import Progress, no_progress
from candidates.pugrest import PugRest, Reply
from candidates.tables import StructureRow

CACHE_VERSION = 1
CACHE_SECONDS = 30 * 24 * 3600
MAX_WINDOW = 1.0  # Da; PubChem's service is not meant for bulk downloads
REST_SECONDS = 60.0  # after a failure, so that thousands of queries do not each wait for their own time-outs
# PubChem's atomic masses differ slightly from RDKit's, and it may count an ion's electrons.
_MARGIN, _MARGIN_PER_CHARGE = 0.0002, 0.0006
# Masses are asked for in fixed slices, so that windows which overlap share their downloads.
_SLICE = 0.002  # Da
_ANSWERS_IN_MEMORY = 32


class PubChem(Source):
    columns = ("literature_count", "patent_count")
    fingerprint = "pubchem-live"

    def __init__(self, service: PugRest | None = None, progress: Progress = no_progress) -> None:
        self._service = service or PugRest()
        self._progress = progress
        self._unusable: set[int] = set()
        self._failure: tuple[float, str] | None = None  # when, and why
        self._entries = lru_cache(_ANSWERS_IN_MEMORY)(self._ask)

    @property
    def messages(self) -> list[str]:
        lines = [self._failure[1]] if self._failure else []
        if count := len(self._unusable):
            cids = ", ".join(map(str, sorted(self._unusable)[:5]))
            lines.append(f"PubChem records left out for lack of a usable structure: {count:,}, such as CID {cids}.")
        return lines

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        if not low <= high:
            return []
        if high - low > MAX_WINDOW:
            raise InputError(f"A mass window over {MAX_WINDOW:g} Da is too wide for live PubChem; narrow it.")
        margin = _MARGIN + _MARGIN_PER_CHARGE * abs(charge)
        slices = range(math.floor(max(low - margin, 0) / _SLICE), math.ceil((high + margin) / _SLICE))
        queries = (f"monoisotopic_mass/range/{n * _SLICE:.3f}/{(n + 1) * _SLICE:.3f}" for n in slices)
        return select((entry for query in queries for entry in self._entries(query)), low, high, charge)

    def by_formula(self, formula: str, charge: int = 0) -> list[Candidate]:
        if charge:  # the specification does not say whether a formula search finds ions
            return super().by_formula(formula, charge)
        formula = hill_formula(formula)
        mass = formula_mass(formula)
        entries = self._entries(f"fastformula/{formula}")
        return select((entry for entry in entries if entry.formula == formula), mass, mass, 0)

    def _ask(self, query: str) -> list[Entry]:
        """PubChem's hits include salts and isotopologues, so the mass and charge that count are our own."""
        path = cache_folder() / "pubchem-live" / f"{hashlib.sha256(query.encode()).hexdigest()[:32]}.json.gz"
        records = _recall(path)
        if records is None:
            records = self._download(query)
            _remember(path, records)
        tally = Tally()
        entries = [entry for chunk in standardise_rows("PubChem", map(_to_row, records), tally) for entry in chunk]
        self._unusable.update(rejection.row for rejection in tally.rejections)
        return entries

    def _download(self, query: str) -> list[Reply]:
        if self._failure and time.monotonic() - self._failure[0] < REST_SECONDS:
            raise SourceUnavailable(self._failure[1])
        records: list[Reply] = []
        try:
            cids = self._service.search(query)
            for chunk in self._service.properties(cids):
                records += [properties | {"CID": cid} for cid, properties in chunk.items()]
                self._progress("Asking PubChem", len(records), len(cids))
        except SourceUnavailable as error:
            self._failure = time.monotonic(), str(error)
            raise
        if records and not any(map(_smiles, records)):
            raise SourceUnavailable("PubChem found compounds but sent no SMILES for them; use a local database.")
        return records


def _smiles(record: Reply) -> str:
    return str(record.get("SMILES") or record.get("ConnectivitySMILES") or "")


def _to_row(record: Reply) -> StructureRow:
    counts = (str(record.get(key, 0)) for key in ("LiteratureCount", "PatentCount"))
    extra = dict(zip(PubChem.columns, counts, strict=True))
    return StructureRow(record["CID"], _smiles(record), str(record.get("Title", "")), f"CID:{record['CID']}", extra)


def _recall(path: Path) -> list[Reply] | None:
    with suppress(OSError, EOFError, zlib.error, ValueError, KeyError):  # a damaged answer is asked for again
        answer = json.loads(gzip.decompress(path.read_bytes()))
        if answer["version"] == CACHE_VERSION and time.time() - answer["time"] < CACHE_SECONDS:
            return answer["records"]
    return None


def _remember(path: Path, records: list[Reply]) -> None:
    answer = {"version": CACHE_VERSION, "time": time.time(), "records": records}
    with suppress(OSError):  # a read-only cache costs time, not results
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as scratch:
            scratch.write_bytes(gzip.compress(json.dumps(answer).encode()))
