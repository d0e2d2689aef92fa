import csv
import io
from dataclasses import replace

import pytest
from click.testing import CliRunner

from candidates.fetch import CATALOGUE
from glacier_retrieval.cli import Commands
from glacier_retrieval.cli.candidates import candidates
from glacier_retrieval.cli.db import db
from tests.candidates.servers import Files, serving
from tests.candidates.test_fetch import PUBCHEMLITE, publish_on_zenodo

LAB = "Name;SMILES;Formula\nethanol;CCO;=mine\nagain;OCC.O;\ncholine;C[N+](C)(C)CCO.[Cl-];\nbad;C1;\n"


@pytest.fixture
def glacier(tmp_path, monkeypatch):
    monkeypatch.setenv("GLACIER_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.csv").write_text(LAB)
    return lambda line: CliRunner().invoke(Commands(commands=[db, candidates]), line, catch_exceptions=False)


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def test_build_then_look_up(glacier, tmp_path):
    result = glacier("db build lab.csv -o lab.parquet --rejected bad.tsv")
    assert "Read 4 rows: 2 structures, 1 merged, 1 rejected." in result.stderr
    assert "lab.csv, row 5: The SMILES cannot be parsed." in result.stderr
    assert [(row["row"], row["name"]) for row in table((tmp_path / "bad.tsv").read_text())] == [("5", "bad")]
    assert glacier("candidates --formula C2H5OH --db lab.parquet -o hits.tsv").exit_code == 0
    [row] = table((tmp_path / "hits.tsv").read_text())
    assert (row["name"], row["formula"], row["db_formula"]) == ("ethanol", "C2H6O", "'=mine")


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("--mass 46.0419", ["ethanol"]),
        ("--mass 46.0425", []),
        ("--mass 46.0425 --ppm 20", ["ethanol"]),
        ("--mz 69.0311 --adduct [M+Na]+", ["ethanol"]),
        ("--mz 93.0910 --adduct [2M+H]+", ["ethanol"]),
        ("--mz 104.1070 --adduct [M]+ --ppm 1", ["choline"]),
        ("--mz 105.1148 --adduct [M+H]+", []),
        ("--formula C5H14NO", ["choline"]),
    ],
)
def test_queries(glacier, query, names):
    result = glacier(f"candidates {query} --db lab.csv")
    assert (result.exit_code, [row["name"] for row in table(result.stdout)]) == (0, names)


def test_a_cation_that_is_stored_as_its_inner_salt_is_found_as_either_ion(glacier, tmp_path):
    (tmp_path / "ions.smi").write_text("C[N+](C)(C)CC(=O)O betaine\nCC(C)C(N)C(=O)O valine\n")
    for adduct, names in (("[M]+", {"betaine"}), ("[M+H]+", {"betaine", "valine"})):
        rows = table(glacier(f"candidates --mz 118.0863 --adduct {adduct} --ppm 1 --db ions.smi").stdout)
        assert {row["name"] for row in rows} == names


def test_the_starter_is_the_default_and_says_that_it_is_small(glacier):
    result = glacier("candidates --formula C8H10N4O2")
    assert "caffeine" in [row["name"] for row in table(result.stdout)]
    assert result.stderr.splitlines()[-1].startswith("The starter database is small")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("candidates", 2, "exactly one"),
        ("candidates --mz 100", 2, "go together"),
        ("candidates --mass nan", 2, "take numbers"),
        ("candidates --formula caffeine", 1, "not a formula"),
        ("candidates --mass 46 --db lab.csv -o lab.csv", 1, "overwrite"),
        ("db build lab.csv -o x.parquet --rejected lab.csv", 1, "overwrite"),
        ("db build lab.csv -o x.parquet --rejected x.parquet", 1, "overwrite"),
        ("db build lab.csv -o x.parquet --rejected x.xlsx", 1, "Cannot write a table as .xlsx"),
        ("db build lab.csv -o nowhere/x.parquet", 1, "does not exist"),
    ],
)
def test_mistakes(glacier, tmp_path, line, status, message):
    result = glacier(line)
    assert (result.exit_code, message in result.stderr) == (status, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == [LAB]


def test_fetch_then_list(glacier, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Files()) as server:
        monkeypatch.setitem(CATALOGUE, "pubchemlite", replace(CATALOGUE["pubchemlite"], url=f"{server.url}/lite/"))
        publish_on_zenodo(server, "lite", "a.csv", PUBCHEMLITE, version="3.1")
        assert "--db pubchemlite" in glacier("db fetch pubchemlite").stderr
    lines = [" ".join(line.split()) for line in glacier("db list").stdout.splitlines()]
    assert {"pubchemlite 1 structure 3.1 CC BY 4.0", "coconut not fetched - CC0"} <= set(lines)
