"""The figures of a run, as they are stored in its JSON file."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from candidates.errors import InputError
from glacier_retrieval import __version__
from glacier_retrieval.evaluation.benchmark import Benchmark, Case, Protocol
from glacier_retrieval.evaluation.outcomes import Outcome
from glacier_retrieval.evaluation.scores import DefaultScore
from glacier_retrieval.model.checkpoint import TrainedModel
from glacier_retrieval.scoring.intervals import RESAMPLES, bca_intervals
from glacier_retrieval.scoring.ranks import DEPTH, Standing

FORMAT_VERSION = 1
CONTROLS = ("chance", "precursor_only", "shuffled_spectra")
_MISS = Standing(DEPTH + 1, DEPTH + 1, [0.0] * DEPTH)

Summary = dict[str, Any]


def summarise(benchmark: Benchmark, outcomes: Mapping[Case, Outcome], model: TrainedModel) -> Summary:
    protocol, every = benchmark.protocol, list(outcomes.values())
    if not _ranked(every):
        raise InputError("No query has any candidates; choose a larger database.")
    skeletons, statuses = {outcome["skeleton"] for outcome in every}, Counter(o["status"] for o in every)
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for case, outcome in outcomes.items():
        for group in case.groups:
            groups[group].append(outcome)
    median_length = float(np.median([outcome["candidates"] for outcome in _ranked(every)]))
    controls = [name for name in CONTROLS if any(name in outcome["standings"] for outcome in every)]
    return {
        "format": FORMAT_VERSION,
        "version": __version__,
        "benchmark": benchmark.name,
        "protocol": protocol.name,
        "score": protocol.score.description,
        "model": {"sha256": model.sha256},
        "data": benchmark.data,
        "intervals": {"method": "BCa", "confidence": protocol.confidence, "resamples": RESAMPLES},
        **_figures(every, protocol),
        "controls": {name: {"hit_rate": _by_k(_hits(every, name).mean(0), protocol)} for name in controls},
        "counts": {
            "molecules": len(skeletons),
            "molecules_trained_on": len(skeletons & model.skeletons),
            **{status: statuses[status] for status in ("unpredicted", "truth_not_listed", "no_list")},
            "median_candidates": median_length,
            "unpredicted_candidates": sum(outcome["unpredicted_candidates"] for outcome in every),
        },
        "groups": {name: _figures(members, protocol) for name, members in sorted(groups.items()) if _ranked(members)},
        "curves": {name: _plain(_hits(every, name).mean(0)) for name in ("protocol", "default_score", *controls)},
        "published": [row.beside(median_length)._asdict() for row in benchmark.published],
    }


def _figures(outcomes: Sequence[Outcome], protocol: Protocol) -> Summary:
    """Hit rates are means over queries, and similarities over single spectra."""
    names = list(outcomes[0]["similarities"])
    similarities = np.array([np.concatenate([outcome["similarities"][name] for outcome in outcomes]) for name in names])
    intervals = bca_intervals(similarities.T, protocol.confidence)
    return {
        "queries": len(_ranked(outcomes)),
        "spectra": similarities.shape[1],
        **_rates(outcomes, "protocol", protocol),
        "similarity": dict(zip(names, _plain(similarities.mean(1)), strict=True)),
        "similarity_interval": dict(zip(names, _plain(intervals), strict=True)),
        "default_score": {
            "score": DefaultScore.description,
            "outside_the_protocol": not isinstance(protocol.score, DefaultScore),
            **_rates(outcomes, "default_score", protocol),
        },
    }


def _rates(outcomes: Sequence[Outcome], ranking: str, protocol: Protocol) -> Summary:
    hits = _hits(outcomes, ranking)
    worst = np.array([_standing(outcome, ranking).worst for outcome in _ranked(outcomes)])
    molecule = np.unique([outcome["skeleton"] for outcome in _ranked(outcomes)], return_inverse=True)[1]
    by_molecule = np.column_stack([np.bincount(molecule, column) / np.bincount(molecule) for column in hits.T])

    def mean(values: np.ndarray) -> Summary:
        intervals = bca_intervals(values, protocol.confidence)
        return {"hit_rate": _by_k(values.mean(0), protocol), "hit_rate_interval": _by_k(intervals, protocol)}

    return {
        **mean(hits),
        "worst_case": {"hit_rate": _by_k((worst[:, None] <= np.arange(1, DEPTH + 1)).mean(0), protocol)},
        "per_molecule": mean(by_molecule),
    }


def _ranked(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome["status"] != "no_list"]


def _standing(outcome: Outcome, ranking: str) -> Standing:
    return Standing(*outcome["standings"].get(ranking, _MISS))


def _hits(outcomes: Sequence[Outcome], ranking: str) -> np.ndarray:
    """[queries, DEPTH]"""
    return np.array([_standing(outcome, ranking).hits for outcome in _ranked(outcomes)])


def _by_k(values: np.ndarray, protocol: Protocol) -> dict[str, Any]:
    return {str(k): _plain(values[k - 1]) for k in protocol.cutoffs}


def _plain(values: np.ndarray) -> Any:
    return (values.round(6) + 0.0).tolist()  # adding 0 turns -0.0 into 0.0
