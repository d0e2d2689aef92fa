"""The probability that a hit is right: that the truth is among the candidates, times the hit's share if it is.

The weights are fitted to the shipped model by benchmarks/confidence.py.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.matching import MEASURES

WEIGHTS_FILE = Path(__file__).with_name("confidence.json")
_LIKELIHOOD, _ENTROPY, _EXPLAINED, _MATCHED = map(
    MEASURES.index, ("likelihood", "entropy", "explained_intensity", "matched_peaks")
)


class Calibration(NamedTuple):
    sharpness: list[float]  # weights of `evidence`
    presence: list[float]  # weights of `signs_of_presence`
    temperatures: dict[str, float]  # by similarity, the score difference that makes a candidate e times likelier


@cache
def shipped_calibration() -> Calibration:
    return Calibration(**json.loads(WEIGHTS_FILE.read_text()))


def confidences(measures: np.ndarray, facts: np.ndarray, calibration: Calibration) -> np.ndarray:
    """[candidates, MEASURES] and a feature's `evidence` -> [candidates] probabilities that sum to less than 1."""
    shares = shares_if_present(measures, facts, calibration.sharpness)
    return shares / (1 + np.exp(-signs_of_presence(measures, facts, shares) @ calibration.presence))


def evidence(feature: Feature) -> np.ndarray:
    """How much the spectra can tell, whatever the candidates."""
    peaks = feature.fragment_peaks
    return np.array([1, np.log1p(peaks), peaks == 0, np.log(len(feature.spectra)), np.log(feature.monomer_mz / 300)])


def shares_if_present(measures: np.ndarray, facts: np.ndarray, sharpness: list[float]) -> np.ndarray:
    likelihood = measures[:, _LIKELIHOOD]
    odds = np.exp(np.exp(facts @ sharpness) * (likelihood - likelihood.max()))
    return odds / odds.sum()


def signs_of_presence(measures: np.ndarray, facts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The fit that the likely candidates have, their lead, and how many had the chance to fit by luck."""
    fit, informative = shares @ measures, 1 - facts[2]  # a lone precursor fits every candidate
    quality = np.array([fit[_LIKELIHOOD] / 4, fit[_ENTROPY], fit[_EXPLAINED], np.log1p(fit[_MATCHED])])
    return np.concatenate([facts, informative * quality, [np.log(shares.max()), np.log(len(shares))]])
