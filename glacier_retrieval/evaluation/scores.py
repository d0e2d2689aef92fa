"""How each protocol compares a prediction with a measurement. Predictions come as square-root intensities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from glacier_retrieval.annotation.matching import MEASURES, SCORED_PEAKS, measure
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.featurize.peaks import measurement
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks
from glacier_retrieval.scoring.similarity import Alignment, Tolerance, align
from glacier_retrieval.spectra.query import Query


class Score(ABC):
    description: str
    unpredicted = 0.0  # the score of a candidate that has no prediction

    @abstractmethod
    def measured(self, queries: Sequence[Query]) -> Peaks: ...

    @abstractmethod
    def predicted(self, roots: Peaks) -> Peaks: ...

    @abstractmethod
    def compare(self, predicted: Peaks, measured: Peaks, precursor_mz: Tensor) -> Tensor:
        """[rows] what candidates are ranked by."""

    @abstractmethod
    def similarities(self, roots: Peaks, queries: Sequence[Query]) -> dict[str, Tensor]:
        """[rows] each: how good the true structures' predictions are."""

    def weights(self, measured: Peaks) -> Tensor:
        """[rows] of each spectrum among those of its query."""
        return torch.ones(len(measured.mz), dtype=torch.float64)


class MassSpecGymScore(Score):
    description = "cosine similarity of linear intensities in 0.01 Da bins"

    def bins(self, mz: Tensor) -> Tensor:
        return torch.bucketize(mz.float(), _massspecgym_edges(mz.device), right=True).double()

    def measured(self, queries: Sequence[Query]) -> Peaks:
        return self._pooled(self._in_range(queries), power=1)

    def predicted(self, roots: Peaks) -> Peaks:
        return self._pooled(roots, power=2)

    def compare(self, predicted: Peaks, measured: Peaks, precursor_mz: Tensor) -> Tensor:
        return _same_bins(predicted, measured).cosine

    def similarities(self, roots: Peaks, queries: Sequence[Query]) -> dict[str, Tensor]:
        linear = _same_bins(self.predicted(roots), self.measured(queries))
        rooted = _same_bins(self._pooled(roots, power=1), self._pooled(self._in_range(queries), power=0.5))
        return {"cosine": linear.cosine, "jensen_shannon": linear.entropy, "sqrt_cosine": rooted.cosine}

    def _in_range(self, queries: Sequence[Query]) -> Peaks:
        return stack_peaks([_scaled(query, (query.mz >= 10) & (query.mz <= 1000)) for query in queries])

    def _pooled(self, peaks: Peaks, power: float) -> Peaks:
        return Peaks(self.bins(peaks.mz), peaks.intensity.double() ** power).merged()


@dataclass(frozen=True)
class PaperScore(Score):
    """The GLACIER paper's pipeline, on either data set."""

    bin_count: int
    similarity: str = "entropy"

    MEASURED_PEAKS, PREDICTED_PEAKS, HIGHEST_MZ = 50, 100, 1500

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"{self.similarity} similarity of square roots in {self.HIGHEST_MZ / self.bin_count:g} Da bins"

    def measured(self, queries: Sequence[Query]) -> Peaks:
        spectra = []
        for query in queries:
            mz, intensity = _scaled(query, query.mz <= (query.precursor_mz or 0.0) + 1)
            roots = np.sqrt(intensity)
            kept = np.argsort(-roots, kind="stable")[: min(self.MEASURED_PEAKS, int((roots > 0.001).sum()))]
            spectra.append((mz[kept], roots[kept]))
        return self._binned(stack_peaks(spectra)).merged("amax")

    def predicted(self, roots: Peaks) -> Peaks:
        return self._binned(roots.strongest(self.PREDICTED_PEAKS)).merged("sum")

    def compare(self, predicted: Peaks, measured: Peaks, precursor_mz: Tensor) -> Tensor:
        return getattr(_same_bins(predicted, measured), self.similarity)

    def similarities(self, roots: Peaks, queries: Sequence[Query]) -> dict[str, Tensor]:
        fit = _same_bins(self._binned(roots).merged("amax").strongest(self.PREDICTED_PEAKS), self.measured(queries))
        coverage = (fit.matched > 0).sum(1) / (fit.measured > 0).sum(1).clamp(min=1)
        return {"cosine": fit.cosine, "entropy": fit.entropy, "coverage": coverage}

    def weights(self, measured: Peaks) -> Tensor:
        filled = (measured.intensity > 0).sum(1).cpu()
        return torch.where(filled >= 5, 4, filled.clamp(max=1)).double()

    def _binned(self, peaks: Peaks) -> Peaks:
        bins = (peaks.mz * ((self.bin_count - 1) / self.HIGHEST_MZ)).floor() + 1
        return Peaks(bins, peaks.intensity.double() * (bins < self.bin_count))


class DefaultScore(Score):
    """What `glacier annotate` ranks by."""

    description = f"default score of glacier annotate ({Settings().similarity})"
    unpredicted = -np.inf

    def measured(self, queries: Sequence[Query]) -> Peaks:
        return stack_peaks([measurement(query, _monomer_mz(query)).roots(SCORED_PEAKS) for query in queries])

    def predicted(self, roots: Peaks) -> Peaks:
        return roots

    def compare(self, predicted: Peaks, measured: Peaks, precursor_mz: Tensor) -> Tensor:
        return measure(predicted, measured, Settings(), precursor_mz)[:, MEASURES.index("score")]

    def similarities(self, roots: Peaks, queries: Sequence[Query]) -> dict[str, Tensor]:
        measures = measure(roots, self.measured(queries), Settings(), precursors(queries))
        return {name: measures[:, MEASURES.index(name)] for name in ("cosine", "entropy", "explained_intensity")}


def precursors(queries: Sequence[Query]) -> Tensor:
    return torch.tensor([_monomer_mz(query) for query in queries], dtype=torch.float64)


def _monomer_mz(query: Query) -> float:
    adduct, mz = query.adduct, query.precursor_mz or 0.0
    return adduct.monomer.mz(adduct.molecule_mass(mz)) if adduct else mz


def _scaled(query: Query, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return query.mz[kept], query.intensity[kept] / query.intensity[kept].max(initial=0)


def _same_bins(predicted: Peaks, measured: Peaks) -> Alignment:
    """For bins that are pooled already, so that a prediction is pooled once however many spectra it meets."""
    return align(predicted, measured, Tolerance(daltons=0.5, ppm=0))


@cache
def _massspecgym_edges(device: torch.device) -> Tensor:
    """The reference builds its edges in float32, eight at a time, and their rounding moves peaks between bins."""
    eighth, step = np.divmod(np.arange(100_500), 8)
    return torch.from_numpy((0.01 + 0.01 * 8 * eighth).astype(np.float32) + 0.01 * step).float().to(device)
