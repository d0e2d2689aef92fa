from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from candidates.errors import InputError
from glacier_retrieval import Predictor
from glacier_retrieval.core.storage import save_arrays
from glacier_retrieval.model import devices
from glacier_retrieval.model.checkpoint import DEFAULT_WEIGHTS, FORMAT_VERSION, load_model, save_model
from glacier_retrieval.model.devices import choose_device
from tests.molecules import CAFFEINE


def test_a_model_survives_saving(tmp_path):
    model = load_model()
    save_model(tmp_path / "copy", model.network, model.skeletons, model.training)
    copy = load_model(tmp_path / "copy")
    assert (copy.network.config, copy.skeletons, copy.training) == (
        model.network.config,
        model.skeletons,
        model.training,
    )
    torch.testing.assert_close(copy.network.state_dict(), model.network.state_dict(), rtol=0, atol=0)


def test_a_model_of_format_1_predicts_what_it_did(monkeypatch):
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: False)
    predictor = Predictor.load(Path(__file__).with_name("format_1.safetensors"), "cpu")
    [spectrum] = predictor.predict(CAFFEINE, energy=30, instrument="orbitrap")
    strongest = (-spectrum.intensities).argsort()[:3]
    assert spectrum.mz[strongest] == pytest.approx([138.0662, 110.0713, 195.0877], abs=1e-4)
    assert spectrum.intensities[strongest] == pytest.approx([1, 0.2778, 0.1660], abs=1e-4)


def test_the_shipped_file_is_small_and_names_its_training_skeletons():
    assert DEFAULT_WEIGHTS.stat().st_size < 15e6
    assert {len(skeleton) for skeleton in load_model().skeletons} == {14}


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path, whole: None, "no model file"),
        (lambda path, whole: path.write_bytes(b""), "not a glacier-retrieval model"),
        (lambda path, whole: path.write_bytes(whole[:-100]), "or is damaged"),
        (lambda path, whole: path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1])), "checksum"),
        (lambda path, whole: torch.save({"weights": torch.ones(3)}, path), "not a glacier-retrieval model"),
        (lambda path, whole: save_file({"weights": np.ones(3)}, path), "not a glacier-retrieval model"),
        (lambda path, whole: save_arrays(path, "packed data", 1, {}, []), "not a glacier-retrieval model"),
        (lambda path, whole: save_arrays(path, "model", FORMAT_VERSION + 1, {}, {}), "upgrade"),
    ],
)
def test_a_damaged_or_foreign_file_gets_one_sentence(tmp_path, write, message):
    write(tmp_path / "model", DEFAULT_WEIGHTS.read_bytes())
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_cuda_without_a_gpu_gets_one_sentence(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="no CUDA GPU"):
        choose_device("cuda")
