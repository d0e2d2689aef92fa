"""The model file: weights, configuration and the skeletons that they were trained on."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from candidates.errors import InputError
from glacier_retrieval.core.storage import load_arrays, save_arrays
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.glacier import Glacier

FORMAT_VERSION = 2
DEFAULT_WEIGHTS = Path(__file__).with_name("default.safetensors")


@dataclass(frozen=True)
class TrainedModel:
    network: Glacier
    skeletons: frozenset[str]  # first InChIKey blocks of every molecule trained on
    training: dict[str, Any]  # the training configuration and its last validation figures
    sha256: str  # of the file


def save_model(path: str | Path, network: Glacier, skeletons: frozenset[str], training: dict[str, Any]) -> None:
    weights = {name: tensor.half().cpu().numpy() for name, tensor in network.state_dict().items()}
    facts = {"config": asdict(network.config), "training": training, "skeletons": sorted(skeletons)}
    save_arrays(path, "model", FORMAT_VERSION, weights, facts)


def load_model(path: str | Path | None = None) -> TrainedModel:
    """Open a model file, by default the shipped one, on the CPU and ready to predict."""
    path = Path(path or DEFAULT_WEIGHTS)
    weights, facts = load_arrays(path, "model", FORMAT_VERSION)
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path} holds weights that are not finite; train it again with a lower learning rate.")
    neutrals = {name: tuple(facts["config"].get(name, ())) for name in ("neutral_losses", "neutral_gains")}
    config = ModelConfig(**facts["config"] | neutrals)  # format 1 has no gains
    with torch.random.fork_rng(devices=[]):  # building a network must not disturb the caller's random numbers
        network = Glacier(config).eval()
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    return TrainedModel(network, frozenset(facts["skeletons"]), facts["training"], sha256)
