"""Contrastive fine-tuning: the true structure should fit its spectrum better than its decoys do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glacier_retrieval.core.ion import Ion
from glacier_retrieval.model.batch import ConditionBatch, IonBatch, batch_ions
from glacier_retrieval.training.batches import Batch, Lesson
from glacier_retrieval.training.config import Recipe

TEMPERATURE = 0.05
SINKHORN_ITERATIONS = 10


class Decoys(NamedTuple):
    ions: IonBatch
    conditions: ConditionBatch  # [contested * K] each contested spectrum's, for each of its K decoys
    contested: Tensor  # [contested] the batch's spectra whose ions have decoys


def batch_decoys(lessons: Sequence[Lesson], batch: Batch, recipe: Recipe, rng: np.random.Generator) -> Decoys | None:
    """An ion with too few decoys repeats some."""
    count, device, examples = recipe.training.decoys_per_ion, batch.spectrum_weight.device, [x.example for x in lessons]
    ions = [
        Ion(example.decoys[index], example.ion.adduct)
        for example in examples
        if example.decoys
        for index in np.resize(rng.permutation(len(example.decoys)), count).tolist()
    ]
    if not ions:
        return None
    has_decoys, own = torch.tensor([bool(example.decoys) for example in examples], device=device), batch.conditions
    contested = has_decoys[own.ion].nonzero()[:, 0]
    first = (has_decoys.cumsum(0) - 1)[own.ion[contested]] * count
    rows, spectra = first[:, None] + torch.arange(count, device=device), contested.repeat_interleave(count)
    conditions = ConditionBatch(rows.flatten(), own.energy[spectra], own.stepped[spectra], own.instrument[spectra])
    proposals = [recipe.model.propose(ion.graph) for ion in ions]
    return Decoys(batch_ions(ions, proposals, recipe.model, device), conditions, contested)


def ranking_loss(distances: Tensor, offset: float) -> Tensor:
    """[S, 1 + K] distances, the truth's first -> [S]. It is 0 once the truth is first with a chance of 1 - `offset`.

    Sinkhorn's iterations softly assign the structures to ranks, at the cost of the gap to each rank's distance.
    """
    by_rank = distances.detach().sort().values
    log_plan = -(distances[:, :, None] - by_rank[:, None]).abs() / TEMPERATURE  # [S, structure, rank]
    for _ in range(SINKHORN_ITERATIONS):
        log_plan = log_plan.log_softmax(2).log_softmax(1)
    return (-(log_plan[:, 0, 0].exp() + offset).log()).relu()
