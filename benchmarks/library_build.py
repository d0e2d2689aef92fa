"""Time, memory and disk of `glacier library build` with its defaults, for 100,000 and 1,000,000 spectra.

Run `python -m benchmarks.library_build DATA > benchmarks/results/library_build.json` on one core. The structures are
drawn from DATA/structures.parquet, and the libraries stay in runs/ for benchmarks/library_search.py.
"""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd

from benchmarks.common import GLACIER, processor, timed
from glacier_retrieval import Library

LIBRARIES = {Path("runs/library-small"): 8_600, Path("runs/library-large"): 86_000}


def measure(smiles: pd.Series, folder: Path) -> dict[str, float]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(exist_ok=True)
    smiles.to_csv(structures := folder.with_suffix(".csv"), index=False)
    figures = timed(GLACIER, ["library", "build", structures, "-o", folder], len(smiles))
    info = Library(folder).info()
    return {key: info[key] for key in ("structures", "spectra", "bytes")} | figures


if __name__ == "__main__":
    smiles = pd.read_parquet(Path(sys.argv[1], "structures.parquet")).smiles.sample(frac=1, random_state=1)
    builds = [measure(smiles[:count], folder) for folder, count in LIBRARIES.items()]
    print(json.dumps({"processor": processor(), "builds": builds}, indent=2))
