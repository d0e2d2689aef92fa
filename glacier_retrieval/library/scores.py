"""Stored levels -> spectra under a query's energy, and their exact scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numba import njit

from glacier_retrieval.library.shards import MZ_UNIT
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks
from glacier_retrieval.scoring.similarity import Alignment, Tolerance

_PAIRS_PER_STEP = 2048  # their alignments stay in the processor's cache
_FAR = 4000.0  # Da; beyond every peak, and within what a stored m/z can hold


def mixed_peaks(mz: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> Peaks:
    """Ions [ions, peaks] and [ions, energies, peaks] under `Recipe.weights`, as square-root intensities."""
    return Peaks(torch.from_numpy(mz * MZ_UNIT), torch.from_numpy(_mix_all(levels, weights.astype(np.float32))))


@dataclass
class Probes:
    """Measured spectra, ready to be laid against stored ones."""

    shares: np.ndarray  # [spectra, peaks] square-root intensities that sum to 1, then zeros
    edges: np.ndarray  # [spectra, peaks, 2] uint32: each peak takes the stored m/z from the first up to the second
    counts: np.ndarray  # [spectra] of peaks
    weights: np.ndarray  # [spectra, energies]

    @classmethod
    def of(cls, roots: Sequence[tuple[np.ndarray, np.ndarray]], weights: np.ndarray, tolerance: Tolerance) -> "Probes":
        """The edges give each stored peak to the nearest measured one in tolerance, as `similarity.align` does."""
        mz, intensity = (values.numpy() for values in stack_peaks(roots))
        low = np.minimum(mz - tolerance.daltons, mz / (1 + tolerance.ppm * 1e-6))
        high = np.maximum(mz + tolerance.daltons, mz / (1 - tolerance.ppm * 1e-6))
        midpoints = (mz[:, 1:] + mz[:, :-1]) / 2
        low[:, 1:], high[:, :-1] = np.maximum(low[:, 1:], midpoints), np.minimum(high[:, :-1], midpoints)
        edges = np.ceil(np.stack([low, high], -1).clip(0, _FAR) / MZ_UNIT).astype(np.uint32)
        shares = intensity / intensity.sum(1, keepdims=True).clip(1e-30)
        return cls(shares, edges, np.array([len(mz) for mz, _ in roots]), weights.astype(np.float32))

    def entropies(self, spectra: np.ndarray, ions: np.ndarray, mz: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """[pairs] the entropy similarity of each spectrum and ion. Quickest when neighbours have as many peaks."""
        scores, unmatched = np.empty(len(spectra), dtype=np.float32), torch.empty(0)  # which add nothing to it
        for start in range(0, len(spectra), _PAIRS_PER_STEP):
            step = slice(start, start + _PAIRS_PER_STEP)
            matched = torch.from_numpy(
                _match(spectra[step], ions[step], self.edges, self.counts, self.weights, mz, levels)
            )
            measured = torch.from_numpy(self.shares[spectra[step], : matched.shape[1]])
            scores[step] = Alignment(measured, matched, unmatched).entropy.numpy()
        return scores


@njit(cache=True, fastmath=True, inline="always")
def _mix(levels: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> None:
    shares[:] = 0
    for energy in range(len(weights)):
        if weights[energy] > 0:
            total = np.float32(0)
            for peak in range(len(shares)):
                total += np.float32(levels[energy, peak]) * np.float32(levels[energy, peak])
            scale = weights[energy] / max(total, np.float32(1))
            for peak in range(len(shares)):
                shares[peak] += scale * np.float32(levels[energy, peak]) * np.float32(levels[energy, peak])


@njit(cache=True, fastmath=True, nogil=True)
def _mix_all(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = np.empty((len(levels), levels.shape[2]), dtype=np.float32)
    for ion in range(len(levels)):
        _mix(levels[ion], weights, shares[ion])
    return shares


@njit(cache=True, fastmath=True, nogil=True)
def _match(
    spectra: np.ndarray,
    ions: np.ndarray,
    edges: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    mz: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """[pairs, measured peaks] the stored intensity on each."""
    matched = np.zeros((len(spectra), counts[spectra].max()), dtype=np.float32)
    predicted = np.empty(mz.shape[1], dtype=np.float32)
    for pair in range(len(spectra)):
        spectrum, stored = spectra[pair], mz[ions[pair]]
        _mix(levels[ions[pair]], weights[spectrum], predicted)
        for peak in range(counts[spectrum]):
            low, high, total = edges[spectrum, peak, 0], edges[spectrum, peak, 1], np.float32(0)
            for other in range(len(predicted)):  # all of them without a branch is quicker than a search
                total += predicted[other] * np.float32((stored[other] >= low) & (stored[other] < high))
            matched[pair, peak] = total
    return matched
