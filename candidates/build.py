"""Build a database from any number of rows in bounded memory: standardise, sort on disk, merge, store."""

import heapq
import pickle
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa

from candidates.atomic import atomic_path, check_output
from candidates.errors import InputError
from candidates.merging import Entry, Tally, merge, standardise_rows
from candidates.parallel import batched
from candidates.progress import Progress, no_progress
from candidates.store import Store, write_store
from candidates.tables import StructureRow, read_structures

RUN_BYTES = 200_000_000  # entries held in memory before they are sorted and set aside
_ENTRY_BYTES = 700  # what an entry takes beside its other columns
_BLOCK = 256  # entries of each run in memory during the merge

Inputs = Mapping[str, Iterable[StructureRow]]  # rows by the name of their file


def build_database(paths: Sequence[str | Path], output: str | Path, progress: Progress = no_progress) -> Tally:
    """Build a database from structure files. `output` appears only once it is complete."""
    check_output(output, paths)
    for path in paths:
        Path(path).stat()  # a misspelt last file should not wait for the others
    return build_from_rows({str(path): read_structures(path) for path in paths}, output, {}, progress)


def build_from_rows(inputs: Inputs, output: str | Path, about: Mapping[str, str], progress: Progress) -> Tally:
    with atomic_path(output) as scratch:
        # The system's temporary folder may be in memory, and is rarely large enough for all of PubChem.
        return _build(inputs, scratch, scratch.parent, about, progress)


def build_in_memory(path: str | Path, progress: Progress) -> tuple[Store, Tally]:
    sink = pa.BufferOutputStream()
    tally = _build({str(path): read_structures(path)}, sink, None, {}, progress)
    return Store(pa.BufferReader(sink.getvalue())), tally


def _build(
    inputs: Inputs, sink: Path | pa.NativeFile, workspace: Path | None, about: Mapping[str, str], progress: Progress
) -> Tally:
    tally = Tally()
    with tempfile.TemporaryFile(dir=workspace) as spill:  # has no name, so even a kill leaves nothing of it
        runs = [_set_aside(run, spill) for run in _sorted_runs(_entries(inputs, tally, progress))]
        entries = _reporting(heapq.merge(*runs), tally.read - tally.rejected, progress)
        tally.kept = write_store(sink, merge(entries), tally.columns, about)
    return tally


def _entries(inputs: Inputs, tally: Tally, progress: Progress) -> Iterator[Entry]:
    for file, rows in inputs.items():
        read, rejected = tally.read, tally.rejected
        for entries in standardise_rows(file, rows, tally):
            progress("Standardising structures", tally.read, None)
            yield from entries
        if tally.read - read == tally.rejected - rejected:
            raise InputError(f"{file} gave no structures: {_cause(tally, file, tally.read - read)}")


def _cause(tally: Tally, file: str, rows: int) -> str:
    if not rows:
        return "it has no rows of data."
    first = next((rejection for rejection in tally.rejections if rejection.file == file), None)
    example = f" Row {first.row}, '{first.smiles[:40]}': {first.reason}" if first else ""
    return f"every row was rejected ({rows:,} in all).{example}"


def _sorted_runs(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    run, size = [], 0
    for entry in entries:
        run.append(entry)
        size += _ENTRY_BYTES + len(entry.extra)
        if size >= RUN_BYTES:
            yield sorted(run)
            run, size = [], 0
    yield sorted(run)


def _set_aside(run: list[Entry], spill: IO[bytes]) -> Iterator[Entry]:
    """Write a run now, and return an iterator that reads it back. All runs share a file, as handles are few."""
    blocks = [(spill.tell(), spill.write(zlib.compress(pickle.dumps(block), 1))) for block in batched(run, _BLOCK)]

    def read_back() -> Iterator[Entry]:
        for offset, size in blocks:
            spill.seek(offset)
            yield from pickle.loads(zlib.decompress(spill.read(size)))

    return read_back()


def _reporting(entries: Iterable[Entry], total: int, progress: Progress) -> Iterator[Entry]:
    done = 0
    for batch in batched(entries, 10_000):
        yield from batch
        done += len(batch)
        progress("Merging and storing", done, total)
