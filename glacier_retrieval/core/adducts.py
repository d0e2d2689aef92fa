"""Adducts, compared by their change in composition and charge rather than by spelling."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from candidates.errors import InputError
from glacier_retrieval.core.elements import ELECTRON_MASS, ELEMENTS, MASSES, parse_formula

# The ions that the model predicts. Packed data and model files depend on this order.
SUPPORTED_NAMES = (
    "[M+H]+",
    "[M+Na]+",
    "[M+K]+",
    "[M+NH4]+",
    "[M]+",
    "[M+H-H2O]+",
    "[M+H-2H2O]+",
    "[M+H-NH3]+",
    "[M+H-CH2O2]+",
    "[M-H]-",
    "[M+Cl]-",
    "[M+HCOO]-",
    "[M+CH3COO]-",
    "[M-H-H2O]-",
    "[M-H-CO2]-",
)
_ABBREVIATIONS = {"FA": "CH2O2", "Hac": "C2H4O2", "HAc": "C2H4O2", "AcOH": "C2H4O2", "OAc": "C2H3O2", "ACN": "C2H3N"}
_TERMS = r"(?P<molecules>[1-9]?)M(?P<terms>(?:[+-]\d{0,2}[A-Z][A-Za-z0-9]*)*)"
_CHARGE = r"(?P<charge>[1-9]?[+-]|[+-][1-9]|\+{2,}|-{2,})?[*.•]?"


@dataclass(frozen=True)
class Adduct:
    molecules: int
    change: tuple[int, ...]  # [elements] atoms gained or lost
    charge: int
    name: str = field(compare=False)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def shift(self) -> float:
        """What the ion weighs beyond its molecules, the electron included."""
        return float(MASSES @ self.change) - self.charge * ELECTRON_MASS

    def mz(self, mass: float) -> float:
        return (self.molecules * mass + self.shift) / abs(self.charge)

    def molecule_mass(self, mz: float) -> float:
        return (mz * abs(self.charge) - self.shift) / self.molecules

    @property
    def monomer(self) -> "Adduct":
        return replace(self, molecules=1, name=re.sub(r"\d+M", "M", self.name, count=1))


def _read(text: str, polarity: int) -> Adduct:
    spelling = re.sub(r"\s", "", text).replace("\N{MINUS SIGN}", "-").split("/")[0]
    match = re.fullmatch(rf"\[{_TERMS}\][*.•]?{_CHARGE}", spelling) or re.fullmatch(_TERMS + _CHARGE, spelling)
    if not match:
        raise InputError(f"'{text}' is not an adduct; write it like [M+H]+.")
    change = np.zeros(len(ELEMENTS), dtype=np.int64)
    for sign, count, group in re.findall(r"([+-])(\d*)([A-Za-z0-9]+)", match["terms"]):
        try:
            change += int(sign + (count or "1")) * parse_formula(_ABBREVIATIONS.get(group, group))
        except InputError:
            raise InputError(f"The adduct '{text}' has the unknown part '{group}'.") from None
    signs = match["charge"] or ""
    charge = (signs.count("+") - signs.count("-")) * int(signs.strip("+-") or 1) or polarity
    if charge < 0 and match["terms"] == "+FA":  # written for formate, not for the acid
        change -= parse_formula("H")
    name = f"[{match['molecules']}M{match['terms']}]{abs(charge) if abs(charge) > 1 else ''}{'-+'[charge > 0]}"
    return Adduct(int(match["molecules"] or 1), tuple(change.tolist()), charge, name)


SUPPORTED = tuple(_read(name, 0) for name in SUPPORTED_NAMES)


@lru_cache(maxsize=1024)
def parse_adduct(text: str, polarity: int = 0) -> Adduct:
    """Read any usual spelling. `polarity` serves one without a sign that its composition leaves open."""
    adduct = _read(text, 0)
    for known in SUPPORTED:
        if known.change == adduct.change and adduct.charge in (0, known.charge):
            prefix = f"[{adduct.molecules}M" if adduct.molecules > 1 else "[M"
            return replace(known, molecules=adduct.molecules, name=known.name.replace("[M", prefix))
    if adduct.charge:
        return adduct
    if not polarity:
        raise InputError(f"The adduct '{text}' has no charge; write it like [M+H]+.")
    return parse_adduct(_read(text, polarity).name)


def require_supported(adduct: Adduct) -> Adduct:
    if abs(adduct.charge) > 1:
        raise InputError(f"{adduct} is multiply charged; only singly charged ions are predicted.")
    if adduct not in SUPPORTED:
        raise InputError(f"The adduct {adduct} is not supported; use one of {', '.join(SUPPORTED_NAMES)}.")
    return adduct
