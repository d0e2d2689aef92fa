"""Batches of spectra as padded tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad


class Peaks(NamedTuple):
    """Padding has no intensity."""

    mz: Tensor  # [spectra, peaks] float64
    intensity: Tensor  # [spectra, peaks]

    def rows(self, index: Tensor | np.ndarray) -> "Peaks":
        return Peaks(self.mz[index], self.intensity[index])

    def to(self, device: torch.device) -> "Peaks":
        return Peaks(self.mz.to(device), self.intensity.to(device))

    def strongest(self, count: int) -> "Peaks":
        intensity, index = self.intensity.topk(min(count, self.intensity.shape[1]), sorted=False)
        return Peaks(self.mz.gather(1, index), intensity)

    def binned(self, width: float) -> "Peaks":
        """Each peak moved to the number of its bin; `merged` then pools them."""
        return Peaks((self.mz / width).floor(), self.intensity)

    def merged(self, pooling: str = "sum") -> "Peaks":
        """Sorted by m/z, padding last, and equal m/z pooled by "sum" or "amax"."""
        mz, order = self.mz.where(self.intensity > 0, torch.inf).sort()
        group = pad(mz[:, 1:] > mz[:, :-1], (1, 0)).cumsum(1)
        intensity = torch.zeros_like(self.intensity).scatter_reduce(1, group, self.intensity.gather(1, order), pooling)
        return Peaks(torch.full_like(mz, torch.inf).scatter(1, group, mz), intensity)


def stack_peaks(spectra: Sequence[tuple[np.ndarray, np.ndarray]]) -> Peaks:
    """Pad (m/z, intensity) pairs, each sorted by m/z, to one length."""
    shape = (len(spectra), max([1, *(len(mz) for mz, _ in spectra)]))
    all_mz, all_intensity = np.full(shape, np.inf), np.zeros(shape, dtype=np.float32)
    for row, (mz, intensity) in enumerate(spectra):
        all_mz[row, : len(mz)], all_intensity[row, : len(mz)] = mz, intensity
    return Peaks(torch.from_numpy(all_mz), torch.from_numpy(all_intensity))
