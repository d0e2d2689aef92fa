"""The challenge set of CASMI 2016. The contest leaves the score to each entrant."""

from collections import defaultdict
from pathlib import Path

from candidates.delimited import read_table
from candidates.errors import InputError
from glacier_retrieval.evaluation.benchmark import Benchmark, Case, Protocol, file_facts, require_lists
from glacier_retrieval.evaluation.lists import read_lists
from glacier_retrieval.evaluation.published import CASMI_CHALLENGES, casmi_rows
from glacier_retrieval.evaluation.scores import DefaultScore
from glacier_retrieval.spectra.ions import MODES
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.reading import read_queries

PROTOCOL = Protocol("contest", DefaultScore(), cutoffs=(1, 3, 5, 10, 20), confidence=0.95, distinct=True)
FILES = {"spectra": "challenge.mgf", "answers": "challenge_answers.tsv", "candidates": "challenge_candidates.tsv"}
_CONTEST_CANDIDATES = 230_000  # at least


def load(folder: Path) -> Benchmark:
    paths = find_files(folder)
    answers = {row["feature_id"]: row["smiles"] for _, row in read_table(paths["answers"], ["feature_id", "smiles"])}
    spectra: dict[str, list[Query]] = defaultdict(list)
    for query in read_queries(paths["spectra"]):
        spectra[query.feature_id].append(query)
    for role, missing in (("answers", spectra.keys() - answers.keys()), ("spectra", answers.keys() - spectra.keys())):
        if missing:
            raise InputError(f"{paths[role]} lacks {min(missing)}; each challenge needs a spectrum and an answer.")
    cases = [Case(name, answers[name], queries, _mode(queries[0])) for name, queries in spectra.items()]
    lists, lengths = read_lists(paths["candidates"], cases)
    require_lists(cases, lists, paths["candidates"])
    is_contest = len(cases) == CASMI_CHALLENGES and sum(lengths) >= _CONTEST_CANDIDATES
    data = {role: file_facts(path) for role, path in paths.items()}
    return Benchmark("casmi2016", PROTOCOL, cases, lists, data, casmi_rows() if is_contest else [])


def find_files(folder: Path) -> dict[str, Path]:
    return {role: _find(folder, name) for role, name in FILES.items()}


def _find(folder: Path, name: str) -> Path:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    raise InputError(f"{folder} has no {name}; it must hold {', '.join(FILES.values())}.")


def _mode(query: Query) -> tuple[str, ...]:
    return (MODES[query.polarity],) if query.polarity else ()
