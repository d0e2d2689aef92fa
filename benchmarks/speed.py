"""Time every command and its Python call, start to finish, each in a fresh process.

Run `python -m benchmarks.speed DATA > benchmarks/results/speed.json` on an idle machine. DATA holds structures.parquet
(a `smiles` column) and spectra.tsv.gz (MassSpecGym's layout). Linux only.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch
from rdkit import Chem

from benchmarks.common import GLACIER, NOT_MEASURED, processor, timed

CORES = sorted(os.sched_getaffinity(0))
FIVE_ENERGIES = "--energy 10 --energy 20 --energy 30 --energy 45 --energy 60"
PYTHON = "import glacier_retrieval as g; "
PREDICT = "g.Predictor.load().predict(open('{}.smi').read().split(), energy=30)"

# A command's arguments or a Python call, and how many molecules or features it is given.
ONE_CORE = {
    "--help": 0,
    "predict 1.smi --energy 30 -o out.msp": 1,
    "predict 100.smi --energy 30 -o out.msp": 100,
    "predict 10000.smi --energy 30 -o out.msp": 10_000,
    "predict 50000.smi --energy 30 -o out.msp": 50_000,
    "predict large.smi --energy 30 -o out.msp": 1000,
    f"predict 10000.smi {FIVE_ENERGIES} -o out.msp": 10_000,
    PREDICT.format(1): 1,
    PREDICT.format(10_000): 10_000,
    "annotate 1.mgf -o out.tsv": 1,
    "annotate 100.mgf -o out.tsv": 100,
    "annotate 10000.mgf -o out.tsv": 10_000,
    "g.annotate('1.mgf')": 1,
    "g.annotate('100.mgf')": 100,
    "db build 100.smi -o 100.parquet": 100,
    "db build 10000.smi -o 10000.parquet": 10_000,
    "candidates --mass 300.1362 --db 10000.parquet": 0,
    "library build 100.smi -o small": 100,
    "g.build_library('100.smi', 'small-too')": 100,
    "library export small -o out.msp": 100,
    "library search small 1.mgf -o out.tsv": 1,
    "pack spectra.tsv.gz -o spectra.pack": 0,
    "train spectra.pack --epochs 1 -o model.safetensors": 0,
}
TWO_CORES = {
    "predict 10000.smi --energy 30 -o out.msp": 10_000,
    "predict 50000.smi --energy 30 -o out.msp": 50_000,
    "library build 10000.smi -o lib": 10_000,
    "annotate 10000.mgf --library lib -o out.tsv": 10_000,
    "library search lib 10000.mgf -o out.tsv": 10_000,
    "g.search_library('lib', '10000.mgf')": 10_000,
    "db build 400000.smi -o 400000.parquet": 400_000,
    "annotate 1000.mgf --db 400000.parquet -o out.tsv": 1000,
}
GPU = {
    "library build 400000.parquet --adduct M+H --energy 20 --energy 40 --energy 60 --device cuda -o gpu": 400_000,
    "train spectra.pack --epochs 1 --device cuda -o 1.safetensors": 0,
    "train spectra.pack --epochs 5 --device cuda -o 5.safetensors": 0,  # four epochs more, without the set-up
}


def write_inputs(data: Path) -> None:
    """Random draws. The large molecules, mostly lipids and glycosides, have 60 to 128 heavy atoms."""
    smiles = pd.read_parquet(data / "structures.parquet").smiles.sample(frac=1, random_state=0)
    long = smiles[smiles.str.len() > 90][:5000]
    large = [text for text in long if 60 <= Chem.MolFromSmiles(text).GetNumAtoms() <= 128]
    for name, texts in (
        {count: smiles[:count] for count in (1, 100, 10_000, 50_000, 400_000)} | {"large": large[:1000]}
    ).items():
        Path(f"{name}.smi").write_text("\n".join(texts))
    Path("spectra.tsv.gz").symlink_to(data / "spectra.tsv.gz")
    spectra = pd.read_table("spectra.tsv.gz")
    for count in (1, 100, 1000, 10_000):
        with Path(f"{count}.mgf").open("w") as file:
            for row in spectra.sample(count, random_state=0).itertuples():
                peaks = "\n".join(map(" ".join, zip(row.mzs.split(","), row.intensities.split(","), strict=True)))
                file.write(f"BEGIN IONS\nPEPMASS={row.precursor_mz}\nCHARGE=1{row.adduct[-1]}\n{peaks}\nEND IONS\n")


def measure(cases: dict[str, int], cores: list[int]) -> dict[str, dict[str, float]]:
    os.sched_setaffinity(0, cores)
    results = {}
    for case, items in cases.items():
        results[case] = timed(PYTHON + case, [], items) if case[:2] == "g." else timed(GLACIER, case.split(), items)
        print(case, results[case], file=sys.stderr)
    return results


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_inputs(data)
        has_gpu = torch.cuda.is_available()
        with patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
            timed(GLACIER, ["annotate", "1.mgf"])  # fills numba's cache
            results = {"one_core": measure(ONE_CORE, CORES[:1]), "two_cores": measure(TWO_CORES, CORES[:2])}
        gpu = {"name": torch.cuda.get_device_name(), **measure(GPU, CORES[:16])} if has_gpu else NOT_MEASURED
    print(json.dumps({"processor": processor(), **results, "gpu": gpu}, indent=2))
