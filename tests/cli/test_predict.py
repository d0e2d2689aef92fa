import pytest
from click.testing import CliRunner

from glacier_retrieval import read_queries
from glacier_retrieval.cli import main
from tests.molecules import CAFFEINE, PARACETAMOL


def predict(*arguments):
    return CliRunner().invoke(main, ["predict", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("name", ["out.msp", "out.mgf"])
def test_writes_every_adduct_and_energy(tmp_path, name):
    options = ["--adduct", "[M+H]+", "--adduct", "M-H", "--energy", "20", "--energy", "50%"]
    assert predict(CAFFEINE, *options, "-o", tmp_path / name).exit_code == 0
    found = [(query.adduct.name, round(query.condition.mean_energy, 1)) for query in read_queries(tmp_path / name)]
    assert found == [("[M+H]+", 20), ("[M+H]+", 19.5), ("[M-H]-", 20), ("[M-H]-", 19.3)]


def test_a_bad_structure_is_reported_with_its_row_and_the_rest_completes(tmp_path):
    rows = ["smiles,name", f"{CAFFEINE},a", "C1CC,b", "C[Sn](C)(C)C,c", f"{'C' * 129},d", f"{PARACETAMOL},e"]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    result = predict(tmp_path / "in.csv", "-o", tmp_path / "out.msp")
    *rejections, summary = result.stderr.splitlines()
    for line, row, reason in zip(rejections, (3, 4, 5), ("SMILES", "element Sn", "129 heavy atoms"), strict=True):
        assert f"row {row} " in line
        assert reason in line
    assert (result.exit_code, summary.endswith("3 rejected.")) == (0, True)
    assert [round(query.precursor_mz) for query in read_queries(tmp_path / "out.msp")] == [195, 152]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([CAFFEINE, "--adduct", "[M+ACN+H]+"], "not supported"),
        ([CAFFEINE, "--energy", "high"], "not a collision energy"),
        ([CAFFEINE, "--model", __file__], "not a glacier-retrieval model"),
        (["missing.smi"], "does not exist"),
        (["C1CC"], "nothing was written"),
    ],
)
def test_a_mistake_gets_a_sentence_and_leaves_no_file(tmp_path, arguments, message):
    result = predict(*arguments, "-o", tmp_path / "out.msp")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.stderr.splitlines()[-1]
