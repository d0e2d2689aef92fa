"""The entropy similarity of Li et al. (2021) as library search uses it: on cleaned, linear intensities."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from glacier_retrieval.scoring.peaks import stack_peaks
from glacier_retrieval.scoring.similarity import Tolerance, align

MATCH_WITHIN, MERGE_WITHIN = 0.02, 0.05  # Da
NOISE_FLOOR = 0.01  # of the base peak

Spectrum = tuple[np.ndarray, np.ndarray]  # m/z ascending, and positive intensities


def spectral_entropy(predicted: Sequence[Spectrum], measured: Sequence[Spectrum]) -> tuple[Tensor, Tensor]:
    """[rows] weighted, and [rows] unweighted."""
    plain = [[_cleaned(*spectrum) for spectrum in side] for side in (predicted, measured)]
    weighted = [[_weighted(*spectrum) for spectrum in side] for side in plain]
    tolerance = Tolerance(MATCH_WITHIN, 0)
    first, second = (align(stack_peaks(a), stack_peaks(b), tolerance).entropy for a, b in (weighted, plain))
    return first, second


def _cleaned(mz: np.ndarray, intensity: np.ndarray) -> Spectrum:
    while (np.diff(mz) <= MERGE_WITHIN).any():
        mz, intensity = _centroided(mz, intensity)
    kept = intensity >= NOISE_FLOOR * intensity.max(initial=0)
    return mz[kept], intensity[kept] / intensity[kept].sum()


def _centroided(mz: np.ndarray, intensity: np.ndarray) -> Spectrum:
    """Each peak, from the strongest down, takes in its neighbours."""
    owner = np.full(len(mz), -1)
    reach = MERGE_WITHIN + 1e-9  # so that rounding cannot leave a pair that `_cleaned` finds too close
    starts, ends = np.searchsorted(mz, mz - reach), np.searchsorted(mz, mz + reach, "right")
    for peak in np.argsort(-intensity, kind="stable").tolist():
        if owner[peak] < 0:
            neighbours = owner[starts[peak] : ends[peak]]
            neighbours[neighbours < 0] = peak
    group = np.unique(owner, return_inverse=True)[1]
    total = np.bincount(group, intensity)
    return np.bincount(group, mz * intensity) / total, total


def _weighted(mz: np.ndarray, shares: np.ndarray) -> Spectrum:
    """A spectrum of low entropy is flattened."""
    entropy = -(shares * np.log(shares)).sum()
    return mz, shares ** min(0.25 + 0.25 * entropy, 1)
