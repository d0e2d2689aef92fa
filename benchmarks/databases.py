"""Speed and memory of building a database, and the time of a look-up as it grows.

    python benchmarks/databases.py STRUCTURES [-o benchmarks/results/databases.json]

The build runs on one core, in this process, so that CPU time and peak memory cover all of it. Linux only.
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
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import rdkit

from candidates.build import build_database
from candidates.candidate import Candidate, Source
from candidates.starter import Starter
from candidates.store import Store, write_store

PPM = 10
LOOK_UPS = 500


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


def measure_look_ups(source: Source, masses: list[float]) -> dict[str, float]:
    times, hits = [], []
    for mass in masses:
        start = time.process_time()
        hits.append(len(source.by_mass(mass * (1 - PPM * 1e-6), mass * (1 + PPM * 1e-6))))
        times.append((time.process_time() - start) * 1000)
    return {
        "median_ms": round(statistics.median(times), 2),
        "p95_ms": round(statistics.quantiles(times, n=20)[-1], 2),
        "median_candidates": statistics.median(hits),
    }


def denser(store: Store) -> Iterator[Candidate]:
    """Ten times the rows over the same masses, so that each window holds ten times the candidates."""
    for _, isomers in groupby(store, lambda found: found.structure.mass):
        yield from list(isomers) * 10


def measure_growth(store: Store, masses: list[float], folder: Path) -> dict[str, object]:
    results: dict[str, object] = {"as_built": measure_look_ups(store, masses)}
    for name, rows in (("a_tenth", islice(store, 0, None, 10)), ("ten_times", denser(store))):
        write_store(folder / name, rows, (), {})
        results[name] = measure_look_ups(Store(folder / name), masses)
    return results


def measure_starter(masses: list[float]) -> dict[str, float]:
    start = time.process_time()
    records = len(Starter())
    opening = time.process_time() - start
    return {"records": records, "opening_seconds": round(opening, 2), **measure_look_ups(Starter(), masses)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("structures", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parent / "results" / "databases.json")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    results: dict[str, object] = {"python": platform.python_version(), "rdkit": rdkit.__version__}
    with tempfile.TemporaryDirectory() as name:
        database = Path(name) / "database.parquet"
        results["build"] = measure_build(arguments.structures, database)
        print(results, flush=True)
        store = Store(database)
        # Masses of the database's own structures: most queries fall where it is most crowded.
        masses = random.Random(0).choices([found.structure.mass for found in store], k=LOOK_UPS)
        results["look_up"] = measure_growth(store, masses, Path(name))
    results["starter"] = measure_starter(masses)
    arguments.output.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
