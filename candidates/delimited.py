"""Stream the rows of a CSV, TSV or Parquet table, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import pyarrow.parquet as pq
from xopen import xopen

from candidates.errors import InputError
from candidates.text import open_text

SURPLUS = ""  # the key of any cells beyond the header's last column
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_CONTAINERS = (".zip", ".xlsx", ".xls", ".ods")
_DELIMITERS = "\t,;|"
_HEADER_WITHIN = 100  # lines
_LONGEST_RECORD = 200  # lines

Rows = Iterator[tuple[int, dict[str, str]]]
Aliases = Mapping[str, Sequence[str]]


class MissingColumn(InputError):
    """No row near the top of the table names all the required columns."""


def read_table(path: str | Path, required: Sequence[str], aliases: Aliases | None = None) -> Rows:
    """Yield each row's line number and its cells as text, by lower_snake_case header.

    The header is the first row that has the required columns, under their own names or their `aliases`.
    """
    read = _read_parquet if file_format(path) == ".parquet" else _read_text
    return read(path, {name: [name, *(aliases or {}).get(name, ())] for name in required})


def file_format(path: str | Path) -> str:
    """The lower-case extension, looking past that of a compression."""
    name = Path(Path(path).name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _COMPRESSIONS else name.suffix
    if suffix in _CONTAINERS:
        remedy = "unpack it" if suffix == ".zip" else "save the sheet as CSV"
        raise InputError(f"{path} is a {suffix} file, which cannot be read; {remedy} first.")
    return suffix


def read_lines(path: str | Path) -> Iterator[str]:
    with reading(path), open_text(path) as file:
        yield from file


def column_name(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


@lru_cache(maxsize=1024)
def find_column(names: tuple[str, ...], spellings: tuple[str, ...]) -> str | None:
    """The column that has the earliest of these spellings, wherever its words are parted."""
    squeezed = {name.replace("_", ""): name for name in reversed(names)}
    return next(filter(None, (squeezed.get(spelling.replace("_", "")) for spelling in spellings)), None)


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn a failure to decompress or decode `path` into a sentence for the user."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # every decompressor has an error class of its own
        raise InputError(f"{path} is damaged or cut short ({str(error).strip().rstrip('.')}).") from error


def _column_names(header: Sequence[str], required: Aliases) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = column_name(cell) or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    renamed = {find_column(tuple(names), tuple(required[name])): name for name in required if name not in names}
    return [renamed.get(name, name) for name in names]


def _best_header(path: str | Path, headers: Sequence[Sequence[str]], required: Aliases) -> tuple[int, list[str]]:
    """The position and column names of the first of the headers that has every required column."""
    nearest: list[str] = []
    for position, header in enumerate(headers):
        names = _column_names(header, required)
        if required.keys() <= set(names):
            return position, names
        nearest = max(nearest, names, key=lambda names: (len(required.keys() & names), len(names)))
    missing = " or ".join(f"'{name}'" for name in required if name not in nearest)
    found = f"its columns seem to be {', '.join(nearest)[:200]}" if nearest else "it is empty"
    raise MissingColumn(f"{path} has no column {missing}; {found}.")


def _read_parquet(path: str | Path, required: Aliases) -> Rows:
    with reading(path), xopen(path, "rb", threads=0) as file:
        compressed = Path(path).suffix.lower() in _COMPRESSIONS
        table = pq.ParquetFile(io.BytesIO(file.read()) if compressed else file, buffer_size=1 << 20, pre_buffer=False)
        _, names = _best_header(path, [table.schema_arrow.names], required)
        batches = table.iter_batches(4096, use_threads=False)
        rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
        for number, row in enumerate(rows, 1):
            yield number, dict(zip(names, map(_cell_text, row), strict=True))


def _cell_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float):  # pandas turns a column of whole numbers into floats if one is missing
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value).strip()


def _read_text(path: str | Path, required: Aliases) -> Rows:
    csv.field_size_limit(2**31 - 1)
    lines = read_lines(path)
    head = list(islice(lines, _HEADER_WITHIN))
    # A table of one column does not show its delimiter; then the extension decides.
    delimiters = sorted(_DELIMITERS, key=lambda delimiter: delimiter != "," or file_format(path) != ".csv")
    readings = [(line, cells, delimiter) for delimiter in delimiters for line, cells in _records(head, delimiter)]
    readings.sort(key=lambda reading: (reading[0], -len(reading[1])))
    position, names = _best_header(path, [_trimmed(cells) for _, cells, _ in readings], required)
    header_line, header, delimiter = readings[position]
    blank_row = {name: "" for name, title in zip(names, header, strict=False) if title}  # a margin is no column
    for line, cells in _records(chain(head, lines), delimiter):
        if line > header_line and cells != header:
            row = blank_row | {name: cell for name, cell in zip(names, cells, strict=False) if cell}
            if any(surplus := cells[len(names) :]):
                row[SURPLUS] = delimiter.join(surplus)
            yield line, row


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(number for number, cell in enumerate(cells, 1) if cell)]


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with its first line. A stray quote spoils no line but its own."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    while first := ahead.popleft() if ahead else next(numbered, None):
        number, line = first
        cells = line.split(delimiter)
        if '"' in line:
            ahead.extend(islice(numbered, _LONGEST_RECORD - len(ahead)))
            cells = _quoted_record(line, ahead, delimiter) or cells
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _quoted_record(line: str, ahead: deque[tuple[int, str]], delimiter: str) -> list[str] | None:
    """Parse a record that may run on into the lines ahead, and take those that it uses."""
    lines = chain([line], (text for _, text in ahead))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    for _ in range(reader.line_num - 1):
        ahead.popleft()
    return cells
