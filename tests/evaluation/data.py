"""Small data sets in the layouts of MassSpecGym, NIST'20 and CASMI. Their spectra are the model's own predictions."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from rdkit import Chem

from candidates.standardise import standardise
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.prediction.engine import Engine

GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text())
ISOMERS = [
    ["CC(=O)Nc1ccc(O)cc1", "COC(=O)c1ccccc1N", "NC(C(=O)O)c1ccccc1", "CCOC(=O)c1cccnc1", "COc1ccc(C(N)=O)cc1"],
    ["N[C@@H](Cc1ccccc1)C(=O)O", "CCOC(=O)c1ccc(N)cc1", "CN(C)c1ccc(C(=O)O)cc1", "CCOc1ccccc1C(N)=O"],
    ["CC(C)C[C@H](N)C(=O)O", "NCCCCCC(=O)O", "CCOC(=O)CN(C)C"],
]
COLUMNS = "identifier mzs intensities smiles precursor_mz adduct instrument_type collision_energy fold".split()  # noqa: SIM905


@cache
def engine():
    return Engine.load(device="cpu")


@cache
def spectrum(smiles, adduct="[M+H]+", energy=30):
    """The precursor m/z, and [peaks, 2]."""
    [ions] = engine().prepare([(standardise(smiles), [parse_adduct(adduct)])])
    [peaks] = engine().map(lambda batch: batch.spectra([0], [Condition((float(energy),), "orbitrap")]), ions)
    mz, roots = (values[0].double().numpy() for values in peaks)
    return round(ions[0].ion.mz, 4), np.column_stack([mz, 999 * (roots / roots.max()) ** 2])[roots > roots.max() / 100]


def row(identifier, smiles, adduct="[M+H]+", energy=30, fold="test"):
    precursor_mz, peaks = spectrum(smiles, adduct, energy)
    lists = [",".join(map(str, column)) for column in peaks.T]
    cells = [identifier, *lists, smiles, precursor_mz, adduct, "Orbitrap", energy, fold]
    return dict(zip(COLUMNS, cells, strict=True)) | {"simulation_challenge": adduct == "[M+H]+"}


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, cells)) + "\n" for cells in [rows[0], *(r.values() for r in rows)]))
    return path


def massspecgym_rows():
    first, second, third = (isomers[0] for isomers in ISOMERS)
    return [
        *(row(f"A{energy}", first, energy=energy) for energy in (20, 30, 50)),
        row("B", second),
        row("C", third),
        row("sodium", first, "[M+Na]+"),
        row("seen", second, fold="train"),
        row("held", third, fold="val"),
    ]


def massspecgym_lists():
    return {isomers[0]: list(isomers) for isomers in ISOMERS}


def nist_record(number, smiles, adduct="[M+H]+", energy=30, peaks_of=None, **changes):
    """As Lib2NIST writes it: the drawing has no closing line, and peaks carry quoted notes."""
    precursor_mz, peaks = spectrum(*peaks_of or (smiles, adduct, energy))
    fields = {
        "NAME": f"Compound {number}",
        "SYNONYMS": "µ-compound\nanother name",
        "SPECTRUM TYPE": "MS2",
        "PRECURSOR TYPE": adduct,
        "PRECURSOR M/Z": precursor_mz,
        "INSTRUMENT TYPE": "HCD",
        "COLLISION ENERGY": f"NCE=65% {energy}eV",
        "EXACT MASS": standardise(smiles).mass,
        "NISTNO": number,
        "NUM PEAKS": len(peaks),
        "MASS SPECTRAL PEAKS": "\n".join(f'{mz:.6f} {height:.2f} "C6H7O=p-CO/1.2ppm 12/12"' for mz, height in peaks),
    } | {name.upper().replace("_", " "): value for name, value in changes.items()}
    drawing = Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)).removesuffix("M  END\n")
    return drawing + "".join(f">  <{name}>\n{value}\n\n" for name, value in fields.items() if value != "") + "$$$$\n"


def write_export(path, records):
    path.write_bytes("".join(records).replace("\n", "\r\n").encode("cp1252"))
    return path


def nist_records():
    """Twelve molecules as [M+H]+ and [M-H]-, at two energies: NISTNO is 100 x molecule + 10 x adduct + energy."""
    return [
        nist_record(100 * molecule + 10 * ion + step, smiles, adduct, energy)
        for molecule, smiles in enumerate((smiles for isomers in ISOMERS for smiles in isomers), 1)
        for ion, adduct in enumerate(["[M+H]+", "[M-H]-"])
        for step, energy in enumerate([20, 40])
    ]
