"""MassSpecGym: its files, its subsets and its two protocols."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from candidates.cache import cache_folder
from candidates.delimited import file_format, read_table
from candidates.downloads import RemoteFile, download
from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from glacier_retrieval.core.ion import PROTONATED
from glacier_retrieval.evaluation.benchmark import Benchmark, Case, Protocol, file_facts, require_lists
from glacier_retrieval.evaluation.lists import read_lists
from glacier_retrieval.evaluation.published import massspecgym_rows
from glacier_retrieval.evaluation.scores import MassSpecGymScore, PaperScore
from glacier_retrieval.featurize.annotated import REQUIRED_COLUMNS, TABLE_FORMATS, table_query
from glacier_retrieval.featurize.examples import FOLDS
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.reading import read_queries

PROTOCOLS = {
    "official": Protocol("official", MassSpecGymScore(), cutoffs=(1, 5, 20), confidence=0.999, jitter=1e-5),
    "paper": Protocol("paper", PaperScore(150_000), cutoffs=(1, 5, 20), confidence=0.999),
}
REMOTE_FILES = {
    "spectra": "MassSpecGym1.5.tsv",
    "mass": "molecules/MassSpecGym1.5_retrieval_candidates_mass.json",
    "formula": "molecules/MassSpecGym1.5_retrieval_candidates_formula.json",
}
# The released files are known by their sizes, which respelling and compression leave alone.
TEST_SPECTRA = {"simulation": 9_954, "all": 17_556}
FULL_LISTS, FULL_LENGTH = {"mass": 27_712, "formula": 21_279}, 256
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


def fetch(name: str, progress: Progress = no_progress) -> Path:
    """One of `REMOTE_FILES`, downloaded once."""
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/datasets/roman-bushuiev/MassSpecGym/resolve/main/data/{REMOTE_FILES[name]}"
    path = cache_folder() / "massspecgym" / Path(REMOTE_FILES[name]).name
    return path if path.is_file() else download(RemoteFile(path.name, url), path.parent, progress)


def load(
    challenge: str,
    spectra: Path | None = None,
    candidates: Path | None = None,
    *,
    protocol: str = "official",
    subset: str = "simulation",
    fold: str = "test",
    molecules: int | None = None,
    progress: Progress = no_progress,
) -> Benchmark:
    spectra = spectra or fetch("spectra", progress)
    read = _table_queries if file_format(spectra) in TABLE_FORMATS else _file_queries
    cases = [Case(query.feature_id, query.smiles, [query]) for query in read(spectra, fold, subset)]
    if not cases:
        remedy = "try --subset all" if subset == "simulation" else "choose another --fold"
        raise InputError(f"{spectra} has no spectra of the {fold} fold in the subset '{subset}'; {remedy}.")
    if molecules:
        chosen = set(sorted({case.smiles for case in cases}, key=lambda text: zlib.crc32(text.encode()))[:molecules])
        cases = [case for case in cases if case.smiles in chosen]
    candidates = candidates or fetch(challenge, progress)
    lists, lengths = read_lists(candidates, cases)
    require_lists([case for case in cases if not case.problem], lists, candidates)
    is_released = (
        fold == "test"
        and len(cases) == TEST_SPECTRA[subset]
        and abs(lengths.count(FULL_LENGTH) / FULL_LISTS[challenge] - 1) < 0.01
    )
    data = {"challenge": challenge, "subset": subset, "fold": fold, "molecule_limit": molecules}
    return Benchmark(
        "massspecgym",
        # Only the simulation challenge adds noise to the scores.
        PROTOCOLS[protocol] if subset == "simulation" else replace(PROTOCOLS[protocol], jitter=0.0),
        cases,
        lambda case: lists(case) or [case.smiles],  # an unreadable row stays in, as a miss
        data | {"spectra": file_facts(spectra), "candidates": file_facts(candidates)},
        massspecgym_rows(protocol, subset, challenge) if is_released else [],
    )


def _table_queries(path: Path, fold: str, subset: str) -> Iterator[Query]:
    flags = ["simulation_challenge"] * (subset == "simulation")
    for row, cells in read_table(path, [*REQUIRED_COLUMNS, "instrument_type", "collision_energy", "fold", *flags]):
        # A row that dropped out unseen would shrink the denominator.
        if cells["fold"].lower() not in FOLDS:
            raise InputError(f"{path}, row {row}: the fold '{cells['fold'][:40]}' is not train, val or test.")
        if FOLDS[cells["fold"].lower()] != fold:
            continue
        flag = cells["simulation_challenge"] if flags else "true"
        if flag.lower() not in _FLAGS:
            raise InputError(f"{path}, row {row}: simulation_challenge is '{flag[:40]}', not True or False.")
        if _FLAGS[flag.lower()]:
            yield table_query(cells, str(path), row)


def _file_queries(path: Path, fold: str, subset: str) -> Iterator[Query]:
    """Records that state no fold are taken, and the subset follows from its definition."""
    for query in read_queries(path):
        is_complete = query.condition.energies and query.condition.instrument != "unknown"
        in_subset = subset == "all" or query.status == "error" or (query.adduct == PROTONATED and is_complete)
        if in_subset and FOLDS.get(query.fold.lower(), fold) == fold:
            yield query
