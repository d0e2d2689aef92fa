"""The Graphormer encoder: a molecule and its adduct -> graph, atom and bond embeddings."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, one_hot, pad

from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.model.batch import IonBatch
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.features import ATOM_FEATURES, BOND_FEATURES, MAX_DISTANCE
from glacier_retrieval.model.layers import Attention, DropBranch, FeedForward

ADDUCT_SLOTS = 32  # room to support more adducts without changing the shape of stored weights


class Encoding(NamedTuple):
    graph: Tensor  # [B, 1, D]
    atoms: Tensor  # [B, N, D]
    bonds: Tensor  # [B, 2N, D] directed


class Encoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.atom_embedding = nn.Linear(ATOM_FEATURES, config.width)
        self.bond_embedding = nn.Linear(BOND_FEATURES, config.width)
        self.adduct_embedding = nn.Linear(ADDUCT_SLOTS + len(ELEMENTS) + 1, config.width)
        self.formula_embedding = nn.Linear(len(ELEMENTS), config.width)  # the graph token
        self.structure_bias = StructureBias(config)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.norm = nn.LayerNorm(config.width)
        self.bond_ends = nn.Linear(config.width, 2 * config.width)
        with torch.no_grad():  # an adduct that training never shows is then known by its composition alone
            self.adduct_embedding.weight[:, :ADDUCT_SLOTS] = 0

    def forward(self, ions: IonBatch) -> Encoding:
        adduct = torch.cat([one_hot(ions.adduct, ADDUCT_SLOTS), ions.adduct_change / 2, ions.charge[:, None]], -1)
        graph = self.formula_embedding(ions.formula.log1p()[:, None] / 2)
        tokens = torch.cat([graph, self.atom_embedding(ions.atom_features)], 1) + self.adduct_embedding(adduct)[:, None]
        bonds = self.bond_embedding(ions.bond_features).repeat(1, 2, 1)
        source, target = (pad(ends, (1, 0)).to(tokens.dtype) for ends in (ions.source, ions.target))
        bias = self.structure_bias(ions).to(tokens.dtype)
        for layer in self.layers:
            tokens = layer(tokens, bonds, source, target, bias)
        tokens = self.norm(tokens)
        as_source, as_target = self.bond_ends(tokens).chunk(2, -1)
        bonds = (source @ as_source + target @ as_target + bonds).relu()
        # Linear layers round differently on a strided view, which would make a result depend on the batch's size.
        return Encoding(tokens[:, :1].contiguous(), tokens[:, 1:].contiguous(), bonds)


class EncoderLayer(nn.Module):
    """Messages along the bonds, then attention over the whole molecule."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width)
        self.message = nn.Linear(config.width, config.width, bias=False)
        self.drop = DropBranch(config.dropout)
        self.attention = Attention(config, config.heads)
        self.feed_forward = FeedForward(config)

    def forward(self, tokens: Tensor, bonds: Tensor, source: Tensor, target: Tensor, bias: Tensor) -> Tensor:
        messages = (source @ self.norm(tokens) + bonds).relu()  # [B, 2N, D]
        tokens = tokens + self.drop(self.message(target.mT @ messages))
        return self.feed_forward(self.attention(tokens, bias))


class StructureBias(nn.Module):
    """Each head's preference between two atoms, from the length and the first bonds of their shortest path."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.path_embedding = nn.Linear(BOND_FEATURES, config.path_bonds * config.heads, bias=False)
        # Heads start out with ranges from near to far.
        slopes = 2.0 ** -torch.arange(config.heads)
        self.distance_embedding = nn.Parameter(-torch.arange(MAX_DISTANCE + 1)[:, None] * slopes)

    def forward(self, ions: IonBatch) -> Tensor:
        """[B, heads, 1 + N, 1 + N], the graph token first."""
        count, size, _, steps = ions.paths.shape
        by_bond = pad(self.path_embedding(ions.bond_features), (0, 0, 1, 0)).float()  # [B, 1 + N, steps * heads]
        table = torch.cat([self.distance_embedding, by_bond.view(-1, self.heads)])
        first_row = torch.arange(count, device=table.device).view(-1, 1, 1, 1) * (size + 1)
        path_rows = MAX_DISTANCE + 1 + (first_row + ions.paths) * steps + torch.arange(steps, device=table.device)
        rows = torch.cat([ions.distance[..., None], path_rows], -1)  # [B, N, N, 1 + steps]
        bias = embedding_bag(rows.flatten(0, 2), table, mode="sum").view(count, size, size, -1).permute(0, 3, 1, 2)
        return pad(bias.masked_fill(~ions.atom_mask[:, None, None], -torch.inf), (1, 0, 1, 0))
