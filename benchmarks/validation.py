"""Top-1 on the val fold, by similarity and by what is done to the spectra.

Run `python -m benchmarks.validation DATA > benchmarks/results/validation.json`.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.folds import LISTS, Case, scored_fold
from glacier_retrieval.annotation.matching import MEASURES
from glacier_retrieval.annotation.settings import SIMILARITIES, Settings
from glacier_retrieval.annotation.table import SCORE_DIGITS

SHORTEST_LIST = 10


def top_1(cases: list[Case], kind: str, variant: str, similarity: str) -> dict[str, float]:
    """The mean over molecules. A tie for first place among k counts 1/k, and an unpredicted truth is a miss."""
    hits = defaultdict(list)
    for case in cases:
        scores = case.measures[kind][:, MEASURES.index(similarity)].round(SCORE_DIGITS)
        if case.variant == variant and len(scores) >= SHORTEST_LIST:
            first = scores == np.nanmax(scores)
            hits[case.skeleton].append(first[0] / first.sum())
    return {"top_1": round(np.mean([np.mean(values) for values in hits.values()]), 4), "molecules": len(hits)}


if __name__ == "__main__":
    cases = scored_fold(Path(sys.argv[1]), "val")
    variants = dict.fromkeys(case.variant for case in cases)
    results = {
        kind: {
            "by_similarity": {name: top_1(cases, kind, "as measured", name) for name in SIMILARITIES},
            "by_variant": {name: top_1(cases, kind, name, Settings.similarity) for name in variants},
        }
        for kind in LISTS
    }
    print(json.dumps(results, indent=2))
