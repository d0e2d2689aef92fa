import csv
import hashlib
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from glacier_retrieval.cli import main
from glacier_retrieval.featurize.examples import read_examples
from tests.candidates.servers import FAULTS, Files, serving
from tests.evaluation import data

GYM = ["massspecgym", "--challenge", "formula"]
OWN_FILES = ["--spectra", "spectra.tsv", "--candidates", "lists.json"]
REMOTE = "/datasets/roman-bushuiev/MassSpecGym/resolve/main/data"


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.write_rows(Path("spectra.tsv"), data.massspecgym_rows())
    Path("lists.json").write_text(json.dumps(data.massspecgym_lists()))
    with serving(Files()) as site:
        for name, value in {"HF_ENDPOINT": site.url, "no_proxy": "127.0.0.1", "GLACIER_CACHE": "cache"}.items():
            monkeypatch.setenv(name, value)
        site.files[f"{REMOTE}/MassSpecGym1.5.tsv"] = Path("spectra.tsv").read_bytes()
        site.files[f"{REMOTE}/molecules/MassSpecGym1.5_retrieval_candidates_formula.json"] = Path(
            "lists.json"
        ).read_bytes()
        yield site


def benchmark(*arguments, status=0):
    result = CliRunner().invoke(main, ["benchmark", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_the_files_of_a_result(hub, tmp_path):
    shown = benchmark(*GYM, "--spectra", tmp_path / "spectra.tsv", "--candidates", "lists.json", "-o", "result.json")
    text = Path("result.json").read_text()
    result = json.loads(text)
    assert result["hit_rate"] == {"1": 1, "5": 1, "20": 1}
    assert result["model"]["sha256"] == data.engine().model.sha256
    assert result["data"]["spectra"]["sha256"] == hashlib.sha256(Path("spectra.tsv").read_bytes()).hexdigest()
    assert tmp_path.name not in text
    with Path("result.ranks.tsv").open() as file:
        ranks = [(r["identifier"], r["candidates"], r["worst_rank"]) for r in csv.DictReader(file, delimiter="\t")]
    assert ranks[2:] == [("A50", "5", "1"), ("B", "4", "1"), ("C", "3", "1")]
    assert Path("result.top-k.png").read_bytes().startswith(b"\x89PNG")
    assert not Path("result.json.resume").exists()
    assert "outside the protocol" in shown.stdout and "No published rows" in shown.stdout
    assert hub.requests == []


def test_files_are_downloaded_once_and_whole(hub, monkeypatch):
    monkeypatch.setattr("candidates.downloads.RETRIES", 0)
    hub.spoil("1.5.tsv", FAULTS["cut"], times=1)
    assert "Could not download" in benchmark("massspecgym-table", status=1).stderr
    assert Path(benchmark("massspecgym-table").stdout.strip()).read_text() == Path("spectra.tsv").read_text()
    assert "all: 5 queries" in benchmark(*GYM).stdout
    assert len(hub.requests) == 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([*GYM, *OWN_FILES, "-o", "lists.json"], 1, "would overwrite"),
        ([*GYM, "--spectra", "spectra.tsv", "--candidates", "spectra.tsv", "--fold", "train"], 2, "--fold"),
        (["nist20", "spectra.tsv", "--split", "random"], 2, "either --db or --candidates"),
        (["nist20", "spectra.tsv", "--split", "scafold", "--db", "starter"], 1, "neither a file nor"),
        (["casmi2016", "."], 1, "has no challenge.mgf"),
    ],
)
def test_mistakes(arguments, status, message):
    assert message in benchmark(*arguments, status=status).stderr


def test_one_split_serves_training_and_the_benchmark():
    export = data.write_export(Path("export.SDF"), data.nist_records())
    Path("db.smi").write_text("\n".join(smiles for isomers in data.ISOMERS for smiles in isomers))
    benchmark("nist20-table", export, "--split", "random", "-o", "nist.tsv")
    shown = benchmark("nist20", export, "--split", "random", "--db", "db.smi", "-o", "nist.json")
    assert "negative: 1 queries" in shown.stdout
    with Path("nist.ranks.tsv").open() as file:
        tested = {row["skeleton"] for row in csv.DictReader(file, delimiter="\t")}
    examples = read_examples(["nist.tsv"], pytest.fail)
    assert [sum(example.fold == fold for example in examples) for fold in ("train", "val")] == [20, 2]
    assert len(tested | {example.skeleton for example in examples}) == 12
    assert [spectrum.condition.energies for spectrum in examples[0].measurements] == [(20,), (40,)]


def test_casmi():
    answers = {f"Challenge-{number}": isomers for number, isomers in enumerate(data.ISOMERS)}
    with Path("challenge.mgf").open("w") as file:
        for name, isomers in answers.items():
            precursor_mz, peaks = data.spectrum(isomers[0])
            file.write(f"BEGIN IONS\nFEATURE_ID={name}\nPEPMASS={precursor_mz}\nADDUCT=[M+H]+\n")
            file.write("INSTRUMENT_TYPE=Orbitrap\nCOLLISION_ENERGY=30 eV\n")
            file.write("".join(f"{mz} {intensity}\n" for mz, intensity in peaks) + "END IONS\n")
    rows = [{"feature_id": name, "smiles": isomers[0]} for name, isomers in answers.items()]
    lists = [{"feature_id": name, "smiles": smiles} for name, isomers in answers.items() for smiles in isomers]
    data.write_rows(Path("challenge_answers.tsv"), rows)
    data.write_rows(Path("challenge_candidates.tsv"), lists)
    assert "outside the protocol" not in benchmark("casmi2016", ".", "-o", "casmi.json").stdout
    result = json.loads(Path("casmi.json").read_text())
    assert (result["queries"], result["hit_rate"]["1"], result["published"]) == (3, 1, [])
    data.write_rows(Path("challenge_candidates.tsv"), lists[5:])
    assert "no candidates for Challenge-0" in benchmark("casmi2016", ".", status=1).stderr
    data.write_rows(Path("challenge_answers.tsv"), rows[:2])
    assert "lacks Challenge-2" in benchmark("casmi2016", ".", status=1).stderr
