"""Rows in, one candidate a skeleton out, whatever the order of the rows."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from candidates.candidate import Candidate, popularity
from candidates.parallel import batched, parallel_map
from candidates.standardise import Structure
from candidates.tables import StructureRow, structures_of

MAX_REJECTIONS_KEPT = 100_000
_REJECTIONS_SHOWN = 10
_CHUNK = 500
_SALT_OR_LABEL = re.compile(r"\.|\[\d")


class Entry(NamedTuple):
    """A standardised row. Entries sort by mass and skeleton, and then the row that should name it comes first."""

    mass: float
    inchikey: str
    is_derivative: bool  # caffeine before caffeine citrate and caffeine-d9
    obscurity: float
    is_unnamed: bool
    id_length: int  # so that ids compare as numbers
    database_id: str
    name: str
    smiles: str
    extra: str  # JSON
    formula: str
    charge: int
    heavy_atoms: int
    popularity: float | None


class Rejection(NamedTuple):
    file: str
    row: int
    name: str
    smiles: str
    reason: str


@dataclass
class Tally:
    """What became of the rows that were read."""

    read: int = 0
    kept: int = 0
    columns: dict[str, None] = field(default_factory=dict)  # the other columns, as an ordered set
    reasons: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    @property
    def merged(self) -> int:
        return self.read - self.rejected - self.kept

    def reject(self, rejection: Rejection) -> None:
        self.reasons[re.sub(r" \(.*\)", "", rejection.reason)] += 1
        if len(self.rejections) < MAX_REJECTIONS_KEPT:
            self.rejections.append(rejection)

    def summary(self) -> str:
        return f"Read {self.read:,} rows: {self.kept:,} structures, {self.merged:,} merged, {self.rejected:,} rejected."

    def rejection_lines(self) -> list[str]:
        lines = [f"{r.file}, row {r.row}: {r.reason}" for r in self.rejections[:_REJECTIONS_SHOWN]]
        if self.rejected > len(lines):
            lines += [f"Rejected in all, {count:,}: {reason}" for reason, count in self.reasons.most_common()]
        return lines


def standardise_rows(file: str, rows: Iterable[StructureRow], tally: Tally) -> Iterator[list[Entry]]:
    """Yield the entries of the rows in chunks, using every core, and count the rest as rejected."""
    for entries, failures, columns in parallel_map(_standardise_chunk, batched(rows, _CHUNK)):
        tally.read += len(entries) + len(failures)
        tally.columns |= columns
        for row, reason in failures:
            tally.reject(Rejection(file, row.row, row.name[:200], row.smiles[:200], reason))
        yield entries


def _standardise_chunk(rows: list[StructureRow]) -> tuple[list[Entry], list[tuple[StructureRow, str]], dict[str, None]]:
    entries, failures = [], []
    for row, outcome in zip(rows, structures_of(rows), strict=True):
        if isinstance(outcome, Structure):
            entries.append(to_entry(row, outcome))
        else:
            failures.append((row, str(outcome)))
    return entries, failures, dict.fromkeys(column for row in rows for column in row.extra)


def to_entry(row: StructureRow, structure: Structure) -> Entry:
    count = popularity(row.extra)
    return Entry(
        mass=structure.mass,
        inchikey=structure.inchikey,
        is_derivative=bool(_SALT_OR_LABEL.search(row.smiles)),
        obscurity=-(count or 0.0),
        is_unnamed=not row.name,
        id_length=len(row.database_id) or 1_000,
        database_id=row.database_id,
        name=row.name,
        smiles=structure.smiles,
        extra=json.dumps(row.extra, sort_keys=True) if row.extra else "{}",
        formula=structure.formula,
        charge=structure.charge,
        heavy_atoms=structure.heavy_atoms,
        popularity=count,
    )


def merge(entries: Iterable[Entry]) -> Iterator[Candidate]:
    """Merge sorted entries. Without stereo and isotopes, an InChIKey is a skeleton in one charge state."""
    for _, group in groupby(entries, attrgetter("inchikey")):
        best, *others = group
        structure = Structure(best.smiles, best.inchikey, best.formula, best.mass, best.charge, best.heavy_atoms)
        count = highest_popularity(entry.popularity for entry in (best, *others))
        extra = json.loads(best.extra)
        for other in others:  # a row of another file brings that file's columns
            extra = json.loads(other.extra) | extra
        yield Candidate(structure, best.name, best.database_id, extra, count)


def highest_popularity(counts: Iterable[float | None]) -> float | None:
    return max((count for count in counts if count is not None), default=None)


def select(entries: Iterable[Entry], low: float, high: float, charge: int) -> list[Candidate]:
    return list(merge(sorted(entry for entry in entries if low <= entry.mass <= high and entry.charge == charge)))
