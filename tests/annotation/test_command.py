import pandas as pd
import pytest
from click.testing import CliRunner

from glacier_retrieval import annotate
from glacier_retrieval.annotation import run
from glacier_retrieval.cli import main


def glacier_annotate(*arguments):
    return CliRunner().invoke(main, ["annotate", *map(str, arguments)], catch_exceptions=False)


def test_the_demo_names_its_compounds_from_the_starter_database(demo):
    result = glacier_annotate(demo, "--top", "5")  # as `make demo`; four isomers of paracetamol nearly tie
    for name in ("caffeine", "acetaminophen", "tryptophan", "hippuric acid"):
        assert name in result.stdout.lower()
    summary, advice = result.stderr.splitlines()
    assert summary == "4 features: 4 ok, 0 no_candidates, 0 skipped, 0 error."
    assert "db fetch" in advice


def test_a_real_massbank_record_is_caffeine(shared):
    with pytest.warns(UserWarning, match="starter"):
        assert annotate(shared / "files/real/massbank_record.txt").inchikey[0].startswith("RYYVLZVUVIJVGH")


@pytest.mark.parametrize(
    ("name", "read"), [("h.tsv", pd.read_table), ("h.csv", pd.read_csv), ("h.parquet", pd.read_parquet)]
)
def test_the_table_is_that_of_the_python_call(demo, db, tmp_path, name, read):
    assert glacier_annotate(demo, "--db", db, "-o", tmp_path / name).exit_code == 0
    table, expected = read(tmp_path / name), annotate(demo, db=db)
    assert list(table) == list(expected)
    assert table.smiles.tolist() == expected.smiles.tolist()
    assert table.score.tolist() == pytest.approx(expected.score.tolist(), abs=1e-12)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_id_that_looks_like_a_formula_stays_text(demo, db, tmp_path):
    (tmp_path / "q.mgf").write_text(demo.read_text().replace("FEATURE_ID=1", "FEATURE_ID==1+1"))
    glacier_annotate(tmp_path / "q.mgf", "--db", db, "-o", tmp_path / "h.csv")
    assert pd.read_csv(tmp_path / "h.csv").feature_id[0] == "'=1+1"


@pytest.fixture
def interrupted(demo, db, tmp_path, monkeypatch):
    """The arguments of a run that was stopped after two of its four features."""
    arguments, fit_block, calls = (demo, "--db", db, "-o", tmp_path / "hits.tsv"), run.fit_block, []

    def fit_twice(*given):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return fit_block(*given)

    monkeypatch.setattr(run, "ENOUGH_IONS", 1)
    monkeypatch.setattr(run, "fit_block", fit_twice)
    assert glacier_annotate(*arguments).exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == ["hits.tsv.resume"]
    return arguments


def test_an_interrupted_run_resumes(interrupted, tmp_path, fragmented):
    assert "2 were taken from an interrupted run" in glacier_annotate(*interrupted).stderr
    assert len(fragmented) == 4
    glacier_annotate(*interrupted[:-1], tmp_path / "whole.tsv")
    assert (tmp_path / "hits.tsv").read_text() == (tmp_path / "whole.tsv").read_text()


def test_other_settings_take_nothing_from_an_interrupted_run(interrupted):
    assert "interrupted" not in glacier_annotate(*interrupted, "--energy", "60").stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-o", "hits.xlsx"], 1, "name the output .tsv"),
        (["-o", "no/such/hits.tsv"], 1, "does not exist"),
        (["--db", "nowhere"], 1, "neither a file"),
        (["--adduct", "M+Xx"], 1, "unknown part"),
        (["--fragment-tolerance", "wide"], 1, "not a fragment tolerance"),
        (["--ppm", "nan"], 1, "precursor tolerance"),
        (["--db", "starter", "--candidates", "list.tsv"], 2, "only one of"),
    ],
)
def test_a_mistake_gets_a_sentence_before_any_work(demo, tmp_path, monkeypatch, fragmented, options, status, message):
    monkeypatch.chdir(tmp_path)
    result = glacier_annotate(demo, *options)
    assert (result.exit_code, fragmented, list(tmp_path.iterdir())) == (status, [], [])
    assert message in result.stderr


def test_an_input_is_never_overwritten(demo, db):
    assert "would overwrite" in glacier_annotate(demo, "--db", db, "-o", db).stderr
