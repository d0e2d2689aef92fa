"""Annotated spectra -> training examples, one for each ion."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from candidates.candidate import Source
from candidates.errors import InputError
from candidates.parallel import batched, parallel_map
from candidates.progress import Progress, no_progress
from candidates.standardise import Structure, standardise
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.graph import Graph
from glacier_retrieval.core.ion import CATION, PROTONATED, Ion, ionise
from glacier_retrieval.core.packed import Example
from glacier_retrieval.featurize.annotated import read_annotated
from glacier_retrieval.featurize.decoys import draw_decoys
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.featurize.peaks import strongest_products
from glacier_retrieval.spectra.query import Query

FOLDS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
VALIDATION_SHARE = 0.1
PRECURSOR_TOLERANCE = 0.5  # Da: catches a wrong structure or adduct, and passes a rounded precursor


def read_examples(
    paths: Sequence[str | Path],
    report: Callable[[str], None],
    progress: Progress = no_progress,
    decoys: Source | None = None,
) -> list[Example]:
    """Examples of every fold. Each record that is left out goes to `report`, with the reason."""
    queries = (query for path in paths for query in read_annotated(path))
    examples: dict[tuple[str, Adduct, str], Example] = {}
    structures: dict[str, Structure] = {}
    done = 0
    for results in parallel_map(_convert, batched(queries, 2000)):
        for result in results:
            if isinstance(result, str):
                report(result)
                continue
            structure, new = result
            structures.setdefault(new.skeleton, structure)
            if (known := examples.setdefault((new.skeleton, new.ion.adduct, new.fold), new)) is not new:
                known.measurements.extend(new.measurements)
        done += len(results)
        progress("Reading spectra", done, None)
    held_out = frozenset(example.skeleton for example in examples.values() if example.fold != "train")
    leaked = {example.skeleton for example in examples.values() if example.fold == "train"} & held_out
    if leaked:
        report(f"{len(leaked):,} skeletons of the train fold are also in val or test, and are left out of train.")
    kept = [e for e in examples.values() if e.fold != "train" or e.skeleton not in leaked]
    if not examples:
        raise InputError("No spectrum is usable; each needs peaks, a SMILES and an adduct.")
    if not any(example.fold == "train" for example in kept):
        raise InputError("Every usable molecule is in the val or test fold; add more, or state the fold `train`.")
    if decoys is None:
        return kept
    truths = {example.skeleton: structures[example.skeleton] for example in kept if example.fold != "test"}
    drawn = draw_decoys(truths, decoys, held_out, progress)
    return [replace(example, decoys=drawn.get(example.skeleton, ())) for example in kept]


def _convert(queries: list[Query]) -> list[tuple[Structure, Example] | str]:
    results: list[tuple[Structure, Example] | str] = []
    for query in queries:
        try:
            results.append(_example(query))
        except InputError as error:
            results.append(f"{query.file}, record {query.record}: {error}")
    return results


def _example(query: Query) -> tuple[Structure, Example]:
    if query.status != "ok":
        raise InputError(f"{query.notes[0]}.")
    if not (query.smiles and query.adduct and query.precursor_mz):
        raise InputError(f"It has no {'adduct' if query.smiles else 'SMILES'}.")
    structure, graph = _molecule(query.smiles)
    ion = _ion(graph, query.adduct, query.precursor_mz)
    peaks = strongest_products(query, ion.mz)
    if not len(peaks.mz):
        raise InputError("It has no peak at or below the precursor.")
    return structure, Example(ion, structure.skeleton, _fold(query.fold, structure.skeleton), [peaks])


@lru_cache(maxsize=4096)
def _molecule(smiles: str) -> tuple[Structure, Graph]:
    structure = standardise(smiles)
    return structure, molecular_graph(structure)


def _ion(graph: Graph, adduct: Adduct, precursor_mz: float) -> Ion:
    ion = ionise(graph, adduct)
    if adduct == CATION and abs(ion.mz - precursor_mz) > PRECURSOR_TOLERANCE:
        ion = ionise(graph, PROTONATED)  # the standardiser took a proton off the cation
    if abs(ion.mz - precursor_mz) > PRECURSOR_TOLERANCE:
        raise InputError(f"Its structure does not give the precursor m/z {precursor_mz:.4f} as {adduct}.")
    return ion


def _fold(stated: str, skeleton: str) -> str:
    """Without a stated fold the skeleton decides, so that all spectra of a molecule fall on one side."""
    if not stated:
        return "val" if zlib.crc32(skeleton.encode()) / 2**32 < VALIDATION_SHARE else "train"
    if stated.lower() not in FOLDS:
        raise InputError(f"Its fold '{stated}' is not train, val or test.")
    return FOLDS[stated.lower()]
