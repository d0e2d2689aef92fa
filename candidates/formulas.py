"""Molecular formulas of any element."""

import re
from collections import Counter
from functools import lru_cache

from rdkit import Chem

from candidates.errors import InputError

_TABLE = Chem.GetPeriodicTable()
_MASSES = {_TABLE.GetElementSymbol(number): _TABLE.GetMostCommonIsotopeMass(number) for number in range(1, 119)}
_TERM = re.compile(r"([A-Z][a-z]?)([0-9]{0,4})")
_FORMULA = re.compile(rf"(?:{_TERM.pattern})+")
HYDROGEN_MASS: float = _MASSES["H"]


@lru_cache(maxsize=1 << 16)
def hill_formula(text: str) -> str:
    """The spelling that structures carry and PubChem expects, for a formula in any order such as CH3COOH."""
    formula = text.strip().removesuffix("+").removesuffix("-")
    counts: Counter[str] = Counter()
    if _FORMULA.fullmatch(formula):
        for element, count in _TERM.findall(formula):
            counts[element] += int(count or 1)
    if not +counts or not counts.keys() <= _MASSES.keys():
        raise InputError(f"'{text}' is not a formula; write it like C8H10N4O2.")
    first = ("C", "H") if counts["C"] else ()
    order = sorted(+counts, key=lambda element: (element not in first, element))
    return "".join(f"{element}{counts[element] if counts[element] > 1 else ''}" for element in order)


@lru_cache(maxsize=1 << 16)
def formula_mass(formula: str) -> float:
    """Monoisotopic mass. Isomers weigh exactly the same, as no sum over their atoms is involved."""
    return round(sum(_MASSES[element] * int(count or 1) for element, count in _TERM.findall(formula)), 9)
