"""Peak memory of `glacier benchmark massspecgym`, scaled to MassSpecGym's size, on generated files.

Run `python -m benchmarks.retrieval_memory > benchmarks/results/retrieval_memory.json` on one core.
"""

import json
import re
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.common import GLACIER, timed
from candidates.standardise import Structure
from candidates.starter import Starter
from glacier_retrieval.evaluation.run import MAX_SPECTRA

ROWS, LISTS, TEST_SPECTRA, TEST_MOLECULES, LENGTH, PEAKS = 231_104, 32_000, 17_556, 3_170, 256, 60
HEADER = "identifier\tmzs\tintensities\tsmiles\tprecursor_mz\tadduct\tinstrument_type\tcollision_energy\tfold\n"


def write_table(path: Path, truths: list[Structure], tested: int, rows: int) -> None:
    random = np.random.default_rng(0)
    mzs, heights = (",".join(map(str, np.sort(random.uniform(*span, PEAKS)).round(6))) for span in ((40, 150), (0, 1)))
    with path.open("w") as file:
        file.write(HEADER)
        for row in range(rows):
            truth, fold = truths[row % len(truths)], "test" if row < tested else "train"
            conditions = f"{truth.mass + 1.00728:.4f}\t[M+H]+\tOrbitrap\t{10 + 10 * (row // len(truths) % 6)}"
            file.write(f"{row}\t{mzs}\t{heights}\t{truth.smiles}\t{conditions}\t{fold}\n")


def write_lists(path: Path, lists: list[list[Structure]], unused: int) -> None:
    """Unused lists are read but not ranked. Their SMILES have 60 characters."""
    filler = json.dumps(["C" * 60] * LENGTH)
    used = (f"{json.dumps(members[0].smiles)}: {json.dumps([s.smiles for s in members])}" for members in lists)
    with path.open("w") as file:
        for number, item in enumerate(chain(used, (f'"unused {n}": {filler}' for n in range(unused)))):
            file.write((", " if number else "{") + item)
        file.write("}")


def measure(lists: list[list[Structure]], full_files: bool = False) -> dict[str, float]:
    queries = round(len(lists) * TEST_SPECTRA / TEST_MOLECULES)
    with tempfile.TemporaryDirectory() as folder:
        table, candidates, result = (Path(folder, name) for name in ("spectra.tsv", "lists.json", "result.json"))
        write_table(table, [members[0] for members in lists], queries, ROWS if full_files else queries)
        write_lists(candidates, lists, LISTS if full_files else 0)
        options = ["--subset", "all", "--device", "cpu", "--spectra", table, "--candidates", candidates, "-o", result]
        figures = timed(GLACIER, ["benchmark", "massspecgym", "--challenge", "mass", *options])
        summary = json.loads(result.read_text())
    return {
        "queries": summary["queries"],
        "unpredicted_queries": summary["counts"]["unpredicted"],
        "candidates_each": len(lists[0]),
    } | figures


def main() -> None:
    found = [candidate.structure for candidate in Starter().by_mass(150, 300)]
    pool = [found[i] for i in np.random.default_rng(0).permutation(len(found))]
    pool = [structure for structure in pool if re.fullmatch(r"C\d+H\d+([NOSPF]\d*|Cl\d*|Br\d*)*", structure.formula)]
    # One decoy is in every list, so that a run is a single block: the worst case.
    linked = [[*pool[start : start + LENGTH - 1], pool[-1]] for start in range(0, 64 * (LENGTH - 1), LENGTH - 1)]
    blocks = [measure(linked[:molecules]) for molecules in (16, 64)]
    every_query = measure([pool[2 * n : 2 * n + 2] for n in range(TEST_MOLECULES)], full_files=True)
    slope, _ = np.polyfit([run["queries"] for run in blocks], [run["peak_megabytes"] for run in blocks], 1)
    largest_block = round(max(slope, 0) * MAX_SPECTRA)
    result = {
        "one_block": blocks,
        "full_files_and_every_query": every_query,
        "megabytes_added_by_the_largest_block": largest_block,
        "megabytes_at_full_size": every_query["peak_megabytes"] + largest_block,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
