"""The first step of a build: the inputs as one database, standardised, merged and sorted by mass."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from candidates.build import build_from_rows
from candidates.cache import FETCHABLE, database_path
from candidates.candidate import Candidate
from candidates.errors import InputError
from candidates.merging import Tally
from candidates.progress import Progress
from candidates.sources import open_sources
from candidates.starter import Starter
from candidates.store import Store, is_store
from candidates.tables import StructureRow, read_structures

_ORIGIN = "\uffff"  # a further column that sorts after all others, so it never decides between duplicates
_CHARGES = range(-9, 10)

Input = Path | Starter


def find_inputs(names: Sequence[str | Path]) -> list[Input]:
    if not names:
        raise InputError("Give at least one structure file or database.")
    return [_find(name) for name in dict.fromkeys(names)]


def identify(source: Input) -> list[str]:
    """Its name, and a digest that changes when its content does."""
    if isinstance(source, Starter):
        return ["starter", hashlib.sha256(source.fingerprint.encode()).hexdigest()]
    if is_store(source):
        return [source.name, Store(source).fingerprint]
    with source.open("rb") as file:
        return [source.name, hashlib.file_digest(file, "sha256").hexdigest()]


def lone_database(inputs: Sequence[Input]) -> Path | None:
    """It is sorted already, and is read where it lies."""
    return inputs[0] if len(inputs) == 1 and isinstance(inputs[0], Path) and is_store(inputs[0]) else None


def sort_structures(inputs: Sequence[Input], output: Path, progress: Progress) -> Tally:
    rows = {"starter" if isinstance(source, Starter) else str(source): _traced(source) for source in inputs}
    tally = build_from_rows(rows, output, {}, progress)
    del tally.columns[_ORIGIN]
    return tally


def with_origins(store: Store, name: str) -> Iterator[tuple[Candidate, str]]:
    """Each structure with the file and row that it came from."""
    for row, found in enumerate(store, 1):
        yield found, found.extra.pop(_ORIGIN, f"{name}\t{row}")


def _find(name: str | Path) -> Input:
    if name == "starter":
        return Starter()
    if name == "pubchem-live":
        raise InputError("A library cannot be built from pubchem-live; run `glacier db fetch pubchem` and use that.")
    if name in FETCHABLE:
        open_sources([name])  # says how to fetch it
        return database_path(str(name))
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"'{name}' is neither a file nor one of starter, {', '.join(FETCHABLE)}.")
    return path


def _traced(source: Input) -> Iterator[StructureRow]:
    name, rows = (source.name, read_structures(source)) if isinstance(source, Path) else ("starter", _all_of(source))
    return (replace(row, extra=row.extra | {_ORIGIN: f"{name}\t{row.row}"}) for row in rows)


def _all_of(starter: Starter) -> Iterable[StructureRow]:
    everything = (found for charge in _CHARGES for found in starter.by_mass(0, math.inf, charge))
    return (
        StructureRow(row, c.structure.smiles, c.name, c.database_id, c.extra) for row, c in enumerate(everything, 1)
    )
