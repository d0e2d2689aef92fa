"""What a report of 5,000 features costs to write, to keep and to use.

Run `python -m benchmarks.report SPECTRA > benchmarks/results/report.json`, where SPECTRA is a table in MassSpecGym's
layout. One [M+H]+ spectrum each of 5,000 molecules is ranked against the starter database and those molecules.
Writing is timed as CPU time on one core; the page as the CPU time of its thread in Chromium. Linux only.
"""

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.common import processor
from glacier_retrieval.annotation.api import start_run
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.report.page import MAX_TOTAL_HITS, write_report
from glacier_retrieval.spectra.query import Query

FEATURES = 5000
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def measure_writing(spectra: str, report: Path) -> dict[str, object]:
    table = pd.read_csv(spectra, sep="\t", usecols=["mzs", "intensities", "smiles", "precursor_mz", "adduct"])
    table = table[table.adduct == "[M+H]+"].sample(frac=1, random_state=0).drop_duplicates("smiles").head(FEATURES)
    structures = report.with_suffix(".tsv")
    table.smiles.to_csv(structures, index=False)
    queries = []
    for number, row in enumerate(table.itertuples(), 1):
        mz, intensity = (np.array(text.split(","), dtype=float) for text in (row.mzs, row.intensities))
        ion = (number / 4, parse_adduct(row.adduct), 1)  # retention time, adduct and polarity
        queries.append(Query("spectra.mgf", str(number), number, row.precursor_mz, mz, intensity, *ion))
    del table
    start = time.process_time()
    with closing(start_run(queries, db=["starter", structures], device="cpu", warn=lambda _: None)) as run:
        ranked = time.process_time()
        write_report(report, run)
        written = time.process_time()
        hits = sum(min(rows[0]["n_candidates"], MAX_TOTAL_HITS // FEATURES) for _, rows in run.results())
    return {
        "features": len(queries),
        "mean_peaks": round(statistics.mean(len(query.mz) for query in queries)),
        "hits_drawn": hits,
        "ranking_seconds": round(ranked - start),
        "writing_seconds": round(written - ranked),
        "process_peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "file_megabytes": round(report.stat().st_size / 1e6, 1),
    }


def measure_page(report: Path) -> dict[str, object]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def thread_seconds() -> float:
            return next(
                m["value"] for m in session.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime"
            )

        def milliseconds(action: Callable[[int], object]) -> int:
            """The median of nine, each up to the next painted frame."""
            times = []
            for turn in range(9):
                start = thread_seconds()
                action(turn)
                page.evaluate(PAINTED)
                times.append(thread_seconds() - start)
            return round(1000 * statistics.median(times))

        def open_far_feature(turn: int) -> None:
            page.locator("#table").evaluate(
                "(table, share) => table.scrollTop = share * table.scrollHeight", turn / 9 + 0.1
            )
            page.evaluate(PAINTED)
            row = page.locator("[role=rowgroup] [role=row]").nth(15)
            name = row.locator("[role=gridcell]").first.text_content()
            row.dispatch_event("click")
            page.locator("h2", has_text=f"Feature {name} ").wait_for()

        page.goto(report.as_uri())
        page.locator(".measured").first.wait_for(state="attached")
        page.evaluate(PAINTED)
        times = {"open the page": round(1000 * thread_seconds())}
        headings = page.locator("[role=columnheader]")
        times["sort by name"] = milliseconds(lambda _: headings.nth(3).dispatch_event("click"))
        times["scroll far and open a feature"] = milliseconds(open_far_feature)
        times["filter"] = milliseconds(lambda turn: page.fill("#search", f"c{10 + turn}h"))
        return {"chromium": browser.version, "page_milliseconds": times}


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.html"
        print(
            json.dumps({"processor": processor()} | measure_writing(sys.argv[1], path) | measure_page(path), indent=2)
        )
