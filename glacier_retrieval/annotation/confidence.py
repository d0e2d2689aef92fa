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
# Not fitted: a lone precursor fits every candidate, so all that is known is that a mass matches.
WITHOUT_FRAGMENTS = 0.2
_SCORE, _LIKELIHOOD, _MATCHED = map(MEASURES.index, ("score", "likelihood", "matched_peaks"))


class Calibration(NamedTuple):
    sharpness: list[float]  # weights of `Evidence.terms`
    centre: list[float]  # the mean of each of `signs_of_presence`
    spread: list[float]  # and its deviation
    presence: list[float]  # weights of their `interactions`
    temperatures: dict[str, float]  # by similarity, the score difference that makes a candidate e times likelier


@cache
def shipped_calibration() -> Calibration:
    return Calibration(**json.loads(WEIGHTS_FILE.read_text()))


class Evidence(NamedTuple):
    """How much a feature's spectra can tell, whatever the candidates."""

    fragment_peaks: float
    spectra: int
    mz: float

    @classmethod
    def of(cls, feature: Feature) -> "Evidence":
        return cls(feature.fragment_peaks, len(feature.spectra), feature.monomer_mz)

    @property
    def terms(self) -> np.ndarray:
        return np.array([1, *np.log([1 + self.fragment_peaks, self.spectra, self.mz / 300])])


def confidences(measures: np.ndarray, evidence: Evidence, calibration: Calibration) -> np.ndarray:
    """[candidates, MEASURES] -> [candidates] probabilities that sum to less than 1."""
    if not evidence.fragment_peaks:
        return np.full(len(measures), WITHOUT_FRAGMENTS / len(measures))
    shares = shares_if_present(measures, evidence, calibration.sharpness)
    terms = interactions(signs_of_presence(measures, evidence, shares), calibration.centre, calibration.spread)
    return shares / (1 + np.exp(-terms @ calibration.presence))


def shares_if_present(measures: np.ndarray, evidence: Evidence, sharpness: list[float]) -> np.ndarray:
    likelihood = measures[:, _LIKELIHOOD]
    odds = np.exp(np.exp(evidence.terms @ sharpness) * (likelihood - likelihood.max()))
    return odds / odds.sum()


def signs_of_presence(measures: np.ndarray, evidence: Evidence, shares: np.ndarray) -> np.ndarray:
    """The fit that the likely candidates have, their lead, and how many had the chance to fit by luck."""
    fit = shares @ measures
    fit[_MATCHED] = np.log1p(fit[_MATCHED])
    leads = fit[_LIKELIHOOD] - measures[:, _LIKELIHOOD].mean(), np.log(shares.max())
    return np.array([*evidence.terms[1:], *np.delete(fit, _SCORE), *leads, np.log(len(shares))])


def interactions(signs: np.ndarray, centre: list[float], spread: list[float]) -> np.ndarray:
    """1, each sign and the product of each pair. Signs level off, so that an unusual query is not extrapolated to."""
    levelled = np.append(1, np.tanh((signs - centre) / spread / 2))
    return np.outer(levelled, levelled)[np.tri(len(levelled), dtype=bool)]
