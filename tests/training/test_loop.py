import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from candidates.errors import InputError
from glacier_retrieval.cli import main
from glacier_retrieval.core.packed import load_examples
from glacier_retrieval.model.checkpoint import load_model
from glacier_retrieval.training import loop
from glacier_retrieval.training.batches import Lesson
from glacier_retrieval.training.config import RECIPES
from glacier_retrieval.training.trainer import Trainer
from tests.molecules import CPU

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def weights(path):
    return load_model(path).network.state_dict()


@pytest.mark.parametrize("device", DEVICES)
def test_overfits_a_tiny_set(examples, tiny, tmp_path, device):
    training, recipe = [e for e in examples if e.fold == "train"], tiny(epochs=200, learning_rate=0.01, muon_rate=0.03)
    lessons, figures = [Lesson.of(example, recipe.model) for example in training], []
    for name, run in (("before", tiny(epochs=1)), ("after", recipe)):
        loop.train(training, tmp_path / name, run, torch.device(device))
        figures.append(Trainer(load_model(tmp_path / name).network, recipe, CPU).validate(lessons)["cosine"])
    assert figures[0] < 0.5 < 0.97 < figures[1]


def test_an_interrupted_run_resumes_to_the_same_weights(examples, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    recipe, lines = tiny(epochs=3, ions_per_step=1), []
    loop.train(examples, tmp_path / "whole", recipe, CPU)

    def interrupt(stage, done, total):
        if stage == "Training" and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.train(examples, tmp_path / "parts", recipe, CPU, progress=interrupt)
    with pytest.raises(InputError, match="other data or settings"):
        loop.train(examples[1:], tmp_path / "parts", recipe, CPU)
    loop.train(examples, tmp_path / "parts", recipe, CPU, report=lines.append)
    assert lines[0] == "Resuming at step 4."
    torch.testing.assert_close(weights(tmp_path / "parts"), weights(tmp_path / "whole"), rtol=0, atol=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "whole"]


def test_the_seed_matters(examples, tiny, tmp_path):
    for seed in (0, 1):
        loop.train(examples, tmp_path / str(seed), tiny(epochs=1, seed=seed), CPU)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(weights(tmp_path / "0"), weights(tmp_path / "1"))


def test_a_time_budget_ends_the_run_with_a_model_of_the_train_fold(examples, tiny, tmp_path):
    loop.train(examples, tmp_path / "model", tiny(epochs=10**6), CPU, minutes=1e-9)
    model = load_model(tmp_path / "model")
    assert model.training["steps"] == 1
    assert model.skeletons == {example.skeleton for example in examples if example.fold == "train"}


def test_the_papers_configuration_trains(examples, tmp_path):
    recipe = replace(RECIPES["paper"], training=replace(RECIPES["paper"].training, epochs=2, warmup_steps=5))
    lines = []
    loop.train(examples[:1], tmp_path / "paper", recipe, CPU, report=lines.append)
    first, second = (float(line.split()[-1]) for line in lines)
    assert second < first
    assert load_model(tmp_path / "paper").network.config.queries == 200


def test_fine_tuning_starts_from_the_given_weights(table, tmp_path):
    arguments = ["train", str(table), "--init", "default", "--epochs", "1", "-o", str(tmp_path / "tuned")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    shipped, tuned = load_model(), load_model(tmp_path / "tuned")
    assert tuned.skeletons >= shipped.skeletons
    changes = [
        (a - b).abs().max() for a, b in zip(tuned.network.parameters(), shipped.network.parameters(), strict=True)
    ]
    assert 0 < max(changes) < 0.01


def test_packed_data_of_format_1_opens_whole(examples):
    for stored, fresh in zip(load_examples(Path(__file__).with_name("format_1.pack")), examples, strict=True):
        assert (stored.skeleton, stored.fold, stored.ion.mz) == (fresh.skeleton, fresh.fold, fresh.ion.mz)
        np.testing.assert_array_equal(stored.ion.graph.bonds, fresh.ion.graph.bonds)
        for this, that in zip(stored.measurements, fresh.measurements, strict=True):
            assert this.condition == that.condition
            np.testing.assert_array_equal([this.mz, this.intensity], [that.mz, that.intensity])


def test_packed_data_trains_without_rdkit_and_matchms(table, tmp_path):
    assert CliRunner().invoke(main, ["pack", str(table), "-o", str(tmp_path / "packed")]).exit_code == 0
    script = "import sys; sys.modules.update(rdkit=None, matchms=None, xopen=None); import glacier_retrieval.__main__"
    arguments = ["train", tmp_path / "packed", "--epochs", "1", "-o", tmp_path / "model"]
    run = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert "val cosine" in run.stderr
    assert len(load_model(tmp_path / "model").skeletons) == 3
