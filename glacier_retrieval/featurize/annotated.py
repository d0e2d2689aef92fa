"""Spectra of known structures, from MassSpecGym-style tables and from annotated spectrum files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from candidates.delimited import file_format, read_table
from glacier_retrieval.spectra.fields import make_query
from glacier_retrieval.spectra.peaks import NO_PEAKS
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.reading import read_queries

TABLE_FORMATS = (".tsv", ".csv", ".parquet")
REQUIRED_COLUMNS = ("mzs", "intensities", "smiles", "adduct", "precursor_mz")


def read_annotated(path: str | Path) -> Iterator[Query]:
    if file_format(path) not in TABLE_FORMATS:
        return read_queries(path)
    return (table_query(cells, str(path), row) for row, cells in read_table(path, REQUIRED_COLUMNS))


def table_query(cells: dict[str, str], file: str, row: int) -> Query:
    """One row in MassSpecGym's columns, where a bare energy is in eV on any instrument."""
    try:
        columns = [np.array(cells[name].strip("[]").split(","), dtype=float) for name in ("mzs", "intensities")]
        peaks, fault = np.column_stack(columns), ""
    except ValueError:
        peaks, fault = NO_PEAKS, "mzs and intensities are not two lists of numbers of one length"
    fields = {name: cells.get(name, "") for name in ("smiles", "adduct", "fold", "instrument_type")}
    energy = cells.get("collision_energy", "")
    if "," in cells["precursor_mz"] and "." not in cells["precursor_mz"] and energy.count(",") == 1:
        energy = energy.replace(",", ".")  # in a table with decimal commas, 20,25 is not two steps
    fields |= {"precursor": cells["precursor_mz"], "energy": f"{energy} eV" if energy[-1:].isdigit() else energy}
    query = make_query(fields, peaks, file, row, row, f"row {row}", fault)
    query.feature_id = cells.get("identifier") or f"row {row}"
    if cells.get("stepped", "").lower() == "true" and len(query.condition.energies) == 1:
        query.condition = replace(query.condition, energies=query.condition.energies * 2)  # the mean of unknown steps
    return query
