"""The list of rows that could not be read, and of ions that could not be predicted."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from candidates.merging import Tally
from candidates.writing import write_table
from glacier_retrieval.library.manifest import Manifest
from glacier_retrieval.library.shards import Shard

REJECTED = "rejected.tsv"
_UNREADABLE = "unreadable.parquet"
_COLUMNS: dict[str, type] = {"file": str, "row": int, "name": str, "smiles": str, "adduct": str, "reason": str}


def write_unreadable(work: Path, tally: Tally) -> None:
    rows = ((Path(r.file).name, r.row, r.name, r.smiles, "", r.reason) for r in tally.rejections)
    unlisted = tally.rejected - len(tally.rejections)
    rest = [("", None, "", "", "", f"{unlisted:,} more rows could not be read.")] * (unlisted > 0)
    write_table(work / _UNREADABLE, _COLUMNS, chain(rows, rest))


def write_rejections(folder: Path, work: Path, manifest: Manifest) -> None:
    unreadable = pq.read_table(work / _UNREADABLE).to_pylist() if manifest.unreadable else []
    write_table(folder / REJECTED, _COLUMNS, chain((list(r.values()) for r in unreadable), _failed(folder, manifest)))


def _failed(folder: Path, manifest: Manifest) -> Iterator[tuple[object, ...]]:
    for facts in sorted(manifest.shards.values()):
        if facts.failures:
            shard = Shard(facts.read(folder))
            for row in np.flatnonzero(shard["problem"] != ""):
                cells = (shard[column][row] for column in ("name", "smiles", "adduct", "problem"))
                yield (*shard["origin"][row].rsplit("\t", 1), *cells)
