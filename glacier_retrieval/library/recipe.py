"""What a library predicts for each structure, and which of its energies serve a query."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glacier_retrieval.core.adducts import SUPPORTED, parse_adduct, require_supported
from glacier_retrieval.core.conditions import NCE_REFERENCE_MZ, Condition
from glacier_retrieval.core.energies import parse_instrument, read_energy
from glacier_retrieval.spectra.overrides import Overrides

DEFAULT_ADDUCTS = ("[M+H]+", "[M-H]-")
DEFAULT_ENERGIES = ("unknown", "10", "20", "40", "70", "120")
PEAKS = 256  # of an ion, shared by its energies; half as many cost the likelihood a point of top-1


class Energy(NamedTuple):
    unit: str  # "eV", "NCE", or "" when unknown
    steps: tuple[float, ...]

    def __str__(self) -> str:
        return f"{','.join(f'{step:g}' for step in self.steps)} {self.unit}" if self.steps else "unknown"

    def electronvolts(self, precursor_mz: float) -> tuple[float, ...]:
        if self.unit == "NCE":
            return tuple(step * precursor_mz / NCE_REFERENCE_MZ for step in self.steps)
        return self.steps


@dataclass(frozen=True)
class Recipe:
    model: str  # SHA-256 of its file
    adducts: tuple[str, ...]
    energies: tuple[Energy, ...]
    instrument: str
    peaks: int

    @classmethod
    def parse(cls, model: str, adducts: Sequence[str], energies: Sequence[float | str], instrument: str) -> "Recipe":
        """Neither the order nor the spelling of the options leaves a trace."""
        Overrides(instrument=instrument)  # refuses what cannot be read
        wanted = {require_supported(parse_adduct(adduct)) for adduct in adducts or DEFAULT_ADDUCTS}
        names = tuple(adduct.name for adduct in SUPPORTED if adduct in wanted)
        parsed = {_parse_energy(str(energy)) for energy in energies or DEFAULT_ENERGIES}
        return cls(model, names, tuple(sorted(parsed)), parse_instrument(instrument), PEAKS)

    def conditions(self, precursor_mz: float) -> list[Condition]:
        return [Condition(energy.electronvolts(precursor_mz), self.instrument) for energy in self.energies]

    def weights(self, condition: Condition, precursor_mz: float) -> np.ndarray:
        """[energies] the mixture of stored spectra that stands for a measured one.

        A known energy is interpolated between its neighbours over the root of the energy, as the network sees it.
        An unknown one gets the network's own "unknown", or else all stored energies in equal parts.
        """
        stored, weights = [energy.electronvolts(precursor_mz) for energy in self.energies], np.zeros(len(self.energies))
        if not (condition.energies and any(stored)):
            weights[stored.index(()) if () in stored else slice(None)] = 1
            return weights / weights.sum()
        known = [(math.sqrt(sum(steps) / len(steps)), number) for number, steps in enumerate(stored) if steps]
        alike = [(root, number) for root, number in known if (len(stored[number]) > 1) == condition.stepped] or known
        wanted = math.sqrt(condition.mean_energy)
        low, below = max((pair for pair in alike if pair[0] <= wanted), default=min(alike))
        high, above = min((pair for pair in alike if pair[0] > wanted), default=max(alike))
        share = min(max((wanted - low) / (high - low), 0), 1) if high > low else 0
        weights[below] += 1 - share
        weights[above] += share
        return weights


def _parse_energy(text: str) -> Energy:
    Overrides(energy=text)
    steps, unit = read_energy(text if read_energy(text)[1] else f"{text} eV")
    return Energy(unit, steps)
