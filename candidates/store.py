"""A built database: one Parquet file, sorted by mass, in row groups so small that a look-up reads one or two."""

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from candidates.candidate import Candidate, Source
from candidates.errors import InputError
from candidates.parallel import batched
from candidates.standardise import Structure

FORMAT_VERSION = 1
ROWS_PER_GROUP = 4096
_KEY = b"glacier.database"
_SCHEMA = pa.schema(
    [
        ("smiles", pa.string()),
        ("inchikey", pa.string()),
        ("formula", pa.string()),
        ("mass", pa.float64()),
        ("charge", pa.int16()),
        ("heavy_atoms", pa.int16()),
        ("name", pa.string()),
        ("database_id", pa.string()),
        ("extra", pa.string()),  # a JSON object, or null
        ("popularity", pa.float64()),
    ]
)


def write_store(
    sink: Path | pa.NativeFile, candidates: Iterable[Candidate], columns: Iterable[str], about: Mapping[str, str]
) -> int:
    """Write candidates that are sorted by mass, and return their number. `about` holds version and licence."""
    groups = (zip(*map(_to_row, group), strict=True) for group in batched(candidates, ROWS_PER_GROUP))
    return write_groups(sink, (pa.record_batch(list(group), schema=_SCHEMA) for group in groups), columns, about)


def write_groups(
    sink: Path | pa.NativeFile, groups: Iterable[pa.RecordBatch], columns: Iterable[str], about: Mapping[str, str]
) -> int:
    digest = hashlib.sha256()
    bounds, count = [], 0
    options = {"compression": "zstd", "use_dictionary": ["formula", "mass"], "write_statistics": ["mass"]}
    with pq.ParquetWriter(sink, _SCHEMA, write_page_checksum=True, **options) as writer:
        for group in groups:
            writer.write_batch(group)
            digest.update(group.serialize())
            bounds.append((group["mass"][0].as_py(), group["mass"][-1].as_py()))
            count += len(group)
        # Written last: a file without this record is never taken for a database.
        header = {"version": FORMAT_VERSION, "columns": list(columns), "about": dict(about), "bounds": bounds}
        writer.add_key_value_metadata({_KEY: json.dumps(header | {"fingerprint": digest.hexdigest()})})
    return count


def _to_row(found: Candidate) -> tuple[Any, ...]:
    s = found.structure
    structure = (s.smiles, s.inchikey, s.formula, s.mass, s.charge, s.heavy_atoms)
    extra = json.dumps(found.extra, ensure_ascii=False, sort_keys=True) if found.extra else None
    return (*structure, found.name, found.database_id, extra, found.popularity)


def _to_candidates(table: pa.Table) -> list[Candidate]:
    columns = [table[name].to_pylist() for name in _SCHEMA.names]
    names, ids, extras, popularities = columns[6:]
    parsed = json.loads("[" + ",".join(extra or "{}" for extra in extras) + "]")  # one call is far faster than many
    return list(map(Candidate, map(Structure, *columns[:6]), names, ids, parsed, popularities))


def is_store(path: str | Path) -> bool:
    try:
        return Path(path).is_file() and _KEY in (pq.read_metadata(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False


class Store(Source):
    def __init__(self, file: str | Path | pa.NativeFile) -> None:
        self._damaged = f"{file} is damaged or not a database; build or fetch it again."
        try:
            self._file = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            header = json.loads((self._file.metadata.metadata or {})[_KEY])
            version = header["version"]
        except (pa.ArrowException, OSError, KeyError, ValueError):
            raise InputError(self._damaged) from None
        if version > FORMAT_VERSION:
            raise InputError(f"{file} was built by a later release (format {version}); upgrade glacier-retrieval.")
        self.columns = tuple(header["columns"])
        self.fingerprint = header["fingerprint"]
        self.about: dict[str, str] = header["about"]
        self._lowest = [low for low, _ in header["bounds"]]
        self._highest = [high for _, high in header["bounds"]]

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    def __iter__(self) -> Iterator[Candidate]:
        for group in range(len(self._lowest)):
            yield from _to_candidates(self._read(group))

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        found = []
        for group in range(bisect_left(self._highest, low), bisect_right(self._lowest, high)):
            table = self._read(group)
            masses, charges = table["mass"].to_numpy(), table["charge"].to_numpy()
            found += _to_candidates(
                table.take(np.flatnonzero((masses >= low) & (masses <= high) & (charges == charge)))
            )
        return found

    def _read(self, group: int) -> pa.Table:
        try:
            return self._file.read_row_group(group, use_threads=False)
        except (pa.ArrowException, OSError):
            raise InputError(self._damaged) from None
