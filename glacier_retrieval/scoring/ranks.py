"""Ranks that the order of a list cannot change."""

from functools import cache
from typing import NamedTuple

import numpy as np

DEPTH = 20  # hit rates are kept for k = 1 to this
_JITTER_REACH = 9.0  # standard deviations, beyond which two scores swap with a chance below 1e-9


class Standing(NamedTuple):
    """Where the best-placed true candidate of a list ends up."""

    best: int  # its rank if it wins every tie
    worst: int  # and if it loses them all
    hits: list[float]  # [DEPTH] the chance of being among the first k when ties fall at random


def shared_ranks(scores: np.ndarray) -> np.ndarray:
    """One more than the number of higher scores, so that tied candidates share a rank."""
    return 1 + np.searchsorted(np.sort(-scores), -scores)


def standing(scores: np.ndarray, is_true: np.ndarray, jitter: float = 0.0) -> Standing:
    """`jitter` is the deviation of Gaussian noise on each score, and scores that it can swap count as tied.

    The noise is integrated out, so nothing is left to luck.
    """
    top = scores[is_true].max()
    copies, decoys = int((scores[is_true] == top).sum()), scores[~is_true]
    reach = _JITTER_REACH * jitter
    near, ahead = decoys[(top - reach <= decoys) & (decoys <= top + reach)], int((decoys > top + reach).sum())
    hits = np.zeros(DEPTH)
    if (places := DEPTH - ahead) > 0:
        is_tie = (near == top).all()
        hits[ahead:] = (
            _in_tie(len(near), copies, places) if is_tie else _in_noise((near - top) / jitter, copies, places)
        )
    return Standing(ahead + 1, ahead + len(near) + 1, hits.tolist())


def _in_tie(decoys: int, copies: int, places: int) -> np.ndarray:
    """[places] the chance that a true copy is drawn by each place."""
    left = np.maximum(decoys - np.arange(places), 0)
    return 1 - np.cumprod(left / (left + copies))


def _in_noise(leads: np.ndarray, copies: int, places: int) -> np.ndarray:
    """The same for decoys that lead the truth by so many deviations, by quadrature over the truth's own noise."""
    from scipy.special import ndtr, ndtri

    quantiles, weights = _quadrature()
    overtaken_by = np.zeros((places, len(quantiles)))  # the chance of each number of decoys, at each quantile
    overtaken_by[0] = 1
    for overtakes in ndtr(np.sort(leads)[:, None] - ndtri(quantiles ** (1 / copies))):
        moved = overtaken_by * overtakes
        overtaken_by -= moved
        overtaken_by[1:] += moved[:-1]
    return np.minimum(np.cumsum(overtaken_by @ weights), 1)


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(128)
    return (nodes + 1) / 2, weights / 2
