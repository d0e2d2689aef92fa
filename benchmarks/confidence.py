"""Fit the `confidence` column on the val fold, and report its calibration on the test fold.

python -m benchmarks.confidence fit DATA
python -m benchmarks.confidence report DATA > benchmarks/results/confidence.json
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax

from benchmarks.folds import Case, scored_fold
from benchmarks.long_lists import scored_long_lists
from glacier_retrieval.annotation import confidence
from glacier_retrieval.annotation.matching import MEASURES
from glacier_retrieval.annotation.settings import SIMILARITIES

THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9)
SIZES = ((1, 1), (2, 9), (10, 99), (100, 256), (257, 3000))
BINS = 10
RIDGE = 1e-4
PLOT = Path("docs/confidence.png")


class Trial(NamedTuple):
    measures: np.ndarray  # [candidates, MEASURES]; the truth is first if it is present
    evidence: confidence.Evidence
    present: bool
    variant: str


def trials(cases: list[Case]) -> list[Trial]:
    """Each list with its truth and without, at one size: in full, or cut to a size that is uniform in its log."""
    rng, made = np.random.default_rng(0), []
    for case in cases:
        measures = case.measures[rng.choice(list(case.measures))]
        if len(measures) < 2 or np.isnan(measures).any():
            continue
        size = len(measures) - 1 if rng.random() < 0.5 else int(len(measures) ** rng.random())
        decoys = 1 + rng.permutation(len(measures) - 1)[:size]
        for rows, present in (([0, *decoys[1:]], True), (decoys, False)):
            made.append(Trial(measures[rows], confidence.Evidence.of(case.feature), present, case.variant))
    return made


def fit(made: list[Trial]) -> confidence.Calibration:
    made = [trial for trial in made if trial.evidence.fragment_peaks]
    contests = [trial for trial in made if trial.present and len(trial.measures) > 1]

    def surprise(weights: list[float]) -> float:
        return (
            -np.mean([np.log(confidence.shares_if_present(*t[:2], weights)[0] + 1e-12) for t in contests])
            + RIDGE * np.square(weights).sum()
        )

    sharpness = minimize(surprise, np.zeros(len(made[0].evidence.terms)), method="L-BFGS-B").x.round(4).tolist()
    signs = np.array(
        [confidence.signs_of_presence(*t[:2], confidence.shares_if_present(*t[:2], sharpness)) for t in made]
    )
    centre, spread = signs.mean(0).round(4).tolist(), signs.std(0).round(4).tolist()
    terms = np.array([confidence.interactions(row, centre, spread) for row in signs])
    presence = logistic_weights(terms, np.array([trial.present for trial in made]))
    clean = [trial.measures for trial in contests if trial.variant == "as measured"]
    temperatures = {name: temperature([m[:, MEASURES.index(name)] for m in clean]) for name in SIMILARITIES}
    return confidence.Calibration(sharpness, centre, spread, presence.round(4).tolist(), temperatures)


def logistic_weights(terms: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = terms @ weights
        loss = np.mean(np.logaddexp(0, logits) - outcomes * logits) + RIDGE * weights @ weights
        return loss, (expit(logits) - outcomes) @ terms / len(terms) + 2 * RIDGE * weights

    return minimize(loss_and_slope, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x


def temperature(scores: list[np.ndarray]) -> float:
    return round(minimize_scalar(lambda t: -sum(log_softmax(s / t)[0] for s in scores), bounds=(0.005, 2)).x, 3)


def best_hits(made: list[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """The confidence of each list's best hit, and whether it is right; 1/k in a tie among k."""
    stated, right = [], []
    for trial in made:
        values = confidence.confidences(trial.measures, trial.evidence, confidence.shipped_calibration())
        first = np.isclose(values, values.max(), rtol=1e-9, atol=0)
        stated.append(values.max())
        right.append(trial.present * first[0] / first.sum())
    return np.array(stated), np.array(right)


def calibration_error(stated: np.ndarray, right: np.ndarray) -> float:
    return round(np.abs(np.bincount((stated * BINS).astype(int), stated - right)).sum() / len(stated), 4)


def report(made: list[Trial]) -> dict[str, object]:
    stated, right = best_hits(made)
    variants, sizes = np.array([t.variant for t in made]), np.array([len(t.measures) for t in made])
    groups = {"all": sizes > 0} | {name: variants == name for name in dict.fromkeys(variants)}
    groups |= {f"{a} to {b} candidates": (a <= sizes) & (sizes <= b) for a, b in SIZES}
    plot(stated, right)
    return {
        "lists": len(made),
        "calibration_error": {name: calibration_error(stated[rows], right[rows]) for name, rows in groups.items()},
        "at_least": {
            threshold: {"share_of_lists": round(kept.mean(), 4), "wrong": round(1 - right[kept].mean(), 4)}
            for threshold in THRESHOLDS
            if (kept := stated >= threshold).any()
        },
    }


def plot(stated: np.ndarray, right: np.ndarray) -> None:
    bins = (stated * BINS).astype(int)
    figure = Figure(figsize=(3.6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7")
    axes.plot(*np.array([(stated[bins == b].mean(), right[bins == b].mean()) for b in np.unique(bins)]).T, "o-")
    axes.set(xlabel="Confidence of the best hit", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    figure.savefig(PLOT, dpi=100)


if __name__ == "__main__":
    step, data = sys.argv[1], Path(sys.argv[2])
    fold = "val" if step == "fit" else "test"
    made = trials(scored_fold(data, fold) + scored_long_lists(data, fold))
    if step == "fit":
        confidence.WEIGHTS_FILE.write_text(json.dumps(fit(made)._asdict()) + "\n")
    else:
        print(json.dumps(report(made), indent=2))
