"""Time `predict` and `annotate` start to finish, as commands and from Python, on one core.

Run `python benchmarks/speed.py DATA > benchmarks/results/speed.json`. DATA holds structures.parquet (a `smiles`
column) and spectra.tsv.gz (MassSpecGym's layout). Each case is a fresh process; the first run only warms the caches.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GLACIER = [sys.executable, "-m", "glacier_retrieval"]
DEMO = Path(__file__).parents[1] / "examples" / "demo.mgf"
FIVE_ENERGIES = [f"--energy={energy}" for energy in (10, 20, 30, 45, 60)]
PREDICT = "import sys, glacier_retrieval as g; g.Predictor.load().predict(open(sys.argv[1]).read().split(), energy=30)"
ANNOTATE = "import sys, glacier_retrieval as g; g.annotate(sys.argv[1])"


def timed(command: list[object], items: int = 0) -> dict[str, float]:
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    seconds = usage.ru_utime + usage.ru_stime
    rate = {"per_cpu_second": round(items / seconds, 1)} if items else {}
    return {"cpu_seconds": round(seconds, 2), **rate, "peak_megabytes": usage.ru_maxrss // 1024}


def write_inputs(data: Path, folder: Path) -> None:
    import pandas as pd
    from rdkit import Chem

    smiles = pd.read_parquet(data / "structures.parquet").smiles.sample(frac=1, random_state=0)
    large = [
        text for text in smiles[smiles.str.len() > 90][:5000] if 60 <= Chem.MolFromSmiles(text).GetNumAtoms() <= 100
    ]
    for name, texts in {"1": smiles[:1], "100": smiles[:100], "10000": smiles[:10_000], "large": large[:1000]}.items():
        (folder / f"{name}.smi").write_text("\n".join(texts))
    spectra = pd.read_table(data / "spectra.tsv.gz")
    for count in (1, 100, 10_000):
        with (folder / f"{count}.mgf").open("w") as file:
            for row in spectra.sample(count, random_state=0).itertuples():
                peaks = "\n".join(map(" ".join, zip(row.mzs.split(","), row.intensities.split(","), strict=True)))
                file.write(f"BEGIN IONS\nPEPMASS={row.precursor_mz}\nCHARGE=1{row.adduct[-1]}\n{peaks}\nEND IONS\n")


def measure(folder: Path) -> dict[str, object]:
    def predict(name: str, *options: str) -> dict[str, float]:
        count = len((folder / f"{name}.smi").read_text().split())
        return timed([*GLACIER, "predict", folder / f"{name}.smi", *options, "-o", folder / "out.msp"], count)

    timed([*GLACIER, "annotate", DEMO])
    return {
        "glacier --help": timed([*GLACIER, "--help"]),
        **{f"predict {name}": predict(name, "--energy=30") for name in ("1", "100", "10000", "large")},
        "predict 10000, five energies": predict("10000", *FIVE_ENERGIES),
        "Predictor.predict 10000": timed([sys.executable, "-c", PREDICT, folder / "10000.smi"], 10_000),
        **{
            f"annotate {count}": timed([*GLACIER, "annotate", folder / f"{count}.mgf", "-o", folder / "o.tsv"], count)
            for count in (1, 100, 10_000)
        },
        "annotate() 100": timed([sys.executable, "-c", ANNOTATE, folder / "100.mgf"], 100),
    }


if __name__ == "__main__":
    if len(sys.argv) == 3:  # in a process of its own, as children inherit their parent's peak memory
        write_inputs(*map(Path, sys.argv[1:]))
    else:
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([sys.executable, __file__, sys.argv[1], scratch], check=True)
            print(json.dumps(measure(Path(scratch)), indent=2))
