import json

import pytest

from glacier_retrieval.evaluation import massspecgym
from glacier_retrieval.evaluation.run import evaluate
from glacier_retrieval.evaluation.summary import summarise
from glacier_retrieval.scoring import intervals
from tests.evaluation.data import engine, massspecgym_lists, massspecgym_rows, write_rows


@pytest.fixture
def lines():
    return []


@pytest.fixture
def figures(lines, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 500)

    def run(benchmark, **options):
        outcomes = evaluate(benchmark, engine(), report=lines.append, **options)
        return summarise(benchmark, outcomes, engine().model) | {"data": None}

    return run


@pytest.fixture
def gym(tmp_path):
    def load(rows=None, lists=None, **options):
        (tmp_path / "lists.json").write_text(json.dumps(massspecgym_lists() if lists is None else lists))
        table = write_rows(tmp_path / "spectra.tsv", rows or massspecgym_rows())
        return massspecgym.load("formula", table, tmp_path / "lists.json", **options)

    return load
