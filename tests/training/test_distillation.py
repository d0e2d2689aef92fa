from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from candidates.errors import InputError
from candidates.standardise import standardise
from candidates.tables import StructureRow
from glacier_retrieval import Predictor
from glacier_retrieval.cli import main
from glacier_retrieval.core.packed import PREDICTED, load_examples
from glacier_retrieval.model.checkpoint import load_model
from glacier_retrieval.prediction import ensemble
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.training import loop
from glacier_retrieval.training.batches import Lesson
from glacier_retrieval.training.trainer import Trainer
from tests.molecules import CPU, TRYPTOPHAN

UNLABELLED = ["CCOC(=O)c1ccc(N)cc1", "OC(=O)c1ccccc1O", "CN1CCCC1c1cccnc1", "NC(CCSC)C(=O)O"]


def rows(texts):
    return [StructureRow(number, text) for number, text in enumerate(texts, 1)]


@pytest.fixture
def teachers(examples, tiny, tmp_path):
    """They differ in their seed, and in how many pieces they list."""
    for seed in (0, 1):
        recipe = tiny(epochs=15, seed=seed, learning_rate=0.01)
        recipe = replace(recipe, model=replace(recipe.model, proposals_per_atom=16 - 12 * seed))
        loop.train(examples, tmp_path / f"teacher{seed}", recipe, CPU)
    return [tmp_path / f"teacher{seed}" for seed in (0, 1)]


def test_a_predicted_example_is_the_mean_of_the_teachers(examples, teachers):
    engines = [Engine.load(path, "cpu") for path in teachers]

    def roots(chosen):
        [example] = ensemble.predict_examples(rows(["CCO"]), chosen, examples, pytest.fail)
        mz, heights = example.measurements[0].roots(1000)
        return example, dict(zip(mz.round(3).tolist(), heights / heights.sum(), strict=True))

    (example, first), (_, second), (_, both) = roots(engines[:1]), roots(engines[1:]), roots(engines)
    assert first != pytest.approx(second, abs=1e-3)
    assert both == pytest.approx({mz: (first.get(mz, 0) + second.get(mz, 0)) / 2 for mz in first | second}, abs=1e-4)
    measurement = example.measurements[0]
    [alone] = Predictor(engines[0]).stream(rows(["CCO"]), [example.ion.adduct.name], measurement.condition.energies)
    shown = np.isin(measurement.mz, alone.mz.astype(np.float32))
    assert measurement.intensity[shown] == pytest.approx(alone.intensity, rel=1e-3)


def test_a_student_learns_what_its_teachers_predict(examples, teachers, tiny, tmp_path):
    engines = [Engine.load(path, "cpu") for path in teachers]
    predicted = ensemble.predict_examples(rows(UNLABELLED), engines, examples, pytest.fail)
    training, fits = [example for example in examples if example.fold == "train"], []
    for per_ion in (0, 1):  # three of the four in an epoch
        recipe = tiny(epochs=80, predicted_per_ion=per_ion, peaks=160, learning_rate=0.01, muon_rate=0.03)
        loop.train(training + predicted, tmp_path / "student", recipe, CPU)
        trainer = Trainer(load_model(tmp_path / "student").network, recipe, CPU)
        fits.append([trainer.validate([Lesson.of(example, recipe.model)])["entropy"] for example in predicted])
    assert max(fits[0]) + 0.1 < min(fits[1])
    assert load_model(tmp_path / "student").skeletons == {example.skeleton for example in training}


def test_packing_leaves_out_held_out_and_bad_structures(table, teachers, tmp_path):
    with_test = tmp_path / "spectra.tsv"
    with_test.write_text(table.read_text() + f"{UNLABELLED[0]}\t[M+H]+\t166.0863\t20\t120.0444\t100\ttest\n")
    (tmp_path / "more.smi").write_text("\n".join([*UNLABELLED, TRYPTOPHAN, "C1CC", "C[Hg]C", UNLABELLED[1]]))
    arguments = [with_test, "--unlabelled", tmp_path / "more.smi", "-o", tmp_path / "pack"]
    assert "go together" in CliRunner().invoke(main, ["pack", *map(str, arguments)]).stderr
    result = CliRunner().invoke(main, ["pack", *map(str, arguments), *(f"--teacher={path}" for path in teachers)])
    assert "row 6 (C1CC)" in result.stderr
    assert "row 7 (C[Hg]C)" in result.stderr
    packed = load_examples(tmp_path / "pack")
    assert [e.skeleton for e in packed if e.fold == PREDICTED] == [standardise(s).skeleton for s in UNLABELLED[1:]]
    assert {example.fold for example in packed} == {"train", "val", PREDICTED}
    again = [tmp_path / "pack", *arguments[1:3], "--teacher", teachers[0], "-o", tmp_path / "again"]
    assert "needs the spectrum files" in CliRunner().invoke(main, ["pack", *map(str, again)]).stderr


def test_too_many_structures_and_teachers_that_know_other_molecules_are_refused(examples, monkeypatch):
    shipped = [Engine.load(device="cpu")]
    with pytest.raises(InputError, match="outside the train fold"):
        ensemble.predict_examples(rows(UNLABELLED), shipped, examples, pytest.fail)
    monkeypatch.setattr(ensemble, "MAX_STRUCTURES", 3)
    with pytest.raises(InputError, match="over 3 unlabelled"):
        ensemble.predict_examples(rows(UNLABELLED), shipped, examples, pytest.fail)
