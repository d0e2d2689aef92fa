"""Lists of up to thousands of candidates, where those of DATA stop at 256: all of structures.parquet within 40 ppm."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcExactMolWt

from benchmarks.folds import Case, Contest, kept_cases, read_fold
from candidates.parallel import batched, parallel_map

IONS = 16  # those with the longest lists, one a molecule
PPM = 40
LONGEST = 3000


def scored_long_lists(data: Path, fold: str) -> list[Case]:
    return kept_cases(f"{fold}-long", None, lambda: _contests(data, fold))


def _contests(data: Path, fold: str) -> list[Contest]:
    pool, contests = _by_mass(data), {}
    for queries, _ in read_fold(data, fold, ()):
        [mass] = _masses([queries[0].smiles])
        window = pool.loc[mass * (1 - PPM * 1e-6) : mass * (1 + PPM * 1e-6)]
        listed = window.sample(min(len(window), LONGEST), random_state=0).tolist()
        contests.setdefault(queries[0].smiles, Contest(queries, {"long": listed}))
    return sorted(contests.values(), key=lambda contest: len(contest.lists["long"]))[-IONS:]


@cache
def _by_mass(data: Path) -> pd.Series:
    smiles, kept = pd.read_parquet(data / "structures.parquet").smiles, Path("runs/masses.npy")
    if not kept.exists():
        np.save(kept, np.concatenate(list(parallel_map(_masses, batched(smiles, 10_000)))))
    return smiles.set_axis(np.load(kept)).sort_index(kind="stable")


def _masses(texts: list[str]) -> list[float]:
    masses = []
    for text in texts:
        mol = Chem.MolFromSmiles(text, sanitize=False)
        mol.UpdatePropertyCache(strict=False)
        masses.append(CalcExactMolWt(mol))
    return masses
