"""Labelled examples -> the tensors of one training step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.packed import Example
from glacier_retrieval.core.pieces import unpack_pieces
from glacier_retrieval.model.batch import ConditionBatch, IonBatch, batch_conditions, batch_ions
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks
from glacier_retrieval.training.config import Recipe
from glacier_retrieval.training.labels import Labels, label

VALIDATION_SPECTRA = 8  # per ion


@dataclass(frozen=True, slots=True)
class Lesson:
    example: Example
    proposals: np.ndarray
    labels: Labels

    @classmethod
    def of(cls, example: Example, config: ModelConfig) -> "Lesson":
        proposals = config.propose(example.ion.graph)
        return cls(example, proposals, label(example, proposals))


@dataclass
class Batch:
    ions: IonBatch
    conditions: ConditionBatch
    measured: Peaks  # [S, peaks] square-root intensities
    spectrum_weight: Tensor  # [S] every ion counts the same; sums to 1
    taught: Tensor  # [B, F, N] bool, empty for ions that use their own fragments
    breakpoints: Tensor  # [B, Q, N] targets
    pattern_counts: list[int]  # [B] how many of those rows are targets
    proposal_group: Tensor  # [B, P]
    group_weight: Tensor  # [B, P]


def similar_sizes(lessons: Sequence[Lesson], per_step: int, rng: np.random.Generator) -> list[list[Lesson]]:
    """One epoch in random order, each step of molecules that need about the same padding."""
    sizes = np.array([lesson.example.ion.graph.size for lesson in lessons])
    order = np.argsort(sizes + rng.uniform(0, 5, len(sizes)))
    steps = [[lessons[i] for i in order[start : start + per_step]] for start in range(0, len(order), per_step)]
    return [steps[i] for i in rng.permutation(len(steps))]


def make_batch(
    lessons: Sequence[Lesson],
    recipe: Recipe,
    device: torch.device,
    rng: np.random.Generator,
    *,
    spectra_per_ion: int,
    hide: float = 0.0,
    teach: float = 0.0,
) -> Batch:
    """`hide` is the chance that an energy or instrument is withheld; `teach` that an ion gets MAGMa's fragments."""
    ions = batch_ions([x.example.ion for x in lessons], [x.proposals for x in lessons], recipe.model, device)
    count, proposals, size = ions.proposals.shape
    taught = np.zeros((count, recipe.model.fragment_slots, 16), dtype=np.uint8)
    breakpoints = np.zeros((count, recipe.model.queries, size), dtype=np.float32)
    proposal_group = np.zeros((count, proposals), dtype=np.int64)
    group_weight = np.zeros((count, proposals), dtype=np.float32)
    owners, conditions, spectra, weights = [], [], [], []
    for row, lesson in enumerate(lessons):
        if rng.random() < teach:
            _fill(taught[row], lesson.labels.fragments)
        _fill(breakpoints[row], lesson.labels.breakpoints)
        _fill(proposal_group[row], lesson.labels.proposal_group)
        _fill(group_weight[row], lesson.labels.group_weight)
        drawn = rng.permutation(len(lesson.example.measurements))[:spectra_per_ion]
        for measurement in (lesson.example.measurements[i] for i in drawn):
            owners.append(row)
            conditions.append(_hidden(measurement.condition, hide, rng))
            spectra.append(measurement.roots(recipe.training.peaks))
            weights.append(1 / len(drawn) / count)
    return Batch(
        ions,
        batch_conditions(owners, conditions, device),
        stack_peaks(spectra).to(device),
        torch.tensor(weights, device=device),
        torch.from_numpy(unpack_pieces(taught, size).view(bool)).to(device),
        torch.from_numpy(breakpoints).to(device),
        [min(len(lesson.labels.breakpoints), recipe.model.queries) for lesson in lessons],
        torch.from_numpy(proposal_group).to(device),
        torch.from_numpy(group_weight).to(device),
    )


def _fill(padded: np.ndarray, values: np.ndarray) -> None:
    corner = tuple(slice(min(sizes)) for sizes in zip(padded.shape, values.shape, strict=True))
    padded[corner] = values[corner]


def _hidden(condition: Condition, chance: float, rng: np.random.Generator) -> Condition:
    """Users' files mostly lack both, so two thirds of the hidings take both at once."""
    draw = rng.random() / chance if chance else np.inf
    return Condition(
        () if draw < 1 else condition.energies, "unknown" if 1 / 3 < draw < 4 / 3 else condition.instrument
    )
