"""Training recipes: the named ones, and users' changes to them in TOML."""

import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from candidates.errors import InputError
from glacier_retrieval.core.packed import PREDICTED_PEAKS
from glacier_retrieval.model.config import ModelConfig


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    epochs: int = 32
    patience: int = 0  # stop after this many epochs without a better validation loss; 0 never stops
    ions_per_step: int = 32
    spectra_per_ion: int = 3
    predicted_per_ion: int = 4  # in an epoch, predicted examples for each measured one, if the data has any
    peaks: int = 64
    hide_conditions: float = 0.15  # chance that a spectrum's energy is hidden, and the same for its instrument

    loss: str = "matched"  # or "binned": the paper's cosine distance over max-pooled bins
    bin_width: float = 0.01
    likelihood_weight: float = 0.5
    detector_weight: float = 0.1
    proposer_weight: float = 0.1
    decoys_per_ion: int = 0  # above 0, the contrastive loss is added
    contrastive_offset: float = 0.4  # the paper's delta

    # The share of ions that get MAGMa's fragments is teacher_decay ** (step // teacher_period - 1).
    teacher_period: int = 20
    teacher_decay: float = 0.7
    detector_floor: float = 0.3  # the detector's loss fades with the teacher, down to this share

    learning_rate: float = 0.002
    muon_rate: float = 0.01  # for the hidden matrices; 0 leaves them to AdamW
    weight_decay: float = 0.05
    schedule: str = "linear"  # or "stepped": the paper's
    warmup_steps: int = 100


@dataclass(frozen=True)
class Recipe:
    model: ModelConfig
    training: TrainingConfig


RECIPES = {
    "default": Recipe(ModelConfig(), TrainingConfig()),
    "finetune": Recipe(
        ModelConfig(),
        TrainingConfig(
            epochs=10, ions_per_step=16, teacher_decay=0.0, learning_rate=2e-4, muon_rate=1e-3, warmup_steps=10
        ),
    ),
    "distil": Recipe(
        ModelConfig(dropout=0.0), TrainingConfig(epochs=6, ions_per_step=64, peaks=PREDICTED_PEAKS, teacher_decay=0.0)
    ),
    "paper": Recipe(
        ModelConfig(
            width=256,
            heads=8,
            feed_forward=1024,
            encoder_layers=5,
            path_bonds=10,
            queries=200,
            detector_layers=4,
            fragment_slots=256,
            proposals_per_atom=0,
            fragment_layers=7,
            fragment_heads=8,
            neutral_losses=(),
            neutral_gains=(),
        ),
        TrainingConfig(
            epochs=200,
            patience=5,
            spectra_per_ion=1,
            peaks=50,
            hide_conditions=0.0,
            loss="binned",
            likelihood_weight=0.0,
            proposer_weight=0.0,
            teacher_period=2500,
            teacher_decay=0.9,
            detector_floor=0.0,
            learning_rate=4e-4,
            muon_rate=0.0,
            weight_decay=0.0,
            schedule="stepped",
            warmup_steps=2000,
        ),
    ),
}
_CHOICES = {"loss": ("matched", "binned"), "schedule": ("linear", "stepped")}
_MAY_BE_ZERO = {"seed", "patience", "proposals_per_atom", "decoys_per_ion", "predicted_per_ion"}
CONTRASTIVE_DECOYS = 5
Config = TypeVar("Config", ModelConfig, TrainingConfig)


def load_recipe(name_or_file: str | Path, base: str = "default") -> Recipe:
    """A file has an optional `base = "name"`, and the tables `[model]` and `[training]`."""
    if name_or_file in RECIPES:
        return RECIPES[str(name_or_file)]
    if not Path(name_or_file).is_file():
        raise InputError(f"'{name_or_file}' is neither a file nor one of the configurations {', '.join(RECIPES)}.")
    try:
        settings = tomllib.loads(Path(name_or_file).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{name_or_file} is not valid TOML: {error}.") from None
    base, model, training = settings.pop("base", base), settings.pop("model", {}), settings.pop("training", {})
    if settings or str(base) not in RECIPES or not (isinstance(model, dict) and isinstance(training, dict)):
        raise InputError(f"{name_or_file} may hold only base (one of {', '.join(RECIPES)}), [model] and [training].")
    recipe = Recipe(_changed(RECIPES[base].model, model), _changed(RECIPES[base].training, training))
    if recipe.model.width % recipe.model.heads or recipe.model.width % recipe.model.fragment_heads:
        raise InputError("The setting 'width' must be a multiple of 'heads' and of 'fragment_heads'.")
    return recipe


def _changed(config: Config, changes: dict[str, Any]) -> Config:
    known = [field.name for field in fields(config)]
    for name, value in changes.items():
        if name not in known:
            raise InputError(f"'{name}' is not a setting; choose from {', '.join(known)}.")
        default = getattr(config, name)
        if isinstance(default, str):
            valid = value in _CHOICES[name]
        elif isinstance(default, tuple):
            valid = isinstance(value, list) and all(isinstance(item, str) for item in value)
        else:
            least = 1 if isinstance(default, int) and name not in _MAY_BE_ZERO else 0
            valid = isinstance(value, (int, type(default))) and value >= least
        if not valid:
            raise InputError(f"The setting '{name}' cannot be {value!r}; its default is {default!r}.")
        config = replace(config, **{name: type(default)(value)})
    return config
