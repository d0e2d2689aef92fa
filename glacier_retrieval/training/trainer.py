"""One network under training: its steps, its validation and its checkpoint."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from glacier_retrieval.core.storage import load_arrays, save_arrays
from glacier_retrieval.model.batch import ConditionBatch, IonBatch
from glacier_retrieval.model.devices import mixed_precision
from glacier_retrieval.model.glacier import Fragmentation, Glacier
from glacier_retrieval.scoring.peaks import Peaks
from glacier_retrieval.scoring.similarity import align
from glacier_retrieval.training.batches import VALIDATION_SPECTRA, Batch, Lesson, make_batch, similar_sizes
from glacier_retrieval.training.config import Recipe
from glacier_retrieval.training.contrastive import batch_decoys, ranking_loss
from glacier_retrieval.training.losses import proposal_loss, set_loss, spectrum_loss
from glacier_retrieval.training.optimiser import Optimiser, teacher_share

CHECKPOINT_VERSION = 1


class Trainer:
    def __init__(self, network: Glacier, recipe: Recipe, device: torch.device) -> None:
        self.network, self.recipe, self.device = network.to(device), recipe, device
        self.optimiser = Optimiser(self.network, recipe.training)

    def step(self, lessons: Sequence[Lesson], step: int, progress: float) -> float:
        """Learn from one batch, and return its spectral loss.

        The paper weights a taught and an untaught pass by w and 1 - w. Teaching each ion with chance w has the
        same expected loss in one pass. Every draw derives from the step's number, so a resumed run repeats it.
        """
        config, rng = self.recipe.training, np.random.default_rng([self.recipe.training.seed, step])
        torch.manual_seed(int(rng.integers(1 << 62)))
        teach = teacher_share(config, step)
        batch = make_batch(
            lessons,
            self.recipe,
            self.device,
            rng,
            spectra_per_ion=config.spectra_per_ion,
            hide=config.hide_conditions,
            teach=teach,
        )
        self.network.train()
        fragmentation, predicted = self._predict(batch.ions, batch.conditions, batch.taught)
        spectral = self._loss(predicted, lessons, batch, rng) @ batch.spectrum_weight
        detector = set_loss(fragmentation.detection, batch.breakpoints, batch.pattern_counts)
        proposer = proposal_loss(fragmentation.proposal_scores, batch.proposal_group, batch.group_weight)
        detector_weight = config.detector_weight * max(teach, config.detector_floor)
        (spectral + detector_weight * detector + config.proposer_weight * proposer).backward()
        self.optimiser.step(step, progress)
        return spectral.item()

    @torch.no_grad()
    def validate(self, lessons: Sequence[Lesson]) -> dict[str, float]:
        """Means over ions, with the network's own fragments, on square-root intensities matched by tolerance."""
        self.network.eval()
        rng, totals = np.random.default_rng(0), Counter[str]()
        for group in similar_sizes(lessons, self.recipe.training.ions_per_step, rng):
            batch = make_batch(group, self.recipe, self.device, rng, spectra_per_ion=VALIDATION_SPECTRA)
            _, predicted = self._predict(batch.ions, batch.conditions)
            fit = align(predicted.merged(), batch.measured)
            figures = {
                "loss": self._loss(predicted, group, batch, rng),
                "cosine": fit.cosine,
                "entropy": fit.entropy,
                "coverage": (fit.measured * (fit.matched > 0)).sum(1),
            }
            share = len(group) / len(lessons)
            totals.update({name: share * (values @ batch.spectrum_weight).item() for name, values in figures.items()})
        return dict(totals)

    def _predict(
        self, ions: IonBatch, conditions: ConditionBatch, taught: Tensor | None = None
    ) -> tuple[Fragmentation, Peaks]:
        with mixed_precision(self.device):
            fragmentation = self.network(ions, taught)
            intensities = self.network.intensities(fragmentation, conditions)
        return fragmentation, Peaks(fragmentation.mz[conditions.ion], intensities)

    def _loss(self, predicted: Peaks, lessons: Sequence[Lesson], batch: Batch, rng: np.random.Generator) -> Tensor:
        """[S] the spectral loss, and in contrastive training the ranking loss."""
        config = self.recipe.training
        loss = spectrum_loss(predicted, batch.measured, config)
        if config.decoys_per_ion and (decoys := batch_decoys(lessons, batch, self.recipe, rng)):
            _, wrong = self._predict(decoys.ions, decoys.conditions)
            measured = batch.measured.rows(decoys.contested.repeat_interleave(config.decoys_per_ion))
            true_fit = align(predicted, batch.measured).entropy[decoys.contested, None]
            fits = torch.cat([true_fit, align(wrong, measured).entropy.view(len(true_fit), -1)], 1)
            loss = loss.index_add(0, decoys.contested, ranking_loss(1 - fits, config.contrastive_offset))
        return loss

    def save(self, path: Path, facts: dict[str, Any]) -> None:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        save_arrays(path, "checkpoint", CHECKPOINT_VERSION, weights | self.optimiser.state(), facts)

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.network.load_state_dict({name: torch.tensor(a) for name, a in arrays.items() if "/" not in name})
        self.optimiser.restore({name: array for name, array in arrays.items() if "/" in name})


def load_checkpoint(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    return load_arrays(path, "checkpoint", CHECKPOINT_VERSION)
