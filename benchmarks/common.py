"""What several benchmarks share."""

import re
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from glacier_retrieval.featurize.annotated import read_annotated
from glacier_retrieval.spectra.query import Query

NOT_MEASURED = "not measured"
GLACIER = "import sys; from glacier_retrieval.cli import main; main(sys.argv[1:], standalone_mode=False)"
# ru_maxrss would start from the parent's peak.
_PEAK = "\nprint(open('/proc/self/status').read())"


def processor() -> str:
    return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]


def timed(code: str, arguments: Sequence[object], items: int = 0) -> dict[str, float]:
    """Run Python code in a fresh process. The memory is that of the process itself, without any workers."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-c", code + _PEAK, *map(str, arguments)]
    status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    rate = {"per_cpu_second": round(items / seconds, 1)} if items else {}
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) // 1024
    return {"seconds": round(wall, 2), "cpu_seconds": round(seconds, 2), **rate, "peak_megabytes": peak}


def val_queries(data: Path) -> list[Query]:
    """The val fold of DATA/spectra.tsv.gz, each spectrum a feature of its own, numbered from 0."""
    val = (query for query in read_annotated(data / "spectra.tsv.gz") if query.fold == "val")
    return [replace(query, feature_id=str(number)) for number, query in enumerate(val)]
