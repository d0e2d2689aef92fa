"""Which ions a feature is ranked against: those of a database, by mass or formula."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from candidates.candidate import Candidate, Source
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.ion import CATION, PROTONATED

FORMULA_TOLERANCE = 0.1  # Da between a stated formula's ion and the precursor, which libraries often round
_INNER_SALT = re.compile(r"\[[NnOoSsP]\+\].*\[O-\]|\[O-\].*\[[NnOoSsP]\+\]")


class Entry(NamedTuple):
    candidate: Candidate
    adduct: Adduct
    origin: str = ""  # where in the user's list it stands

    @property
    def ion(self) -> tuple[str, Adduct]:
        """Entries with the same value share a prediction."""
        return self.candidate.structure.smiles, self.adduct.monomer

    @property
    def key(self) -> tuple[str, str]:
        return self.candidate.structure.inchikey, self.adduct.name

    def ppm_error(self, precursor_mz: float) -> float:
        return (precursor_mz / self.adduct.mz(self.candidate.structure.mass) - 1) * 1e6


@dataclass
class Shortlist:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    status: str = "no_candidates"  # of the feature, if there is no entry to rank


class Search(Protocol):
    columns: tuple[str, ...]  # the candidates' further columns
    fingerprint: str

    @property
    def messages(self) -> list[str]: ...

    def shortlist(self, feature: Feature) -> Shortlist: ...


class DatabaseSearch:
    def __init__(self, source: Source, ppm: float) -> None:
        self._source, self._ppm = source, ppm
        self.columns, self.fingerprint = source.columns, source.fingerprint

    @property
    def messages(self) -> list[str]:
        return self._source.messages

    def shortlist(self, feature: Feature) -> Shortlist:
        entries = [entry for adduct in feature.adducts for entry in self._entries(feature, adduct)]
        entries = list({entry.ion: entry for entry in entries}.values())
        wanted = (
            f"the formula {feature.formula} and this precursor"
            if feature.formula
            else f"a mass within {self._ppm:g} ppm"
        )
        notes = [] if entries else [f"no structure in the database has {wanted}"]
        if feature.formula and entries:
            error = min(abs(entry.ppm_error(feature.precursor_mz or 0.0)) for entry in entries)
            notes += [f"the precursor is {error:.0f} ppm from the stated formula's ion"] * (error > self._ppm)
        return Shortlist(entries, notes)

    def _entries(self, feature: Feature, adduct: Adduct) -> list[Entry]:
        if adduct != CATION:
            return self._look_up(feature, adduct, feature.formula, charge=0)
        entries = self._look_up(feature, CATION, feature.formula, charge=1)
        if not feature.adduct_assumed:
            # A stated [M]+ may also be a radical cation, or a cation that is stored as its inner salt.
            entries += self._look_up(feature, CATION, feature.formula, charge=0)
            salts = self._look_up(feature, PROTONATED, _less_one_hydrogen(feature.formula), charge=0)
            entries += [entry for entry in salts if _INNER_SALT.search(entry.candidate.structure.smiles)]
        return entries

    def _look_up(self, feature: Feature, adduct: Adduct, formula: str, charge: int) -> list[Entry]:
        mz = feature.precursor_mz or 0.0
        if formula:
            found = self._source.by_formula(formula, charge)
            return [Entry(c, adduct) for c in found if abs(adduct.mz(c.structure.mass) - mz) <= FORMULA_TOLERANCE]
        low, high = (adduct.molecule_mass(mz * (1 + sign * self._ppm * 1e-6)) for sign in (-1, 1))
        return [Entry(found, adduct) for found in self._source.by_mass(low, high, charge)] if high > 0 else []


def _less_one_hydrogen(formula: str) -> str:
    return re.sub(r"H(?![a-z])(\d*)", lambda match: f"H{int(match[1] or 1) - 1}", formula, count=1)
