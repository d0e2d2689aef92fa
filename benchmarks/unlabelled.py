"""Draw the structures over which the shipped weights are distilled, with the sizes of the training molecules.

Run `python -m benchmarks.unlabelled DATA COUNT > unlabelled.smi`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

BIOLOGICAL_WEIGHT = 3
LENGTH_STEP = 5  # characters of SMILES
COSTLY_LENGTH = 50  # longer ones are drawn less, as they take longer to learn from


def draw(data: Path, count: int) -> pd.Series:
    spectra = pd.read_table(data / "spectra.tsv.gz", usecols=["smiles", "fold"])
    pool = pd.read_parquet(data / "structures.parquet")
    wanted = (spectra.smiles[spectra.fold == "train"].drop_duplicates().str.len() // LENGTH_STEP).value_counts()
    sizes = pool.smiles.str.len() // LENGTH_STEP
    weights = (sizes.map(wanted) / sizes.map(sizes.value_counts())).fillna(0)
    weights *= (COSTLY_LENGTH / pool.smiles.str.len()).clip(upper=1) ** 2
    weights = weights.where(~pool.biological, weights * BIOLOGICAL_WEIGHT)
    # The largest keys of this kind are a weighted draw without replacement (Efraimidis and Spirakis, 2006).
    keys = weights / np.random.default_rng(0).exponential(size=len(pool))
    return pool.smiles[keys.nlargest(count).index]


if __name__ == "__main__":
    print("\n".join(draw(Path(sys.argv[1]), int(sys.argv[2]))))
