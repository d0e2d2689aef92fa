from dataclasses import replace

import pytest

from glacier_retrieval.featurize.examples import read_examples
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.training.config import Recipe, TrainingConfig
from tests.molecules import CAFFEINE, HIPPURIC_ACID, PARACETAMOL, TRYPTOPHAN

ROWS = [
    (CAFFEINE, "[M+H]+", 195.0877, 10, "138.0662,195.0877", "10,100", "train"),
    (CAFFEINE, "[M+H]+", 195.0877, 50, "83.0604,110.0713,138.0662", "30,100,60", "train"),
    (PARACETAMOL, "[M+H]+", 152.0706, 20, "93.0335,110.0600,152.0706", "20,100,35", "train"),
    (HIPPURIC_ACID, "[M-H]-", 178.0510, 15, "77.0397,134.0611,178.0510", "70,100,30", "train"),
    (TRYPTOPHAN, "[M+H]+", 205.0972, 20, "118.0651,146.0600,188.0706", "40,100,60", "val"),
]


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("training") / "spectra.tsv"
    header = ("smiles", "adduct", "precursor_mz", "collision_energy", "mzs", "intensities", "fold")
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *ROWS]))
    return path


@pytest.fixture(scope="session")
def examples(table):
    return read_examples([table], pytest.fail)


@pytest.fixture
def tiny():
    model = ModelConfig(width=32, feed_forward=32, encoder_layers=1, queries=8, fragment_slots=32, proposal_width=16)
    return lambda **changes: Recipe(model, replace(TrainingConfig(warmup_steps=5, teacher_period=5), **changes))
