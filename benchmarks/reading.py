"""Speed and memory of reading and writing spectrum files, on generated spectra.

Run `python benchmarks/reading.py > benchmarks/results/reading.json`. Times are CPU time, the best of five.
"""

import json
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.spectra.peaks import MAX_PEAKS
from glacier_retrieval.spectra.reading import read_queries
from glacier_retrieval.spectra.writers import PredictedSpectrum, write_spectra

FEATURE = "FEATURE_ID={n}\nPEPMASS={mz:.4f}\nSCANS={n}\nRTINSECONDS={n}.5\nCHARGE=1+\nMSLEVEL=2\n"
LIBRARY_ENTRY = (
    "PEPMASS={mz:.4f}\nCHARGE=1\nMSLEVEL=2\nSOURCE_INSTRUMENT=LC-ESI-Orbitrap\nFILENAME=mix.mzXML\nSEQ=*..*\n"
    "IONMODE=positive\nORGANISM=LIBRARY\nNAME=compound {n} M+H\nPI=someone\nDATACOLLECTOR=someone\n"
    "SMILES=CN1C=NC2=C1C(=O)N(C)C(=O)N2C\nINCHI=N/A\nINCHIAUX=N/A\nPUBMED=N/A\nSUBMITUSER=someone\nTAGS=\n"
    "LIBRARYQUALITY=1\nSPECTRUMID=LIB{n:011}\nSCANS={n}\n"
)
# ru_maxrss would start from the parent's peak.
READ_AND_REPORT = """
import sys
from glacier_retrieval.spectra.reading import read_queries
assert sum(query.status == "ok" for query in read_queries(sys.argv[1])) == int(sys.argv[2])
print(open("/proc/self/status").read())
"""


def write_mgf(path: Path, header: str, spectra: int, peaks: int) -> Path:
    random = np.random.default_rng(0)
    tables = [
        np.column_stack([np.sort(random.uniform(50, 500, peaks)), random.uniform(1, 1e5, peaks)]) for _ in range(9)
    ]
    texts = ["".join(f"{mz:.5f} {intensity:.1f}\n" for mz, intensity in table) for table in tables]
    with path.open("w") as file:
        for n in range(spectra):
            file.write(f"BEGIN IONS\n{header.format(n=n, mz=500 + n / 1000)}{texts[n % 9]}END IONS\n\n")
    return path


def cpu_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read_seconds(path: Path) -> float:
    return cpu_seconds(lambda: sum(1 for _ in read_queries(path)))


def spectra_per_second(path: Path, header: str, peaks: int) -> int:
    return round(20_000 / read_seconds(write_mgf(path, header, 20_000, peaks)))


def peak_megabytes(path: Path, spectra: int) -> int:
    command = [sys.executable, "-c", READ_AND_REPORT, str(write_mgf(path, FEATURE, spectra, 10)), str(spectra)]
    status = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return round(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)


def refusal_seconds(path: Path, peaks: str) -> float:
    path.write_text(f"BEGIN IONS\nPEPMASS=500\n{peaks}\nEND IONS\n")
    assert [query.status for query in read_queries(path)] == ["error"]
    return round(read_seconds(path), 2)


def microseconds_per_write(path: Path) -> float:
    random = np.random.default_rng(0)
    names = ("caffeine", "CN1C=NC2=C1C(=O)N(C)C(=O)N2C", "RYYVLZVUVIJVGH-UHFFFAOYSA-N", "C8H10N4O2", "2519")
    peaks = np.sort(random.uniform(50, 500, 100)), 10 ** random.uniform(-6, 0, 100)
    spectrum = PredictedSpectrum(*names, parse_adduct("[M+H]+"), 500.1, Condition((30.0,), "qtof"), "default", *peaks)
    return round(cpu_seconds(lambda: write_spectra(path, [spectrum] * 5000)) / 5000 * 1e6, 1)


def measure(folder: Path) -> dict[str, object]:
    mgf = folder / "spectra.mgf"
    return {
        "processor": re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0],
        "python": platform.python_version(),
        "mgf_spectra_per_second": {
            "6 fields, 10 peaks": spectra_per_second(mgf, FEATURE, 10),
            "6 fields, 50 peaks": spectra_per_second(mgf, FEATURE, 50),
            "20 fields, 50 peaks": spectra_per_second(mgf, LIBRARY_ENTRY, 50),
        },
        "peak_megabytes": {f"{spectra} spectra": peak_megabytes(mgf, spectra) for spectra in (50_000, 500_000)},
        "refusal_seconds": {
            "a line of 50 MB": refusal_seconds(mgf, "1" * 50_000_000),
            "ten times the peak limit": refusal_seconds(mgf, "100.1 5\n" * 10 * MAX_PEAKS),
        },
        "microseconds_to_write_100_peaks": {
            kind: microseconds_per_write(folder / f"out.{kind}") for kind in ("msp", "mgf")
        },
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch)), indent=2))
