"""Score the val or test fold against its candidate lists as `glacier annotate` does, as measured and spoiled.

DATA is a folder in MassSpecGym's layout: spectra.tsv.gz, candidates_mass.json.gz and candidates_formula.json.gz.
"""

import gzip
import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from candidates.candidate import Candidate
from candidates.progress import no_progress
from glacier_retrieval.annotation.features import Feature, Features
from glacier_retrieval.annotation.matching import MEASURES, Block, fit_block
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.shortlists import Entry, Shortlist
from glacier_retrieval.annotation.table import SCORE_DIGITS
from glacier_retrieval.cli.process import tune_process
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.featurize.annotated import read_annotated
from glacier_retrieval.featurize.molecules import standardise_texts
from glacier_retrieval.featurize.peaks import CARBON_13_SHIFT
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.spectra.overrides import Overrides
from glacier_retrieval.spectra.query import Query

SPECTRA_PER_ION = 3
SHORTEST_LIST = 10
LISTS = ("mass", "formula")


class Contest(NamedTuple):
    queries: list[Query]  # of one ion
    lists: dict[str, list[str]]  # SMILES by kind of list


class Case(NamedTuple):
    skeleton: str
    variant: str
    feature: Feature
    measures: dict[str, np.ndarray]  # by kind of list: [candidates, MEASURES], the truth first


def scored_fold(data: Path, fold: str, model: Path | None = None) -> list[Case]:
    return kept_cases(fold, model, lambda: read_fold(data, fold, LISTS))


def kept_cases(name: str, model: Path | None, contests: Callable[[], list[Contest]]) -> list[Case]:
    """Scoring takes minutes, so the result is kept under runs/ for each model; delete it after changing a score."""
    engine = Engine.load(model)
    kept = Path("runs") / f"{name}-{engine.model.sha256[:12]}.pickle"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(pickle.dumps(score_ions(contests(), engine)))
    return pickle.loads(kept.read_bytes())


def read_fold(data: Path, fold: str, kinds: tuple[str, ...]) -> list[Contest]:
    lists = {kind: json.loads(gzip.decompress((data / f"candidates_{kind}.json.gz").read_bytes())) for kind in kinds}
    by_ion, rng, contests = defaultdict(list), np.random.default_rng(0), []
    for query in read_annotated(data / "spectra.tsv.gz"):
        if query.fold == fold:
            by_ion[query.smiles, query.adduct].append(query)
    for (smiles, _), queries in by_ion.items():
        drawn = [queries[i] for i in rng.permutation(len(queries))[:SPECTRA_PER_ION]]
        contests.append(Contest(_variants(drawn, rng), {kind: lists[kind][smiles] for kind in kinds}))
    return contests


def score_ions(contests: list[Contest], engine: Engine) -> list[Case]:
    tune_process()
    return [case for contest in contests for case in _score_ion(*contest, engine)]


def hits_by_molecule(cases: Iterable[Case], kind: str, similarity: str = Settings.similarity) -> dict[str, float]:
    """Top-1 on lists of ten or more. A tie for first place among k counts 1/k, and an unpredicted truth is a miss."""
    hits = defaultdict(list)
    for case in cases:
        scores = case.measures[kind][:, MEASURES.index(similarity)].round(SCORE_DIGITS)
        if len(scores) >= SHORTEST_LIST:
            first = scores == np.nanmax(scores)
            hits[case.skeleton].append(first[0] / first.sum())
    return {skeleton: np.mean(values) for skeleton, values in hits.items()}


def _variants(queries: list[Query], rng: np.random.Generator) -> list[Query]:
    """The name of each variant stands in `file`."""
    variants = [replace(query, file="spectra together", feature_id="") for query in queries]
    for query in queries:
        mz, intensity, precursor = query.mz, query.intensity / query.intensity.max(), query.precursor_mz
        added = {
            "as measured": (mz[:0], mz[:0]),
            "isotope peaks": (mz + CARBON_13_SHIFT + rng.normal(0, 5e-4, len(mz)), intensity * 0.011 * mz / 14),
            "peaks above the precursor": (precursor + rng.uniform(0.5, 300, 20), rng.uniform(0, 2, 20)),
            "noise floor": (rng.uniform(40, precursor, 1000), rng.uniform(0, 0.01, 1000)),
            "stray peaks": (rng.uniform(40, precursor, 10), rng.uniform(0, 1, 10) ** 4),
        }
        for name, more in added.items():
            peaks = np.concatenate([(mz, intensity), more], 1)
            peaks = peaks[:, peaks[0].argsort()]
            variants.append(replace(query, file=name, mz=peaks[0], intensity=peaks[1]))
        variants.append(replace(query, file="energy and instrument hidden", condition=Condition(), energy_text=""))
    return variants


def _score_ion(queries: list[Query], lists: dict[str, list[str]], engine: Engine) -> list[Case]:
    texts = list(dict.fromkeys([queries[0].smiles, *(text for listed in lists.values() for text in listed)]))
    structures = {text: found for text, found in standardise_texts(texts) if not isinstance(found, str)}
    by_skeleton = {structure.skeleton: structure for structure in sorted(structures.values(), key=lambda s: s.smiles)}
    truth, skeletons = structures[texts[0]].skeleton, list(by_skeleton)
    entries = [Entry(Candidate(structure, "", "", {}, None), queries[0].adduct) for structure in by_skeleton.values()]
    block = Block()
    for feature in Features(queries, Overrides(), no_progress).in_order():
        block.add(feature, Shortlist(entries))
    fits = fit_block(block, engine, Settings(), lambda share: None)
    rows = {}
    for kind, listed in lists.items():
        decoys = {structures[text].skeleton for text in listed if text in structures} - {truth}
        usable = [row for row, skeleton in enumerate(skeletons) if skeleton in decoys and row not in fits[0].problems]
        rows[kind] = [skeletons.index(truth), *usable]
    return [
        Case(truth, feature.file, feature, {kind: fit.measures[rows[kind]] for kind in lists})
        for feature, fit in zip(block.features, fits, strict=True)
    ]
