"""The elements that the model knows, and formulas as vectors of their counts."""

import re
from collections.abc import Iterable

import numpy as np

from candidates.errors import InputError

# Monoisotopic masses in Da, in Hill order. Packed data and model files depend on this order.
_MASSES = {
    "C": 12.0,
    "H": 1.00782503223,
    "As": 74.92159457,
    "B": 11.00930536,
    "Br": 78.9183376,
    "Cl": 34.968852682,
    "Co": 58.93319429,
    "F": 18.99840316273,
    "Fe": 55.93493633,
    "I": 126.9044719,
    "K": 38.9637064864,
    "N": 14.00307400443,
    "Na": 22.989769282,
    "O": 15.99491461957,
    "P": 30.97376199842,
    "S": 31.9720711744,
    "Se": 79.9165218,
    "Si": 27.97692653465,
}
ELEMENTS = tuple(_MASSES)
MASSES = np.array(list(_MASSES.values()))
HYDROGEN = ELEMENTS.index("H")
HYDROGEN_MASS = _MASSES["H"]
ELECTRON_MASS = 0.000548579909


def parse_formula(formula: str) -> np.ndarray:
    """Count the atoms of a plain formula such as `CH3COO`: [elements]."""
    if not re.fullmatch(r"([A-Z][a-z]?\d{0,4})+", formula):
        raise InputError(f"'{formula}' is not a formula; write it like C8H10N4O2.")
    counts = np.zeros(len(ELEMENTS), dtype=np.int64)
    for element, count in re.findall(r"([A-Z][a-z]?)(\d*)", formula):
        if element not in _MASSES:
            raise InputError(f"The element {element} is not supported.")
        counts[ELEMENTS.index(element)] += int(count or 1)
    return counts


def format_formula(counts: Iterable[int]) -> str:
    return "".join(f"{element}{n if n > 1 else ''}" for element, n in zip(ELEMENTS, counts, strict=True) if n > 0)
