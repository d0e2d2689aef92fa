"""One Parquet file of a library: a run of structures, ascending in mass, with one row an ion.

An ion's energies share one list of m/z. A peak's intensity under each energy is one byte, its level:
the fourth root of the linear intensity, with the base peak at 255.
"""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from candidates.candidate import Candidate
from candidates.standardise import Structure
from glacier_retrieval.library.recipe import Recipe

MZ_UNIT = 1e-6
TOP_LEVEL = 255
_STRUCTURE = {
    **{"smiles": pa.string(), "inchikey": pa.string(), "formula": pa.string()},
    **{"mass": pa.float64(), "charge": pa.int16(), "heavy_atoms": pa.int16()},
}
_RECORD = {"name": pa.string(), "database_id": pa.string(), "extra": pa.string(), "popularity": pa.float64()}
_ION = {"origin": pa.string(), "adduct": pa.string(), "precursor_mz": pa.float64(), "problem": pa.string()}


class StoredIon(NamedTuple):
    candidate: Candidate
    origin: str  # the structure's input file and row, with a tab between
    adduct: str
    precursor_mz: float
    problem: str  # why it has no peaks
    mz: np.ndarray  # [peaks] uint32 in MZ_UNIT, the strongest first, then zeros
    levels: np.ndarray  # [energies, peaks] uint8


def compact(mz: np.ndarray, roots: np.ndarray, peaks: int) -> tuple[np.ndarray, np.ndarray]:
    """An ion's predictions [energies, any] -> `StoredIon.mz` and `levels`: the peaks that are strongest somewhere."""
    energy, position = np.nonzero(roots)
    masses, column = np.unique(np.rint(mz[energy, position] / MZ_UNIT), return_inverse=True)
    table = np.zeros((len(roots), len(masses)), dtype=np.float32)
    table[energy, column] = roots[energy, position]
    kept = np.argsort(-table.max(0), kind="stable")[:peaks]
    stored_mz, levels = np.zeros(peaks, dtype="<u4"), np.zeros((len(roots), peaks), dtype=np.uint8)
    stored_mz[: len(kept)] = masses[kept]
    levels[:, : len(kept)] = np.rint(TOP_LEVEL * np.sqrt(table[:, kept] / table.max(1, keepdims=True)))
    return stored_mz, levels


def encode_shard(ions: Sequence[StoredIon], recipe: Recipe) -> bytes:
    peaks = {"mz": pa.binary(4 * recipe.peaks), "levels": pa.binary(len(recipe.energies) * recipe.peaks)}
    schema = pa.schema(_STRUCTURE | _RECORD | _ION | peaks)
    table, sink = pa.table(list(zip(*map(_to_row, ions), strict=True)), schema=schema), pa.BufferOutputStream()
    # Peaks shrink by only a quarter, and unpacking them would be most of the time of a search.
    compression = {name: "none" if name in peaks else "zstd" for name in schema.names}
    pq.write_table(table, sink, compression=compression, use_dictionary=["adduct"], write_statistics=["mass"])
    return sink.getvalue().to_pybytes()


def _to_row(ion: StoredIon) -> tuple[object, ...]:
    found = ion.candidate
    structure = (getattr(found.structure, name) for name in _STRUCTURE)
    record = (found.name, found.database_id, json.dumps(found.extra, sort_keys=True), found.popularity)
    return (*structure, *record, *ion[1:5], ion.mz.tobytes(), ion.levels.tobytes())


class Shard:
    """Columns are unpacked when first asked for."""

    def __init__(self, content: bytes) -> None:
        self._file = pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)
        self._columns: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return self._file.metadata.num_rows

    def __getitem__(self, name: str) -> np.ndarray:
        """[ions] any column but the peaks."""
        if name not in self._columns:
            self._columns[name] = self._read([name])[name].to_numpy()
        return self._columns[name]

    @cached_property
    def mz(self) -> np.ndarray:
        """[ions, peaks]"""
        return self._bytes("mz").view("<u4")

    @cached_property
    def levels(self) -> np.ndarray:
        """[ions, energies, peaks]"""
        return self._bytes("levels").reshape(len(self), -1, self.mz.shape[1])

    def candidates(self, rows: np.ndarray) -> list[Candidate]:
        *structure, names, ids, extras, counts = (column.to_pylist() for column in self._records.take(rows).columns)
        return list(map(Candidate, map(Structure, *structure), names, ids, map(json.loads, extras), counts))

    @cached_property
    def _records(self) -> pa.Table:
        return self._read([*_STRUCTURE, *_RECORD])

    def _bytes(self, name: str) -> np.ndarray:
        array = self._read([name])[name].combine_chunks()
        width = array.type.byte_width
        return np.frombuffer(array.buffers()[1], np.uint8, len(array) * width, array.offset * width).reshape(-1, width)

    def _read(self, names: list[str]) -> pa.Table:
        return self._file.read(names, use_threads=False)
