"""What the library benchmarks share."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.energies import parse_instrument
from glacier_retrieval.spectra.query import Query


def processor() -> str:
    return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]


def val_queries(table: str) -> list[Query]:
    """The val fold of a table in MassSpecGym's columns, each spectrum a feature of its own."""
    queries = []
    for record, row in enumerate(pd.read_csv(table, sep="\t").query("fold == 'val'").itertuples(), 1):
        adduct, peaks = parse_adduct(row.adduct), (np.array(t.split(","), float) for t in (row.mzs, row.intensities))
        energies = () if pd.isna(row.collision_energy) else (row.collision_energy,) * (2 if row.stepped else 1)
        query = Query("val", str(record), record, row.precursor_mz, *peaks, adduct=adduct, polarity=adduct.charge)
        query.formula, query.smiles = row.formula, row.smiles
        query.condition = Condition(energies, parse_instrument(str(row.instrument_type)))
        queries.append(query)
    return queries
