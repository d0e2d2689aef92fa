import numpy as np
import pytest
import torch

from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import format_formula
from glacier_retrieval.core.packed import Example, Measurement
from glacier_retrieval.core.pieces import unpack_pieces
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.detector import Detection
from glacier_retrieval.training.batches import Lesson
from glacier_retrieval.training.config import RECIPES
from glacier_retrieval.training.losses import set_loss
from glacier_retrieval.training.optimiser import rate_factor, teacher_share
from tests.molecules import PARACETAMOL, components, ion_of


def labels_of(mz):
    ion, peak = ion_of(PARACETAMOL), Measurement(np.float32([mz]), np.float32([1]), Condition())
    return ion.graph, Lesson.of(Example(ion, "", "train", [peak]), ModelConfig()).labels


def test_magma_finds_the_aminophenol_of_paracetamol():
    graph, labels = labels_of(110.0600)
    fragments = unpack_pieces(labels.fragments, len(graph.atoms))
    assert format_formula(fragments[0] @ graph.composition) == "C6H6NO"
    freed = set().union(*(components(graph, np.flatnonzero(pattern)) for pattern in labels.breakpoints))
    assert {frozenset(np.flatnonzero(fragment).tolist()) for fragment in fragments} == freed


def test_a_peak_of_no_formula_gives_no_label():
    assert len(labels_of(110.5)[1].fragments) == 0


def test_the_set_loss_matches_queries_to_targets_on_every_layer():
    targets = torch.tensor([[[1.0, 0, 0, 0], [0, 1, 0, 1]]])
    right = Detection(400 * (targets - 0.5).expand(2, 1, 2, 4), 20 * torch.eye(4)[[1, 2]].expand(2, 1, 2, 4))
    best = set_loss(right, targets, [2])
    assert best.item() == pytest.approx(1.9 * np.log(2) / 2, abs=1e-3)  # only the entropy of the two-atom target
    assert set_loss(right, targets.flip(1), [2]).item() == pytest.approx(best.item())
    first_layer_wrong = Detection(torch.cat([-right.affinity[:1], right.affinity[1:]]), right.cardinality)
    assert set_loss(first_layer_wrong, targets, [2]) > best + 1


def test_the_papers_schedules():
    paper = RECIPES["paper"].training
    assert [teacher_share(paper, step) for step in (0, 4999, 5000, 7500)] == pytest.approx([1, 1, 0.9, 0.81])
    assert [rate_factor(paper, step, 0) for step in (2000, 7000, 12000)] == pytest.approx([1, 0.9, 0.81])
