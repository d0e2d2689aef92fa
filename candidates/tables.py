"""Stream the structures of a user's file: SMI, CSV, TSV, SDF or Parquet, plain or compressed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from candidates.delimited import SURPLUS, MissingColumn, file_format, find_column, read_lines, read_table
from candidates.sdf import DRAWING, TITLE, read_sdf
from candidates.standardise import Structure, StructureError, standardise_all
from candidates.store import Store, is_store

__all__ = ["StructureRow", "read_structures", "read_table"]

# Column names, best first.
_SMILES = (
    *("smiles", "canonical_smiles", "isomeric_smiles", "connectivity_smiles", "absolute_smiles", "smiles_string"),
    *("pubchem_smiles", "pubchem_openeye_can_smiles", "structure_smiles", "moldb_smiles", "cxsmiles", "smile", "smi"),
    *("ms_ready_smiles", "qsar_ready_smiles", "smiles_canonical", "smiles_isomeric"),
)
_NAMES = (
    *("name", "compound_name", "chemical_name", "common_name", "generic_name", "preferred_name", "chebi_name"),
    *("title", "cmpdname", "compound", "metabolite_name", "pref_name", "iupac_name", "pubchem_iupac_name"),
)
_IDS = (
    *("database_id", "id", "identifier", "compound_id", "accession", "lm_id", "chebi_id", "hmdb_id", "dtxsid"),
    *("chembl_id", "cid", "compound_cid", "pubchem_cid", "pubchem_compound_cid"),
)
# A CXSMILES extension can be dropped unless it makes the structure a polymer or a Markush structure.
_SMILES_AND_REST = re.compile(r"(\S*)(?:\s+\|(?![^|]*(?:Sg|m|RG|LN):)[^|]*\|)?(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class StructureRow:
    row: int  # the line of a text file, or the record of an SDF or Parquet file, from 1
    smiles: str  # as written; empty if the record has a problem
    name: str = ""
    database_id: str = ""
    extra: dict[str, str] = field(default_factory=dict)
    problem: str = ""  # why the record could not be read


def structures_of(rows: Sequence[StructureRow]) -> list[Structure | StructureError]:
    """Each row's structure, or the best reason there is why it has none."""
    outcomes = zip(rows, standardise_all(row.smiles for row in rows), strict=True)
    return [StructureError(row.problem) if row.problem else outcome for row, outcome in outcomes]


def read_structures(path: str | Path) -> Iterator[StructureRow]:
    """Yield every record, the unreadable ones too, so that each can be reported with its row."""
    kind = file_format(path)
    if is_store(path):
        for number, found in enumerate(Store(path), 1):
            yield StructureRow(number, found.structure.smiles, found.name, found.database_id, found.extra)
    elif kind in (".sdf", ".sd", ".mol"):
        yield from (_from_sdf(number, cells) for number, cells in read_sdf(path))
    else:
        try:
            yield from (_from_cells(*row) for row in read_table(path, ["smiles"], {"smiles": _SMILES}))
        except MissingColumn:
            if kind in (".csv", ".tsv", ".parquet"):
                raise
            yield from _read_smi(path)


def _from_cells(number: int, cells: dict[str, str], problem: str = "") -> StructureRow:
    if cells.pop(SURPLUS, ""):
        problem = "The row has more cells than the header; put quotes around cells that contain the delimiter."
    smiles = _SMILES_AND_REST.sub(r"\1\2", cells.pop("smiles"), count=1)
    name, database_id = (cells.pop(find_column(tuple(cells), names) or SURPLUS, "") for names in (_NAMES, _IDS))
    return StructureRow(number, "" if problem else smiles, name, database_id, cells, problem)


def _from_sdf(number: int, cells: dict[str, str]) -> StructureRow:
    title, drawing = cells.pop(TITLE), cells.pop(DRAWING)
    written = cells.pop(find_column(tuple(cells), _SMILES) or SURPLUS, "")
    cells["smiles"] = drawing or written
    if not find_column(tuple(cells), _NAMES):
        cells["name"] = title
    return _from_cells(number, cells, "" if cells["smiles"] else "The record has no valid structure.")


def _read_smi(path: str | Path) -> Iterator[StructureRow]:
    """Lines of a SMILES, then optionally a name, then optionally a tab and an id."""
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if not line or line.startswith("#") or line.split()[0].lower() in _SMILES:
            continue
        smiles, rest = _SMILES_AND_REST.findall(line)[0]
        name, _, database_id = rest.strip().partition("\t")
        yield StructureRow(number, line if name.startswith("|") else smiles, name.strip(), database_id.strip())
