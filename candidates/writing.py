"""Write a result table as TSV, CSV or Parquet."""

import csv
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from candidates.atomic import atomic_path
from candidates.errors import InputError
from candidates.parallel import batched

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".html", ".sdf", ".zip", ".gz", ".bz2", ".xz", ".zst")
_FORMULA_START = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"[+-]\d*\.?\d*")  # a signed number, or a lone sign
_ROWS_PER_GROUP = 20_000


def write_table(path: str | Path, columns: Mapping[str, type], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a file that appears only when complete. Column types are str, int, float or bool.

    The extensions .csv and .parquet choose those formats; the default is tab-separated.
    """
    suffix = table_format(path)
    with atomic_path(path) as scratch:
        if suffix == ".parquet":
            _write_parquet(scratch, columns, rows)
        else:
            with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
                write_delimited(file, columns, rows, "," if suffix == ".csv" else "\t")


def table_format(path: str | Path) -> str:
    """The extension, unless it promises a format that is not written."""
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot write a table as {suffix}; name the output .tsv, .csv or .parquet.")
    return suffix


def further_columns(fixed: Collection[str], further: Iterable[str]) -> dict[str, str]:
    """The name in a table of each of a database's own columns, clear of the fixed ones."""
    names: dict[str, str] = {}
    for column in further:
        name = column
        while name in fixed or name in names.values():
            name = f"db_{name}"
        names[column] = name
    return names


def write_delimited(
    file: IO[str], columns: Mapping[str, type], rows: Iterable[Sequence[Any]], delimiter: str = "\t"
) -> None:
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(c) if isinstance(c, str) else c for c in _typed(row, columns)] for row in rows)


def _write_parquet(path: Path, columns: Mapping[str, type], rows: Iterable[Sequence[Any]]) -> None:
    schema = pa.schema([(name, _ARROW_TYPES[kind]) for name, kind in columns.items()])
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in batched((_typed(row, columns) for row in rows), _ROWS_PER_GROUP):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))


def _typed(row: Sequence[Any], columns: Mapping[str, type]) -> list[Any]:
    """Plain Python values, with None for NaN, which is the only value that differs from itself."""
    cells = zip(row, columns.values(), strict=True)
    return [None if cell is None or cell != cell else kind(cell) for cell, kind in cells]


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = cell.replace("\r\n", "\n").replace("\r", "\n")  # the csv module leaves a bare return unquoted
    return f"'{cell}" if _FORMULA_START.match(cell) and not _HARMLESS.fullmatch(cell) else cell
