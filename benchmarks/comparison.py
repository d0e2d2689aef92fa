"""What each part of the shipped model is worth on val, and how it compares with an earlier model on test.

Run `python -m benchmarks.comparison DATA TEACHER EARLIER > benchmarks/results/comparison.json`. TEACHER is the model
that distillation started from. Each difference in top-1 has a 95% interval from a paired bootstrap over molecules.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.folds import LISTS, Case, hits_by_molecule, read_fold, score_ions, scored_fold
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.scoring.intervals import bca_intervals

MEASURED = "as measured"
GROUPS: dict[str, tuple[str, Callable[[Case], bool]]] = {
    "all": (MEASURED, lambda case: True),
    "positive": (MEASURED, lambda case: case.feature.adducts[0].charge > 0),
    "negative": (MEASURED, lambda case: case.feature.adducts[0].charge < 0),
    "[M+Na]+": (MEASURED, lambda case: case.feature.adducts[0].name == "[M+Na]+"),
    "above 500 Da": (MEASURED, lambda case: case.feature.adducts[0].molecule_mass(case.feature.precursor_mz) > 500),
    "energy hidden": ("energy and instrument hidden", lambda case: True),
}


def difference(new: dict[str, float], old: dict[str, float]) -> dict[str, object]:
    pairs = 100 * np.array([(new[skeleton], old[skeleton]) for skeleton in sorted(new)])
    gains = pairs[:, :1] - pairs[:, 1:]
    return {
        "molecules": len(pairs),
        "with_and_without": pairs.mean(0).round(1).tolist(),
        "gain": round(gains.mean(), 1),
        "interval": bca_intervals(gains, 0.95)[0].round(1).tolist(),
    }


def without_proposals() -> Engine:
    engine = Engine.load()
    engine.network.config = replace(engine.network.config, proposals_per_atom=0)
    return engine


def without_channels(kind: str) -> Engine:
    """`kind` is "lost" or "gained"."""
    engine = Engine.load()
    channels = engine.network.channels
    closed = torch.tensor([bool(name) for name in getattr(channels, kind)], device=engine.device)[channels.group]
    engine.network.intensity_head.channel_head.bias.data[closed] = -torch.inf
    return engine


def parts(data: Path, teacher: Path) -> dict[str, object]:
    """On the formula lists. A part is switched off in the trained model, which had no chance to make up for it."""
    contests = read_fold(data, "val", ("formula",))
    contests = [c._replace(queries=[query for query in c.queries if query.file == MEASURED]) for c in contests]
    shipped = [case for case in scored_fold(data, "val") if case.variant == MEASURED]
    engines = {
        "enumerated proposals": without_proposals(),
        "neutral losses": without_channels("lost"),
        "water and nitrogen adducts": without_channels("gained"),
        "distillation": Engine.load(teacher),
    }
    others = {name: hits_by_molecule(score_ions(contests, engine), "formula") for name, engine in engines.items()}
    others["likelihood in place of cosine"] = hits_by_molecule(shipped, "formula", "cosine")
    return {name: difference(hits_by_molecule(shipped, "formula"), hits) for name, hits in others.items()}


def groups(data: Path, fold: str, earlier: Path) -> dict[str, object]:
    both = scored_fold(data, fold), scored_fold(data, fold, earlier)
    results = {}
    for name, (variant, belongs) in GROUPS.items():
        chosen = [[case for case in cases if case.variant == variant and belongs(case)] for cases in both]
        results[name] = {kind: difference(*(hits_by_molecule(cases, kind) for cases in chosen)) for kind in LISTS}
    return results


if __name__ == "__main__":
    data, teacher, earlier = map(Path, sys.argv[1:])
    against = {fold: groups(data, fold, earlier) for fold in ("val", "test")}
    print(json.dumps({"parts_on_val": parts(data, teacher), "against_earlier": against}, indent=2))
