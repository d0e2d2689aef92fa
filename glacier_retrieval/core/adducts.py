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
_ABBREVIATIONS = {
    "fa": "CH2O2",
    "hac": "C2H4O2",
    "hoac": "C2H4O2",
    "acoh": "C2H4O2",
    "oac": "C2H3O2",
    "ac": "C2H3O2",
    "acn": "C2H3N",
    "mecn": "C2H3N",
    "meoh": "CH4O",
    "isoprop": "C3H8O",
    "dmso": "C2H6OS",
    "tfa": "C2HF3O2",
    "na": "Na",
    "cl": "Cl",
    "br": "Br",
}
# The charge that a part brings along, for spellings such as M+2H that state none.
_CARRIERS = {"H": 1, "Na": 1, "K": 1, "NH4": 1, "Cl": -1, "Br": -1}
_TERMS = r"(?P<molecules>[1-9]?)[Mm](?P<terms>(?:[+-]\d{0,2}[A-Za-z][A-Za-z0-9]{0,20}+){0,8})"
_CHARGE = r"[*.•]?(?P<charge>[1-9]?[+-]|[+-][1-9]|\+{2,9}|-{2,9})?[*.•]?"
_SPELLINGS = (rf"[\[(]{_TERMS}[\])]{_CHARGE}", rf"\[{_TERMS}{_CHARGE}\]", _TERMS + _CHARGE)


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
    """The charge is 0 if neither the spelling nor `polarity` gives one."""
    spelling = re.sub(r"[\u2010-\u2014\u2212]", "-", re.sub(r"\s", "", text)).split("/")[0]
    spelling = re.sub(r"(?<=[-+\d])\((\w+)\)", r"\1", spelling).replace("Cat", "M")  # NIST's name for a cation
    match = next(filter(None, (re.fullmatch(pattern, spelling) for pattern in _SPELLINGS)), None)
    if not match:
        raise InputError(f"'{text}' is not an adduct; write it like [M+H]+.")
    change, carried = np.zeros(len(ELEMENTS), dtype=np.int64), 0
    for sign, digits, part in re.findall(r"([+-])(\d*)([A-Za-z0-9]+)", match["terms"]):
        count = int(sign + (digits or "1"))
        formula = _ABBREVIATIONS.get(part.lower(), part.upper() if part.islower() else part)
        try:
            change += count * parse_formula(formula)
        except InputError:
            raise InputError(f"The adduct '{text}' has the unknown part '{part}'.") from None
        carried += count * _CARRIERS.get(formula, 0)
    signs = match["charge"] or ""
    charge = (signs.count("+") - signs.count("-")) * int(signs.strip("+-") or 1) or carried or polarity
    if charge <= 0 and match["terms"].upper() == "+FA":  # written for formate, not for the acid
        change -= parse_formula("H")
    name = f"[{match['molecules']}M{match['terms']}]{abs(charge) if abs(charge) > 1 else ''}{'-+'[charge > 0]}"
    return Adduct(int(match["molecules"] or 1), tuple(change.tolist()), charge, name)


SUPPORTED = tuple(_read(name, 0) for name in SUPPORTED_NAMES)


@lru_cache(maxsize=1024)
def parse_adduct(text: str, polarity: int = 0) -> Adduct:
    """Read any usual spelling. `polarity` serves one without a sign that its composition leaves open."""
    adduct = _read(text, 0)
    if not adduct.charge and not any(adduct.change):
        adduct = _read(text, polarity)
    for known in SUPPORTED:
        if known.change == adduct.change and adduct.charge in (0, known.charge):
            prefix = f"[{adduct.molecules}M" if adduct.molecules > 1 else "[M"
            return replace(known, molecules=adduct.molecules, name=known.name.replace("[M", prefix))
    if not (adduct.charge or polarity):
        raise InputError(f"The adduct '{text}' has no charge; write it like [M+H]+.")
    return _read(text, polarity)


def require_supported(adduct: Adduct) -> Adduct:
    if abs(adduct.charge) > 1:
        raise InputError(f"{adduct} is multiply charged; only singly charged ions are predicted.")
    if adduct not in SUPPORTED:
        raise InputError(f"The adduct {adduct} is not supported; use one of {', '.join(SUPPORTED_NAMES)}.")
    return adduct
