"""Library search side by side with Flash entropy search (ms_entropy) and matchms, on one core.

Run `python -m benchmarks.library_search DATA > benchmarks/results/library_search.json` after
benchmarks/library_build.py. The queries are 500 spectra of the val fold.

Times are CPU time, the better of two passes with the index in memory, from raw peaks to the best ten.
The peers run with their defaults but for float32, and have one index a polarity, as we do.
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matchms import Spectrum
from matchms.similarity import EntropyFlash, EntropySearch
from ms_entropy import FlashEntropySearch

from benchmarks.common import processor, val_queries
from benchmarks.library_build import LIBRARIES
from glacier_retrieval.annotation.matching import SCORED_PEAKS
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.cli.process import tune_process
from glacier_retrieval.featurize.peaks import measurement
from glacier_retrieval.library.index import Hits, Method, Target
from glacier_retrieval.library.reading import Library
from glacier_retrieval.spectra.query import Query

QUERIES, TOP, PPM = 500, 10, 10.0
ONE_ENERGY = (40.0,)
METHOD = Method(Settings.fragment_tolerance, SCORED_PEAKS, TOP)

Reference = tuple[float, np.ndarray]  # precursor m/z, and [peaks, 2]
Searches = dict[str, Callable[[], object]]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def ours(library: Library, queries: Sequence[Query], method: Method) -> Hits:
    targets = [Target(query.precursor_mz, [measurement(query, query.precursor_mz)]) for query in queries]
    return library.search(targets, queries[0].polarity, method)


def as_array(spectrum: Any) -> np.ndarray:
    return np.stack([spectrum.mz, spectrum.intensity], 1).astype(np.float32)


def flash(references: list[Reference], queries: Sequence[Query]) -> Searches:
    index = FlashEntropySearch()
    index.build_index([{"precursor_mz": mz, "peaks": peaks} for mz, peaks in references])

    def best(scores: np.ndarray) -> np.ndarray:
        """Many times quicker than its own get_topn_matches, which sorts the whole library."""
        floor = np.sort(scores[:: max(1, len(scores) // 4096)])[-TOP:][0]
        contenders = np.flatnonzero(scores > floor)
        return contenders[np.argsort(-scores[contenders])[:TOP]]

    def run(by_precursor: bool) -> None:
        for query in queries:
            mz, peaks = query.precursor_mz, index.clean_spectrum_for_search(query.precursor_mz, as_array(query))
            if by_precursor:
                low, high = index.precursor_mz_array.searchsorted(
                    np.float32([mz * (1 - PPM / 1e6), mz * (1 + PPM / 1e6)])
                )
                np.argsort(-index.identity_search(mz, peaks, mz * PPM / 1e6, 0.02)[low:high])
            else:
                best(index.open_search(peaks, 0.02))

    return {"open": lambda: run(False), "precursor": lambda: run(True)}


def matchms_open(references: list[Reference], queries: Sequence[Query]) -> Searches:
    scorer = EntropySearch(dtype=np.float32)
    precursors, peaks = zip(*references, strict=True)
    index = scorer.build_index_prepared(scorer.prepare_peak_arrays(peaks, precursors))

    def run() -> object:
        prepared = scorer.prepare_peak_arrays(map(as_array, queries), [query.precursor_mz for query in queries])
        return scorer.search_prepared_topk(prepared, index, k=TOP)

    return {"open": run}


def matchms_precursor(references: list[Reference], queries: Sequence[Query]) -> Searches:
    def spectrum(mz: float, peaks: np.ndarray) -> Spectrum:
        return Spectrum(*peaks.T.astype(float), {"precursor_mz": mz}, metadata_harmonization=False)

    scorer = EntropyFlash(identity_precursor_tolerance=PPM, identity_use_ppm=True, dtype=np.float32)
    index = scorer.build_index([spectrum(*reference) for reference in references])
    spectra = [spectrum(query.precursor_mz, as_array(query)) for query in queries]
    return {"precursor": lambda: scorer.search_topk(spectra, index, k=TOP, progress_bar=False)}


def compare(library: Library, all_queries: list[Query]) -> dict[str, object]:
    times: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    recalls = []

    def record(name: str, searches: Searches) -> None:
        for kind, search in searches.items():
            times[kind][name] += min(seconds(search), seconds(search))

    references: dict[int, list[Reference]] = defaultdict(list)
    one_energy: dict[int, list[Reference]] = defaultdict(list)
    for stored in library.spectra():
        references[stored.adduct.charge].append((stored.precursor_mz, as_array(stored)))
        if stored.condition.energies == ONE_ENERGY:
            one_energy[stored.adduct.charge].append(references[stored.adduct.charge][-1])
    for polarity in references:
        queries = [query for query in all_queries if query.polarity == polarity]
        methods = {"open": METHOD, "precursor": replace(METHOD, ppm=PPM)}
        ours(Library(library.folder), queries[:1], METHOD)  # loads the compiled code
        times["index"]["glacier"] += seconds(lambda queries=queries: ours(library, queries, METHOD))
        record("glacier", {kind: lambda q=queries, m=method: ours(library, q, m) for kind, method in methods.items()})
        start, exact = time.process_time(), ours(library, queries, replace(METHOD, exact=True))
        times["open"]["glacier, exact scan"] += time.process_time() - start
        recalls += list((ours(library, queries, METHOD).scores >= exact.scores[:, -1:] - 1e-6).mean(1))
        for name, peer in (("ms_entropy", flash), ("matchms", matchms_open), ("matchms", matchms_precursor)):
            start, searches = time.process_time(), peer(references[polarity], queries)
            times["index"][peer.__name__] += time.process_time() - start
            record(name, searches)
        for name, peer in (("ms_entropy", flash), ("matchms", matchms_open)):
            record(f"{name}, 40 eV only", peer(one_energy[polarity], queries))
    rates = {kind: {n: round(len(recalls) / t) for n, t in times[kind].items()} for kind in ("open", "precursor")}
    return {
        "library": {key: library.info()[key] for key in ("spectra", "structures", "adducts", "energies", "model")},
        "recall_at_10": round(float(np.mean(recalls)), 4),
        "queries_per_second": rates,
        "seconds_to_index": {name: round(time, 1) for name, time in times["index"].items()},
    }


if __name__ == "__main__":
    tune_process()
    torch.set_num_threads(1)
    queries = val_queries(Path(sys.argv[1]))
    chosen = [queries[number] for number in np.random.default_rng(0).permutation(len(queries))[:QUERIES]]
    versions = {name: version(name) for name in ("faiss-cpu", "ms_entropy", "matchms")}
    results = [compare(Library(folder), chosen) for folder in LIBRARIES]
    print(json.dumps({"processor": processor(), **versions, "queries": QUERIES, "results": results}, indent=2))
