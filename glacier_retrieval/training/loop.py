"""A whole training run: epochs, the time budget, validation and resuming."""

import hashlib
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch

from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from glacier_retrieval.core.packed import PREDICTED, Example
from glacier_retrieval.model.checkpoint import TrainedModel, save_model
from glacier_retrieval.model.glacier import Glacier
from glacier_retrieval.training.batches import Lesson, similar_sizes
from glacier_retrieval.training.config import Recipe, TrainingConfig
from glacier_retrieval.training.trainer import Trainer, load_checkpoint

CHECKPOINT_SECONDS = 120


@dataclass
class RunState:
    run: str  # a digest of the data and settings
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0  # the share of the epochs or of the time budget that is used, whichever is more
    best_loss: float = math.inf
    stale_epochs: int = 0


def train(
    examples: Sequence[Example],
    output: str | Path,
    recipe: Recipe,
    device: torch.device,
    *,
    init: TrainedModel | None = None,
    minutes: float | None = None,
    progress: Progress = no_progress,
    report: Callable[[str], None] = lambda line: None,
) -> None:
    """Write the model with the best validation loss to `output`. The same call resumes an interrupted run."""
    if init:
        recipe = replace(recipe, model=replace(init.network.config, dropout=recipe.model.dropout))
    config, checkpoint = recipe.training, Path(f"{output}.checkpoint")
    if config.decoys_per_ion and not any(example.decoys for example in examples):
        raise InputError("Contrastive training needs decoys, and the data has none; pack it again with --decoys.")
    examples = _used(examples, config)
    torch.manual_seed(config.seed)
    network = Glacier(recipe.model)
    if init:
        network.load_state_dict(init.network.state_dict())
    trainer = Trainer(network, recipe, device)
    state = _start(trainer, checkpoint, _digest(examples, recipe, init), report)
    training, predicted, validation = _lessons(examples, recipe, progress)
    skeletons = frozenset(lesson.example.skeleton for lesson in training).union(init.skeletons if init else ())
    added = min(len(predicted), config.predicted_per_ion * len(training))  # each epoch takes the next so many
    per_epoch = math.ceil((len(training) + added) / config.ions_per_step)
    started, saved_at = time.monotonic() - state.seconds, state.seconds
    while state.progress < 1 and state.stale_epochs < (config.patience or math.inf):
        epoch, done = divmod(state.step, per_epoch)
        taken = training + [predicted[index % len(predicted)] for index in range(epoch * added, (epoch + 1) * added)]
        steps, losses = similar_sizes(taken, config.ions_per_step, np.random.default_rng([config.seed, 0, epoch])), []
        for lessons in steps[done:]:
            if state.seconds - saved_at > CHECKPOINT_SECONDS:
                trainer.save(checkpoint, asdict(state))
                saved_at = state.seconds
            losses.append(trainer.step(lessons, state.step, state.progress))
            if not math.isfinite(losses[-1]):
                raise InputError("Training diverged; delete the checkpoint and lower the learning rates.")
            state.step, state.seconds = state.step + 1, time.monotonic() - started
            state.progress = max(state.step / (per_epoch * config.epochs), state.seconds / 60 / (minutes or math.inf))
            progress("Training", min(int(1000 * state.progress), 1000), 1000)
            if state.progress >= 1:
                break
        figures = trainer.validate(validation)
        shown = "".join(f", val {name} {value:.4f}" for name, value in figures.items())
        report(f"Epoch {epoch + 1}, {state.seconds / 60:.1f} min: loss {np.mean(losses):.4f}{shown}")
        state.stale_epochs += 1
        if not figures or figures["loss"] < state.best_loss:
            state.best_loss, state.stale_epochs = figures.get("loss", math.inf), 0
            record = {"config": asdict(config), "steps": state.step, "validation": figures}
            save_model(output, trainer.network, skeletons, record)
        trainer.save(checkpoint, asdict(state))
    checkpoint.unlink()


def _start(trainer: Trainer, checkpoint: Path, run: str, report: Callable[[str], None]) -> RunState:
    if not checkpoint.exists():
        return RunState(run)
    arrays, facts = load_checkpoint(checkpoint)
    if facts["run"] != run:
        raise InputError(f"{checkpoint} is from a run with other data or settings; delete it or choose another output.")
    trainer.restore(arrays)
    report(f"Resuming at step {facts['step']}.")
    return RunState(**facts)


def _used(examples: Sequence[Example], config: TrainingConfig) -> list[Example]:
    """The train and val folds, then in random order as many predicted examples as the epochs have room for."""
    measured = [example for example in examples if example.fold in ("train", "val")]
    predicted = [example for example in examples if example.fold == PREDICTED]
    random.Random(config.seed).shuffle(predicted)
    return measured + predicted[: config.epochs * config.predicted_per_ion * len(measured)]


def _lessons(examples: Sequence[Example], recipe: Recipe, progress: Progress) -> tuple[list[Lesson], ...]:
    """The train, predicted and val folds, labelled. An ion of which no peak can be explained teaches nothing."""
    folds: dict[str, list[Lesson]] = defaultdict(list)
    for done, example in enumerate(examples, 1):
        folds[example.fold].append(Lesson.of(example, recipe.model))
        progress("Labelling", done, len(examples))
    training = [lesson for lesson in folds["train"] if len(lesson.labels.fragments)]
    if not training:
        raise InputError("No training spectrum has a peak that its structure explains; check structures and adducts.")
    return training, folds[PREDICTED], folds["val"]


def _digest(examples: Sequence[Example], recipe: Recipe, init: TrainedModel | None) -> str:
    digest = hashlib.sha256(f"{recipe}{init and init.sha256}".encode())
    for example in examples:
        digest.update(f"{example.skeleton}{example.ion.adduct}{example.fold}".encode())
        digest.update(b"".join(decoy.bonds.tobytes() for decoy in example.decoys))
        for measurement in example.measurements:
            digest.update(
                measurement.mz.tobytes() + measurement.intensity.tobytes() + repr(measurement.condition).encode()
            )
    return digest.hexdigest()
