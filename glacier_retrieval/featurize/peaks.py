"""Measured peaks as the model sees them, in training and in ranking alike."""

import numpy as np

from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.spectra.query import Query

MAX_PEAKS = 128
PRECURSOR_MARGIN = 0.1  # Da; a precursor may be rounded, but its isotope peaks lie beyond this


def measurement(query: Query, precursor_mz: float) -> Measurement:
    """The strongest peaks that can be products of the precursor."""
    below = query.mz <= precursor_mz + PRECURSOR_MARGIN
    mz, intensity = query.mz[below], query.intensity[below]
    kept = np.sort(np.argsort(-intensity, kind="stable")[:MAX_PEAKS])
    scaled = intensity[kept] / intensity.max(initial=0)
    return Measurement(mz[kept].astype(np.float32), scaled.astype(np.float32), query.condition)
