"""Candidates from a predicted library, scored against their stored spectra."""

from itertools import compress

import numpy as np
import torch

from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.matching import MEASURES, SCORED_PEAKS, Block, Fit, measure
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.shortlists import DatabaseSearch, Shortlist
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.ion import CATION, PROTONATED
from glacier_retrieval.library.reading import Library
from glacier_retrieval.library.recipe import Recipe
from glacier_retrieval.library.scores import mixed_peaks
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks

_ENERGY_MARGIN = 1.25  # this far beyond the stored energies, the nearest one serves without a note


class LibrarySearch(DatabaseSearch):
    """A feature is scored as soon as it is looked up, while the shards of its mass window are at hand."""

    def __init__(self, library: Library, settings: Settings, model: str) -> None:
        super().__init__(library, settings.ppm)
        self._library, self._settings, self._model = library, settings, model
        self._fits: dict[int, Fit] = {}

    @property
    def messages(self) -> list[str]:
        if self._model == self._library.recipe.model:
            return []
        return [
            f"The library was predicted by the model {self._library.recipe.model[:12]}, not by the installed one;"
            " `confidence` may be off, and a report's plots show what was scored only with the library's as --model."
        ]

    def shortlist(self, feature: Feature) -> Shortlist:
        shortlist, recipe = super().shortlist(feature), self._library.recipe
        places = self._library.locate(entry.candidate.structure for entry in shortlist.entries)
        found = [places.get((e.candidate.structure.inchikey, e.adduct.monomer.name)) for e in shortlist.entries]
        shortlist.entries, rows = list(compress(shortlist.entries, found)), list(filter(None, found))
        if lacking := [adduct.name for adduct in feature.adducts if not _serves(recipe, feature, adduct)]:
            shortlist.notes.append(f"the library has no spectra of {' '.join(lacking)}")
        if shortlist.entries:
            shortlist.notes += energy_notes(feature, recipe)
            mz, levels = np.array([shard.mz[row] for shard, row in rows]), np.array([s.levels[row] for s, row in rows])
            problems = {entry: problem for entry, (s, row) in enumerate(rows) if (problem := s["problem"][row])}
            measures = measure_stored(feature, mz, levels, recipe, self._settings)
            measures[list(problems)] = np.nan
            self._fits[feature.number] = Fit(measures, problems)
        return shortlist

    def fits(self, block: Block) -> list[Fit]:
        return [self._fits.pop(feature.number, Fit(np.empty((0, len(MEASURES))), {})) for feature in block.features]


def measure_stored(
    feature: Feature, mz: np.ndarray, levels: np.ndarray, recipe: Recipe, settings: Settings
) -> np.ndarray:
    """[ions, MEASURES] means over the feature's spectra."""
    total, precursor_mz = np.zeros((len(mz), len(MEASURES))), feature.monomer_mz
    precursors = torch.full((len(mz),), precursor_mz, dtype=torch.float64)
    for spectrum in feature.spectra:
        predicted = mixed_peaks(mz, levels, recipe.weights(spectrum.condition, precursor_mz))
        measured = Peaks(*(row.expand(len(mz), -1) for row in stack_peaks([spectrum.roots(SCORED_PEAKS)])))
        total += measure(predicted, measured, settings, precursors).numpy()
    return total / len(feature.spectra)


def energy_notes(feature: Feature, recipe: Recipe) -> list[str]:
    """Say so where the library has nothing near a spectrum's energy."""
    stored = [c.mean_energy for c in recipe.conditions(feature.monomer_mz) if c.energies]
    wanted = [spectrum.condition.mean_energy for spectrum in feature.spectra if spectrum.condition.energies]
    if wanted and not stored:
        return ["the library has no stated energies, so the spectrum's own was not used"]
    if any(not min(stored) / _ENERGY_MARGIN <= energy <= max(stored) * _ENERGY_MARGIN for energy in wanted):
        return [f"energy outside the library's {min(stored):.0f} to {max(stored):.0f} eV, so the nearest was used"]
    return []


def _serves(recipe: Recipe, feature: Feature, adduct: Adduct) -> bool:
    """An assumed [M]+ stands for permanent cations, which come with [M+H]+."""
    is_cation = adduct == CATION and feature.adduct_assumed
    return adduct.monomer.name in recipe.adducts or (is_cation and PROTONATED.name in recipe.adducts)
