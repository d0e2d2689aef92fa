"""From a block's scores to what is kept of each case."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from candidates.standardise import Structure
from glacier_retrieval.annotation.table import SCORE_DIGITS
from glacier_retrieval.evaluation.benchmark import Case, Protocol
from glacier_retrieval.evaluation.block import NO_SPECTRUM, RANKINGS, Fit
from glacier_retrieval.evaluation.lineups import Lineup
from glacier_retrieval.evaluation.scores import DefaultScore, Score
from glacier_retrieval.scoring.peaks import stack_peaks
from glacier_retrieval.scoring.ranks import standing
from glacier_retrieval.scoring.spectral_entropy import Spectrum, spectral_entropy
from glacier_retrieval.spectra.query import Query

# Plain JSON values, for the journal. The status is ok, unpredicted, truth_not_listed or no_list.
Outcome = dict[str, Any]


def block_outcomes(
    lineups: Mapping[Case, Lineup], truths: Mapping[Case, Structure | str], fits: Mapping[Case, Fit], protocol: Protocol
) -> dict[Case, Outcome]:
    queries = [query for case in lineups for query in case.spectra]
    roots = [s for case in lineups for s in (fits[case].roots if case in fits else [NO_SPECTRUM] * len(case.spectra))]
    similarities, outcomes, first = _similarities(roots, queries, protocol.score), {}, 0
    for case, lineup in lineups.items():
        spectra = slice(first, first := first + len(case.spectra))
        outcomes[case] = _ranked(case, lineup, truths[case], fits.get(case), protocol)
        outcomes[case]["similarities"] = {name: values[spectra] for name, values in similarities.items()}
    return outcomes


def _similarities(roots: Sequence[Spectrum], queries: Sequence[Query], score: Score) -> dict[str, list[float]]:
    """For each spectrum; a missing prediction scores 0."""
    measures = score.similarities(stack_peaks(roots), queries)
    linear = [(mz, intensity**2) for mz, intensity in roots]
    weighted, unweighted = spectral_entropy(linear, [(query.mz, query.intensity) for query in queries])
    measures |= {"spectral_entropy": weighted, "unweighted_spectral_entropy": unweighted}
    return {name: values.clamp(0, 1).tolist() for name, values in measures.items()}


def _ranked(case: Case, lineup: Lineup, truth: Structure | str, fit: Fit | None, protocol: Protocol) -> Outcome:
    problem = case.problem or (truth if isinstance(truth, str) else fit.problem if fit else "")
    outcome: Outcome = {
        "status": "ok",
        "note": "",
        "skeleton": truth.skeleton if isinstance(truth, Structure) else case.smiles,
        "candidates": len(lineup.members),
        "unpredicted_candidates": 0,
        "standings": {},
    }
    if not len(lineup.members):
        return outcome | {"status": "no_list", "note": "It has no candidates."}
    if lineup.is_true.any() and not case.problem:
        outcome["standings"]["chance"] = standing(np.zeros(len(lineup.members)), lineup.is_true)
    if problem or not fit:
        return outcome | {"status": "unpredicted", "note": problem}
    if not lineup.is_true.any():
        return outcome | {"status": "truth_not_listed", "note": "The true structure is not among its candidates."}
    scores = np.where(lineup.members[:, None] < 0, np.nan, fit.scores[lineup.members])
    outcome["unpredicted_candidates"] = int(np.isnan(scores[:, 0]).sum())
    for name, column in zip(RANKINGS, scores.T, strict=True):
        score, jitter = (DefaultScore(), 0.0) if name == "default_score" else (protocol.score, protocol.jitter)
        filled = np.where(np.isnan(column), score.unpredicted, column)
        outcome["standings"][name] = standing(filled.round(SCORE_DIGITS), lineup.is_true, jitter)
    return outcome
