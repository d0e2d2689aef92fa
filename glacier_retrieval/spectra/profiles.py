"""Peaks from profile scans, whose many points to a peak would crowd out all but the strongest ions."""

import numpy as np

# Points further apart than both are not on one peak. So a scan that is wrongly labelled as profile keeps its peaks.
_GAP_DALTONS, _GAP_PPM = 0.01, 60


def centroid(mz: np.ndarray, intensity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each local maximum, at the apex of the Gaussian through it and its neighbours. Intensities are positive."""
    if len(mz) < 2:
        return mz, intensity
    steps = np.diff(mz)
    joined = steps < np.maximum(_GAP_DALTONS, mz[1:] * _GAP_PPM * 1e-6)
    rises = np.diff(np.log(intensity))
    is_top = np.r_[True, ~joined | (rises > 0)] & np.r_[~joined | (rises <= 0), True]
    sloped = joined & (steps > 0)
    inner = np.flatnonzero(is_top & np.r_[False, sloped] & np.r_[sloped, False])
    # The logarithm of a Gaussian is a parabola: its slope falls linearly, and is known midway between two points.
    before, after = rises[inner - 1] / steps[inner - 1], rises[inner] / steps[inner]
    apexes = mz.copy()
    apexes[inner] += before / (before - after) * (steps[inner - 1] + steps[inner]) / 2 - steps[inner - 1] / 2
    return apexes[is_top], intensity[is_top]
