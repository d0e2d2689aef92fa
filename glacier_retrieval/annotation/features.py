"""Queries grouped into features, and kept on disk so that memory does not grow with their number."""

import hashlib
import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from candidates.errors import InputError
from candidates.progress import Progress
from glacier_retrieval.core.adducts import Adduct, parse_adduct, require_supported
from glacier_retrieval.core.graph import MAX_MZ
from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.featurize.peaks import measurement
from glacier_retrieval.spectra.ions import MODES
from glacier_retrieval.spectra.overrides import Overrides
from glacier_retrieval.spectra.query import Query

COMMON_ADDUCTS = {
    1: tuple(map(parse_adduct, ("[M+H]+", "[M+Na]+", "[M+NH4]+", "[M]+"))),
    -1: tuple(map(parse_adduct, ("[M-H]-", "[M+HCOO]-", "[M+Cl]-"))),
}
_FRAGMENT_GAP = 2.0  # Da below the precursor, from where on a peak is evidence


@dataclass(eq=False)
class Feature:
    """All spectra with one id in one file: they get one ranking."""

    number: int  # position among the run's features
    file: str
    feature_id: str
    precursor_mz: float | None
    retention_time_s: float | None
    status: str
    notes: list[str]
    formula: str = ""
    adducts: tuple[Adduct, ...] = ()  # to try
    adduct_assumed: bool = False
    monomer_mz: float = 0.0  # of the ion that fragments: the precursor, unless that is a dimer
    spectra: list[Measurement] = field(default_factory=list)

    @property
    def fragment_peaks(self) -> float:
        """Peaks well below the precursor, in the mean over the spectra."""
        counts = [int((spectrum.mz < self.monomer_mz - _FRAGMENT_GAP).sum()) for spectrum in self.spectra]
        return sum(counts) / max(len(counts), 1)

    @cached_property
    def digest(self) -> bytes:
        """Of all that the feature's rows depend on."""
        peaks = [(s.mz.tobytes(), s.intensity.tobytes(), s.condition) for s in self.spectra]
        head = (self.file, self.feature_id, self.precursor_mz, self.retention_time_s, self.status, self.notes)
        return hashlib.sha256(repr((head, self.formula, self.adducts, peaks)).encode()).digest()


class Features:
    def __init__(self, queries: Iterable[Query], overrides: Overrides, progress: Progress) -> None:
        self._overrides = overrides
        self._polarities: dict[str, set[int]] = defaultdict(set)  # of each file's usable records
        self._database = sqlite3.connect("")  # private and temporary, so the pickles are only ever our own
        self._database.executescript("""
            CREATE TABLE features (number INTEGER PRIMARY KEY, file, id, mz, UNIQUE (file, id));
            CREATE TABLE queries (feature INTEGER, query);  -- untyped, the join could not use the index
            CREATE INDEX by_feature ON queries (feature);
        """)
        for count, query in enumerate(map(overrides.apply, queries), 1):
            self._add(query)
            if count % 1000 == 0:
                progress("Reading spectra", count, None)
        for file, polarities in self._polarities.items():
            if polarities == {0} and not overrides.adducts:
                raise InputError(f"{file or 'The input'} does not state its polarity; give --ion-mode or --adduct.")

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM features").fetchone()[0]

    def ids(self) -> set[str]:
        return {feature_id for (feature_id,) in self._database.execute("SELECT id FROM features")}

    def in_order(self) -> Iterator[Feature]:
        return self._select("number")

    def by_mz(self) -> Iterator[Feature]:
        """Features that share candidates come next to each other."""
        self._database.execute("CREATE INDEX IF NOT EXISTS by_mz ON features (mz, number)")
        return self._select("mz, number")

    def close(self) -> None:
        self._database.close()

    def _add(self, query: Query) -> None:
        mz = query.precursor_mz
        if query.status == "ok":
            self._polarities[query.file].add(query.polarity)
            mz = _monomer_mz(query.adduct, mz) if query.adduct and mz else mz
        (number,) = self._database.execute(
            "INSERT INTO features (file, id, mz) VALUES (?, ?, ?)"
            " ON CONFLICT (file, id) DO UPDATE SET mz = coalesce(mz, excluded.mz) RETURNING number",
            (query.file, query.feature_id, mz),
        ).fetchone()
        self._database.execute("INSERT INTO queries VALUES (?, ?)", (number, pickle.dumps(query)))

    def _select(self, order: str) -> Iterator[Feature]:
        rows = self._database.execute(
            f"SELECT number, query FROM features CROSS JOIN queries ON feature = number ORDER BY {order}, queries.rowid"
        )
        for number, group in groupby(rows, key=lambda row: row[0]):
            yield self._feature(number, [pickle.loads(query) for _, query in group])

    def _feature(self, number: int, queries: list[Query]) -> Feature:
        usable = [query for query in queries if query.status == "ok"]
        first = (usable or queries)[0]
        notes = [note for query in usable or queries for note in query.notes]
        notes += [f"record {q.record} left out: {q.notes[0]}" for q in queries if usable and q.status != "ok"]
        feature = Feature(
            number, first.file, first.feature_id, first.precursor_mz, first.retention_time_s, first.status, notes
        )
        if usable:
            try:
                self._complete(feature, usable)
            except InputError as error:
                feature.status, feature.notes = "skipped", [str(error).rstrip("."), *notes]
        feature.notes = list(dict.fromkeys(feature.notes))
        return feature

    def _complete(self, feature: Feature, queries: list[Query]) -> None:
        """Settle what to search for and which peaks to score."""
        feature.formula = next((query.formula for query in queries if query.formula), "")
        feature.adducts = self._adducts(feature, queries)
        # A dimer falls apart first, so its products are those of the monomer.
        mz = feature.monomer_mz = max(_monomer_mz(adduct, feature.precursor_mz or 0.0) for adduct in feature.adducts)
        if mz > MAX_MZ:
            raise InputError(f"the precursor is above the limit of m/z {MAX_MZ:.0f}")
        feature.spectra = [peaks for query in queries if len((peaks := measurement(query, mz)).mz)]
        if not feature.fragment_peaks:
            feature.notes.append("no fragment peaks, so there is next to no evidence")
        if not feature.spectra:  # every candidate then ties
            feature.spectra = [measurement(queries[0], mz)]

    def _adducts(self, feature: Feature, queries: list[Query]) -> tuple[Adduct, ...]:
        polarities = {query.polarity for query in queries} - {0}
        if len(polarities) > 1:
            raise InputError("its spectra are of both polarities; give them separate ids")
        if not polarities and len(in_file := self._polarities[feature.file] - {0}) == 1:
            polarities = in_file
            feature.notes.append(f"{MODES[min(in_file)]} ion mode assumed, as in the rest of the file")
        if given := tuple(a for a in self._overrides.adducts if a.charge in polarities or not polarities):
            return given
        if stated := tuple(dict.fromkeys(query.adduct for query in queries if query.adduct)):
            for adduct in stated:
                require_supported(adduct.monomer)
            return stated
        if not polarities:
            raise InputError("polarity unknown; give --ion-mode")
        adducts, feature.adduct_assumed = COMMON_ADDUCTS[min(polarities)], True
        feature.notes.append(f"adduct unknown, tried {' '.join(map(str, adducts))}")
        return adducts


def _monomer_mz(adduct: Adduct, mz: float) -> float:
    return mz if adduct.molecules == 1 else adduct.monomer.mz(adduct.molecule_mass(mz))
