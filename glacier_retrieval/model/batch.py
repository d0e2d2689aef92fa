"""Ions and conditions as padded tensors.

Shapes throughout the model: B ions, N atoms, 2N directed bonds, P proposals, Q queries, F fragments,
C channels, S spectra, E elements, D width.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from glacier_retrieval.core.adducts import SUPPORTED
from glacier_retrieval.core.conditions import INSTRUMENTS, Condition
from glacier_retrieval.core.ion import Ion
from glacier_retrieval.core.pieces import unpack_pieces
from glacier_retrieval.model import features
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.devices import send


@dataclass
class IonBatch:
    atom_features: Tensor  # [B, N, ATOM_FEATURES]
    composition: Tensor  # [B, N, E] each atom with its hydrogens
    symmetry_keys: Tensor  # [B, N] float64
    bond_features: Tensor  # [B, N, BOND_FEATURES]
    bond_atoms: Tensor  # [B, N, 2]
    bond_order: Tensor  # [B, N], 0 for padding
    distance: Tensor  # [B, N, N]
    paths: Tensor  # [B, N, N, path_bonds] bond numbers from 1; 0 past the path's end
    proposals: Tensor  # [B, P, N] bool
    adduct: Tensor  # [B] index into SUPPORTED
    adduct_change: Tensor  # [B, E]
    charge: Tensor  # [B]

    @cached_property
    def atom_mask(self) -> Tensor:
        """[B, N]"""
        return self.symmetry_keys > 0

    @cached_property
    def formula(self) -> Tensor:
        """[B, E] of the molecule."""
        return self.composition.sum(1)

    @cached_property
    def source(self) -> Tensor:
        """[B, 2N, N] one-hot start of each bond, taken in both directions."""
        ends = one_hot(self.bond_atoms, self.atom_mask.shape[1]) * (self.bond_order > 0)[..., None, None]
        return torch.cat(ends.unbind(2), 1).float()

    @cached_property
    def target(self) -> Tensor:
        """[B, 2N, N] one-hot end of each directed bond."""
        return self.source.roll(self.bond_order.shape[1], 1)


@dataclass
class ConditionBatch:
    ion: Tensor  # [S] which ion of the batch
    energy: Tensor  # [S] eV, NaN when unknown
    stepped: Tensor  # [S] bool
    instrument: Tensor  # [S] index into INSTRUMENTS


def batch_ions(
    ions: Sequence[Ion], proposals: Sequence[np.ndarray], config: ModelConfig, device: torch.device
) -> IonBatch:
    graphs, size = [ion.graph for ion in ions], max(ion.graph.size for ion in ions)
    ends = np.cumsum([(0, 0), *((len(graph.atoms), len(graph.bonds)) for graph in graphs)], 0)
    atoms, bonds = np.concatenate([graph.atoms for graph in graphs]), np.concatenate([graph.bonds for graph in graphs])
    pieces = np.zeros((len(ions), config.proposal_count(size), 16), dtype=np.uint8)
    for padded, proposed in zip(pieces, proposals, strict=True):
        padded[: len(proposed)] = proposed
    arrays = (
        *features.padded_features(atoms, bonds, ends, size, config.path_bonds),
        unpack_pieces(pieces, size).view(bool),
        np.array([SUPPORTED.index(ion.adduct) for ion in ions]),
        np.array([ion.adduct.change for ion in ions], dtype=np.float32),
        np.array([ion.adduct.charge for ion in ions], dtype=np.float32),
    )
    return IonBatch(*(send(array, device) for array in arrays))


def batch_conditions(ions: Sequence[int], conditions: Sequence[Condition], device: torch.device) -> ConditionBatch:
    columns = (
        np.array(ions, dtype=np.int64),
        np.array([condition.mean_energy for condition in conditions], dtype=np.float32),
        np.array([condition.stepped for condition in conditions], dtype=bool),
        np.array([INSTRUMENTS.index(condition.instrument) for condition in conditions], dtype=np.int64),
    )
    return ConditionBatch(*(send(column, device) for column in columns))
