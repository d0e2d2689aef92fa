"""Similarities between predicted and measured spectra, row by row, on whatever intensity scale they come in."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from glacier_retrieval.scoring.peaks import Peaks

LIKELIHOOD_FLOOR = 1e-4
PRECURSOR_WEIGHT = 0.1
_PRECURSOR_WIDTH = 0.5  # Da
_TINY = 1e-12


class Tolerance(NamedTuple):
    """Peaks match within the larger of the two."""

    daltons: float = 0.005
    ppm: float = 20.0


@dataclass
class Alignment:
    """Two spectra laid on the measured one's peaks, each scaled to sum to 1."""

    measured: Tensor  # [rows, measured peaks]
    matched: Tensor  # [rows, measured peaks] the predicted intensity on each
    unmatched: Tensor  # [rows, predicted peaks] the predicted intensity that fell on none

    @cached_property
    def cosine(self) -> Tensor:
        """Needs equal m/z of the prediction merged; the other measures do not."""
        norms = self.measured.square().sum(1) * (self.matched.square().sum(1) + self.unmatched.square().sum(1))
        return (self.measured * self.matched).sum(1) / (norms + _TINY**2).sqrt()

    @cached_property
    def entropy(self) -> Tensor:
        """One minus the Jensen-Shannon divergence in bits. Only shared peaks add to it."""
        shared = _x_log_x(self.measured + self.matched) - _x_log_x(self.measured) - _x_log_x(self.matched)
        return shared.sum(1) / math.log(4)

    def likelihood(self, floor: float = LIKELIHOOD_FLOOR) -> Tensor:
        """The mean log of the predicted intensity under the measured peaks."""
        return (self.measured * (self.matched + floor).log()).sum(1)


def soften(roots: Peaks, precursor_mz: Tensor) -> Peaks:
    """Square roots -> cube roots, with the [rows] precursor damped.

    Which peaks appear says more about the structure than how high they are, or how much of the precursor survives.
    """
    is_precursor = (roots.mz - precursor_mz[:, None]).abs() < _PRECURSOR_WIDTH
    return Peaks(roots.mz, roots.intensity ** (2 / 3) * torch.where(is_precursor, PRECURSOR_WEIGHT, 1))


def align(predicted: Peaks, measured: Peaks, tolerance: Tolerance = Tolerance()) -> Alignment:
    """Give each predicted peak to the nearest measured one, if in tolerance. `measured` is sorted by m/z."""
    midpoints = (measured.mz[:, 1:] + measured.mz[:, :-1]) / 2
    nearest = torch.searchsorted(midpoints, predicted.mz.contiguous())
    width = (predicted.mz * (tolerance.ppm * 1e-6)).clamp_(min=tolerance.daltons)
    hit = (measured.mz.gather(1, nearest) - predicted.mz).abs_() < width
    intensity = _shares(predicted.intensity)
    matched = torch.zeros_like(measured.intensity).scatter_add(1, nearest, intensity * hit)
    return Alignment(_shares(measured.intensity), matched, intensity * ~hit)


def align_bins(predicted: Peaks, measured: Peaks, pooling: tuple[str, str] = ("sum", "sum")) -> Alignment:
    """Align spectra whose m/z are bin numbers, after pooling the predicted and the measured bins."""
    return align(predicted.merged(pooling[0]), measured.merged(pooling[1]), Tolerance(daltons=0.5, ppm=0))


def _shares(intensity: Tensor) -> Tensor:
    return intensity / intensity.sum(1, keepdim=True).clamp(min=_TINY)


def _x_log_x(x: Tensor) -> Tensor:
    return x * (x + _TINY).log()
