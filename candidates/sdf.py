"""Stream the records of an SD file as table rows."""

import re
from collections.abc import Iterator
from pathlib import Path

from rdkit import Chem, rdBase

from candidates.delimited import Rows, column_name, read_lines
from candidates.parallel import batched, parallel_map

_FIELD = re.compile(r"^>[^<\n]*<([^>\n]+)>.*\n((?:(?!>.*<).*\S.*\n)*)", re.MULTILINE)
_COUNTS_LINE = re.compile(r"^[ \d]{6,}(?:V[23]000)?[ \t]*$", re.MULTILINE)
# Not names that `column_name` can give, so no field is mistaken for them.
TITLE, DRAWING = "<title>", "<drawing>"


def read_sdf(path: str | Path) -> Rows:
    """Yield each record's number and fields, with its title and the SMILES of its drawing, empty if unreadable."""
    batches = parallel_map(_parse_batch, batched(_records(path), 500))
    return enumerate((cells for batch in batches for cells in batch), 1)


def _records(path: str | Path) -> Iterator[str]:
    lines: list[str] = []
    for line in read_lines(path):
        if line.startswith("$$$$"):
            yield "".join(lines)
            lines = []
        else:
            lines.append(line)
    if (last := "".join(lines)).strip():
        yield last + "\n"


def _parse_batch(records: list[str]) -> list[dict[str, str]]:
    with rdBase.BlockLogs():
        return [_parse(record) for record in records]


def _parse(record: str) -> dict[str, str]:
    cells = {column_name(tag) or "field": value.strip() for tag, value in _FIELD.findall(record)}
    # Editors add and drop blank lines above the header, so the drawing is found by its counts line.
    starts = [match.start() for match in _COUNTS_LINE.finditer(record) if len(match[0]) > 30]
    if not starts:
        return cells | {TITLE: "", DRAWING: ""}
    title = ["", "", "", *record[: starts[0]].splitlines()][-3]
    mol = Chem.MolFromMolBlock("\n\n\n" + record[starts[0] :], removeHs=False, strictParsing=False)
    return cells | {TITLE: title.strip(), DRAWING: "" if mol is None else Chem.MolToSmiles(mol, canonical=False)}
