"""Measured peaks as the model sees them."""

from dataclasses import replace

import numpy as np

from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.spectra.query import Query

MAX_PEAKS = 128
PRECURSOR_MARGIN = 0.1  # Da; a precursor may be rounded, but its isotope peaks lie beyond this
SIGNAL_TO_NOISE = 2.5
CARBON_13_SHIFT = 1.003355
_ISOTOPE_TOLERANCE = 0.0022  # Da; a further hydrogen lies twice as far away
_ISOTOPE_RATIO_PER_DALTON = 0.016 / 12  # half as much again as pure carbon would give


def strongest_products(query: Query, precursor_mz: float) -> Measurement:
    """The strongest peaks that can be products of the precursor. Reference spectra need no more than this."""
    below = query.mz <= precursor_mz + PRECURSOR_MARGIN
    mz, intensity = query.mz[below], query.intensity[below]
    kept = np.sort(np.argsort(-intensity, kind="stable")[:MAX_PEAKS])
    scaled = intensity[kept] / intensity.max(initial=0)
    return Measurement(mz[kept].astype(np.float32), scaled.astype(np.float32), query.condition)


def measurement(query: Query, precursor_mz: float) -> Measurement:
    """An unknown's strongest products, without a noise floor or isotope peaks."""
    kept = np.flatnonzero(query.mz <= precursor_mz + PRECURSOR_MARGIN)
    kept = kept[_above_noise(query.intensity[kept])]
    kept = kept[~_isotopes(query.mz[kept], query.intensity[kept], precursor_mz)]
    return strongest_products(replace(query, mz=query.mz[kept], intensity=query.intensity[kept]), precursor_mz)


def _above_noise(intensity: np.ndarray) -> np.ndarray:
    """In a crowded spectrum the median peak is noise, unless nothing stands out from it."""
    floor = SIGNAL_TO_NOISE * np.median(intensity) if len(intensity) > MAX_PEAKS else 0
    return intensity > (floor if floor < intensity.max(initial=0) else 0)


def _isotopes(mz: np.ndarray, intensity: np.ndarray, precursor_mz: float) -> np.ndarray:
    """Carbon-13 peaks, if most of the intensity has one, which shows that the isolation window let them in."""
    heavier = np.searchsorted(mz, mz + CARBON_13_SHIFT - _ISOTOPE_TOLERANCE).clip(max=len(mz) - 1)
    has_isotope = abs(mz[heavier] - mz - CARBON_13_SHIFT) <= _ISOTOPE_TOLERANCE
    has_isotope &= intensity[heavier] < _ISOTOPE_RATIO_PER_DALTON * mz * intensity
    is_isotope = np.zeros(len(mz), dtype=bool)
    fragments = mz < precursor_mz - PRECURSOR_MARGIN  # the precursor's own isotope peak is gone already
    is_isotope[heavier[has_isotope]] = intensity[has_isotope].sum() > intensity[fragments].sum() / 2
    return is_isotope
