import pytest
import torch

from glacier_retrieval.library import build, workers
from glacier_retrieval.model.checkpoint import save_model
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.glacier import Glacier
from tests.library.structures import TABLE


@pytest.fixture(scope="package", autouse=True)
def small_shards_on_one_core():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(build, "SHARD_SIZE", 4)
        patch.setattr(workers.loky, "cpu_count", lambda: 1)
        yield


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    """Small and untrained."""
    path = tmp_path_factory.mktemp("model") / "tiny.safetensors"
    torch.manual_seed(0)
    save_model(
        path, Glacier(ModelConfig(width=32, feed_forward=32, encoder_layers=1, fragment_slots=16)), frozenset(), {}
    )
    return path


@pytest.fixture(scope="package")
def structures(tmp_path_factory):
    path = tmp_path_factory.mktemp("structures") / "structures.csv"
    path.write_text(TABLE, encoding="utf-8", newline="")
    return path


@pytest.fixture(scope="package")
def make(structures, model):
    def make(folder, source=structures, **options):
        return build.build_library(source, folder, **{"model": model, "device": "cpu"} | options)

    return make


@pytest.fixture(scope="package")
def library(tmp_path_factory, make):
    """Tests copy it before they change it."""
    return make(tmp_path_factory.mktemp("library"))


@pytest.fixture(scope="package")
def trained_library(tmp_path_factory, make):
    return make(tmp_path_factory.mktemp("trained"), model=None)
