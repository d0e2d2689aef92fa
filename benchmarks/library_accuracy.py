"""Top-1 on the val fold from a library with default settings, beside that of live prediction.

Run `python -m benchmarks.library_accuracy DATA > benchmarks/results/library_accuracy.json`. Every [M+H]+ and [M-H]-
spectrum is ranked by itself, against the isomers on all of the fold's formula lists.
"""

import gzip
import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import val_queries
from benchmarks.folds import SHORTEST_LIST
from glacier_retrieval import annotate, build_library
from glacier_retrieval.cli.process import tune_process
from glacier_retrieval.featurize.molecules import standardise_texts
from glacier_retrieval.library.recipe import DEFAULT_ADDUCTS
from glacier_retrieval.spectra.query import Query


def top_1(queries: list[Query], truths: pd.Series, **source: Path) -> dict[str, float]:
    """The mean over molecules with ten or more candidates. A tie for first place among k counts 1/k."""
    start = time.process_time()
    hits = annotate([replace(query) for query in queries], top=0, **source)
    seconds = time.process_time() - start
    first = hits[(hits["rank"] == 1) & (hits.n_candidates >= SHORTEST_LIST)]
    right = (first.inchikey.str[:14] == first.feature_id.map(truths)).groupby(first.feature_id).mean()
    by_molecule = right.groupby(truths).mean()
    counts = {"spectra": len(right), "molecules": len(by_molecule), "cpu_seconds": round(seconds)}
    return {"top_1": round(np.mean(by_molecule), 4), "top_1_of_spectra": round(np.mean(right), 4), **counts}


if __name__ == "__main__":
    tune_process()
    data = Path(sys.argv[1])
    queries = [query for query in val_queries(data) if query.adduct.name in DEFAULT_ADDUCTS]
    structures = dict(standardise_texts(sorted({query.smiles for query in queries})))
    truths = pd.Series({query.feature_id: structures[query.smiles].skeleton for query in queries})
    lists = json.loads(gzip.decompress((data / "candidates_formula.json.gz").read_bytes()))
    queries = [replace(query, formula=structures[query.smiles].formula) for query in queries]
    with tempfile.TemporaryDirectory() as scratch:
        listed, library = Path(scratch, "structures.smi"), Path(scratch, "library")
        listed.write_text("\n".join(sorted({text for truth in structures for text in [truth, *lists[truth]]})))
        build_library(listed, library)
        results = {"library": top_1(queries, truths, library=library), "live": top_1(queries, truths, db=listed)}
    print(json.dumps(results, indent=2))
