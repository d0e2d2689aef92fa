"""The offline starter database: the PubChem compounds inside the `chemicals` package.

Standardising them all would take most of a minute. They are indexed by the formulas that the files state
instead, and standardised only when a look-up comes near them, so there is nothing to build or to cache.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from candidates.candidate import Candidate, Source
from candidates.errors import InputError
from candidates.formulas import HYDROGEN_MASS, formula_mass
from candidates.merging import Entry, select, to_entry
from candidates.standardise import StructureError, standardise
from candidates.tables import StructureRow

LICENCE = "PubChem data, free to reuse"
_TABLES = ("pubchem large", "pubchem small", "example user db")
_SLACK = 1e-6  # Da, for rounding
_PROTONS = range(-3, 4)  # how far standardising an ion may move it from its stated formula
_ION_OR_METAL = re.compile(r"\[(?![CN]@|nH\])")
_COMPONENT = re.compile(r"[A-Z][A-Za-z0-9]*")


class Starter(Source):
    columns = ("cas",)

    def __init__(self) -> None:
        self.version = f"chemicals {distribution('chemicals').version}"
        self.fingerprint = f"starter, {self.version}"

    def __len__(self) -> int:
        """The number of records, before salts and stereoisomers are merged."""
        return len(_index()[0])

    @property
    def messages(self) -> list[str]:
        return [
            "The starter database is small and lacks many compounds; for real work run"
            " `glacier db fetch pubchemlite` and pass `--db pubchemlite`."
        ]

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        _, masses, numbers = _index()
        start, stop = np.searchsorted(masses, [low - _SLACK, high + _SLACK])
        return select(filter(None, map(_entry, set(numbers[start:stop].tolist()))), low, high, charge)


@cache
def _index() -> tuple[list[list[str]], np.ndarray, np.ndarray]:
    """The records; every mass that one may have once standardised, ascending; and the record of each mass."""
    records = list(_read_records())
    pairs = np.array([(mass, number) for number, record in enumerate(records) for mass in _possible_masses(record)])
    masses, numbers = pairs[pairs[:, 0].argsort()].T
    return records, masses.copy(), numbers.astype(int)


def _read_records() -> Iterator[list[str]]:
    """CID, CAS number, formula, SMILES, the formula layer of the InChI, and name."""
    for table in _TABLES:
        # Located, not imported: importing the package loads much that is not needed.
        path = Path(
            str(distribution("chemicals").locate_file(f"chemicals/Identifiers/chemical identifiers {table}.tsv"))
        )
        if not path.is_file():
            raise InputError(f"The starter database is missing ({path}); reinstall glacier-retrieval.")
        with path.open(encoding="utf-8") as lines:
            for line in lines:
                cid, cas, formula, _, smiles, inchi, _, systematic, common = line.split("\t", 9)[:9]
                formula = re.sub("[DT](?![a-z])", "H", formula)  # isotopes are stripped
                yield [cid, cas, formula, smiles, inchi.partition("/")[0], common.strip() or systematic]


def _possible_masses(record: list[str]) -> list[float]:
    _, _, formula, smiles, components, _ = record
    if formula == components and not _ION_OR_METAL.search(smiles):
        return [formula_mass(formula)]
    masses = {formula_mass(part) for part in _COMPONENT.findall(f"{formula}.{components}")}
    protons = _PROTONS if _ION_OR_METAL.search(smiles) else [0]
    return [mass + count * HYDROGEN_MASS for mass in masses for count in protons]


def _to_row(number: int) -> StructureRow:
    cid, cas, _, smiles, _, name = _index()[0][number]
    return StructureRow(number + 1, smiles, name, "" if cid == "-1" else f"CID:{cid}", {"cas": cas})


@cache
def _entry(number: int) -> Entry | None:
    row = _to_row(number)
    try:
        return to_entry(row, standardise(row.smiles))
    except StructureError:
        return None
