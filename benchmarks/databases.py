"""Speed and memory of building a database, and the time of a look-up as it grows.

    python benchmarks/databases.py build STRUCTURES DATABASE
    python benchmarks/databases.py standardiser STRUCTURES
    python benchmarks/databases.py look_up DATABASE

Each writes benchmarks/results/databases_<part>.json. All run on one core and in this process, so that CPU time and
peak memory cover all the work. Linux only.
"""

import argparse
import json
import os
import platform
import random
import resource
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rdkit import Chem, rdBase

from candidates.build import build_database
from candidates.parallel import batched
from candidates.sources import open_sources
from candidates.standardise import standardise_all
from candidates.store import ROWS_PER_GROUP, write_groups
from candidates.tables import read_structures

PPM = 10
LOOK_UPS = 500
SAMPLE_STEP = 400


def measure_build(structures: Path, database: Path) -> dict[str, object]:
    start = time.process_time()
    tally = build_database([structures], database)
    seconds = time.process_time() - start
    return {
        "read": tally.read,
        "kept": tally.kept,
        "merged": tally.merged,
        "rejected": dict(tally.reasons),
        "cpu_seconds": round(seconds),
        "rows_per_cpu_second": round(tally.read / seconds),
        "peak_memory_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
        "file_mb": round(database.stat().st_size / 1e6),
    }


def plain_rdkit(smiles: list[str]) -> list[tuple[str, str]]:
    """The least that a store of canonical SMILES and InChIKeys needs, with no standardising."""
    return [(Chem.MolToSmiles(mol), Chem.MolToInchiKey(mol)) for mol in map(Chem.MolFromSmiles, smiles) if mol]


def measure_standardiser(structures: Path) -> dict[str, object]:
    """The two take turns, so that the machine's load falls on both alike."""
    sample = [row.smiles for row in islice(read_structures(structures), 0, None, SAMPLE_STEP)]
    seconds: Counter[str] = Counter()
    with rdBase.BlockLogs():
        for batch in batched(sample, 64):
            for work in (standardise_all, plain_rdkit):
                start = time.process_time()
                work(batch)
                seconds[work.__name__] += time.process_time() - start
    return {"rows": len(sample), "rows_per_cpu_second": {name: round(len(sample) / s) for name, s in seconds.items()}}


def resized(table: pa.Table, factor: float) -> Iterator[pa.RecordBatch]:
    """`factor` times the rows over the same masses, and so `factor` times the candidates in each window.

    The other columns cycle through the table. Repeating each row would compress, and so read, unrealistically well.
    """
    [whole] = table.combine_chunks().to_batches()
    count = int(len(whole) * factor)
    for start in range(0, count, ROWS_PER_GROUP):
        rows = np.arange(start, min(start + ROWS_PER_GROUP, count))
        masses = whole["mass"].take((rows / factor).astype(int))
        yield whole.take(rows % len(whole)).set_column(whole.schema.get_field_index("mass"), "mass", masses)


def time_look_ups(databases: Mapping[str, str | Path], masses: list[float], ppm: float) -> dict[str, object]:
    """The databases take turns, so that the machine's load falls on all alike."""
    sources = {name: open_sources([database]) for name, database in databases.items()}
    samples: dict[str, list[tuple[float, int]]] = {name: [] for name in sources}
    for mass in masses:
        for name, source in sources.items():
            start = time.process_time()
            hits = len(source.by_mass(mass * (1 - ppm * 1e-6), mass * (1 + ppm * 1e-6)))
            samples[name].append(((time.process_time() - start) * 1000, hits))
    return {name: summary(*zip(*pairs, strict=True)) for name, pairs in samples.items()}


def summary(milliseconds: tuple[float, ...], hits: tuple[int, ...]) -> dict[str, float]:
    return {
        "median_ms": round(statistics.median(milliseconds), 2),
        "p95_ms": round(statistics.quantiles(milliseconds, n=20)[-1], 2),
        "median_candidates": statistics.median(hits),
    }


def opening_seconds(database: str | Path) -> float:
    start = time.process_time()
    open_sources([database]).by_mass(0, 0)
    return round(time.process_time() - start, 2)


def measure_look_ups(database: Path) -> dict[str, object]:
    table = pq.read_table(database)
    # Masses of the database's own structures: most queries fall where it is most crowded.
    masses = random.Random(0).choices(table["mass"].to_numpy(), k=LOOK_UPS)
    with tempfile.TemporaryDirectory() as folder:
        stores = {"a_tenth": Path(folder, "tenth"), "as_built": database, "ten_times": Path(folder, "tenfold")}
        write_groups(stores["a_tenth"], resized(table, 0.1), (), {})
        write_groups(stores["ten_times"], resized(table, 10), (), {})
        databases = stores | {"starter": "starter"}
        return {
            "structures": len(table),
            "opening_seconds": {name: opening_seconds(path) for name, path in databases.items()},
            f"within_{PPM}_ppm": time_look_ups(databases, masses, PPM),
            # Between two formulas: what finding the place costs, apart from the candidates that are returned.
            "empty_window": time_look_ups(stores, [mass + 1e-8 for mass in masses], 0),
        }


PARTS: dict[str, Callable[..., dict[str, object]]] = {
    "build": measure_build,
    "standardiser": measure_standardiser,
    "look_up": measure_look_ups,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("paths", type=Path, nargs="+")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    versions = {"python": platform.python_version(), "rdkit": rdBase.rdkitVersion}
    text = json.dumps(versions | PARTS[arguments.part](*arguments.paths), indent=2)
    (Path(__file__).parent / "results" / f"databases_{arguments.part}.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
