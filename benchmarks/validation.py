"""Top-1 on the val fold, by similarity and by what is done to the spectra.

Run `python -m benchmarks.validation DATA > benchmarks/results/validation.json`.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.folds import LISTS, Case, hits_by_molecule, scored_fold
from glacier_retrieval.annotation.settings import SIMILARITIES, Settings


def top_1(cases: list[Case], kind: str, variant: str, similarity: str) -> dict[str, float]:
    hits = hits_by_molecule((case for case in cases if case.variant == variant), kind, similarity)
    return {"top_1": round(np.mean(list(hits.values())), 4), "molecules": len(hits)}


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
