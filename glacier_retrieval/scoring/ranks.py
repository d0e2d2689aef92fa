"""Ranks that the order of a list cannot change."""

import numpy as np


def shared_ranks(scores: np.ndarray) -> np.ndarray:
    """One more than the number of higher scores, so that tied candidates share a rank."""
    return 1 + np.searchsorted(np.sort(-scores), -scores)
