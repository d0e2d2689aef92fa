"""Bootstrap intervals of means."""

import numpy as np
from scipy.special import ndtr, ndtri

RESAMPLES = 20_000
_DRAWS_PER_STEP = 1 << 21


def bca_intervals(values: np.ndarray, confidence: float) -> np.ndarray:
    """[samples, measures] -> [measures, 2]: the bias-corrected and accelerated interval of each mean.

    All measures share one set of resamples, and a mean's jackknife has a closed form. SciPy's takes quadratic time.
    """
    centred = values - values.mean(0)
    means = _resampled_means(centred)
    tails = ndtri([(1 - confidence) / 2, (1 + confidence) / 2])
    intervals = np.zeros((values.shape[1], 2))
    for measure in np.flatnonzero(np.ptp(values, axis=0) > 1e-9):
        deviations, resampled = centred[:, measure], means[:, measure]
        bias = ndtri(np.mean(1 - np.sign(resampled.round(13))) / 2)  # a resample equal to the mean counts half
        acceleration = (deviations**3).sum() / (6 * (deviations**2).sum() ** 1.5)
        shifted = bias + tails
        intervals[measure] = np.quantile(resampled, ndtr(bias + shifted / (1 - acceleration * shifted)))
    return intervals + values.mean(0)[:, None]


def _resampled_means(values: np.ndarray) -> np.ndarray:
    random, count = np.random.default_rng(0), len(values)
    step, parts = max(1, _DRAWS_PER_STEP // count), []
    for start in range(0, RESAMPLES, step):
        drawn = random.integers(count, size=(min(step, RESAMPLES - start), count))
        parts.append(np.array([np.bincount(row, minlength=count) for row in drawn], dtype=float) @ values / count)
    return np.concatenate(parts)
