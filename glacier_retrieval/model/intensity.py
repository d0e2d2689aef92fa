"""Fragments -> intensities. All but a small head is shared between energies and instruments."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from glacier_retrieval.core.conditions import INSTRUMENTS, NCE_REFERENCE_MZ
from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.model.batch import ConditionBatch, IonBatch
from glacier_retrieval.model.channels import MASS_UNIT, ProductIons
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.encoder import Encoding
from glacier_retrieval.model.layers import Attention, DropBranch, FeedForward, padding_bias
from glacier_retrieval.model.pooling import CutPooling

MAX_BROKEN_BONDS = 6
ENERGY_BUMPS = 16
# How many counts of an element are told apart one by one; beyond that only the logarithm grows.
_COUNT_STEPS = {"C": 24, "H": 32, "N": 6, "O": 10, "S": 2, "F": 6, "Cl": 3, "Br": 2, "P": 2}


class FragmentEncoder(nn.Module):
    """Each fragment's token, from its cut, its formula, the formula lost and the other fragments."""

    step_element: Tensor
    step_count: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        steps = [(i, count) for i, element in enumerate(ELEMENTS) for count in range(_COUNT_STEPS.get(element, 1))]
        elements, counts = torch.tensor(steps).T
        self.register_buffer("step_element", one_hot(elements).T.float(), persistent=False)
        self.register_buffer("step_count", counts.float(), persistent=False)
        self.pooling = CutPooling(config.width, config.width)
        facts = 2 * (len(steps) + len(ELEMENTS)) + MAX_BROKEN_BONDS + 1
        self.formula_embedding = nn.Linear(facts, config.width, bias=False)
        self.layers = nn.ModuleList(FragmentLayer(config) for _ in range(config.fragment_layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, encoding: Encoding, ions: IonBatch, fragments: Tensor, formulas: Tensor) -> Tensor:
        """[B, F, N] fragments and their [B, F, E] formulas -> [B, F, D]"""
        pooled, cuts = self.pooling(encoding, ions, fragments)
        broken = (cuts @ ions.bond_order.repeat(1, 2)[..., None])[..., 0].long().clamp(max=MAX_BROKEN_BONDS)
        counts = torch.stack([formulas, ions.formula[:, None] - formulas], 2).to(pooled.dtype)  # [B, F, 2, E]
        steps = (counts @ self.step_element - self.step_count.to(pooled.dtype)).clamp_(0, 1)
        facts = [steps.flatten(2), counts.log1p().flatten(2), one_hot(broken, MAX_BROKEN_BONDS + 1).to(pooled.dtype)]
        tokens = pooled + self.formula_embedding(torch.cat(facts, -1))
        padding = padding_bias(fragments.any(-1), tokens.dtype)
        for layer in self.layers:
            tokens = layer(tokens, padding)
        return self.norm(tokens)


class FragmentLayer(nn.Module):
    """Each fragment by itself, then attention among the fragments."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.feed_forward = FeedForward(config)
        self.attention = Attention(config, config.fragment_heads)

    def forward(self, tokens: Tensor, padding: Tensor) -> Tensor:
        return self.attention(self.feed_forward(tokens), padding)


class IntensityHead(nn.Module):
    """Energy and instrument scale and shift a two-layer network over the fragment tokens."""

    def __init__(self, config: ModelConfig, channels: int) -> None:
        super().__init__()
        self.condition_embedding = nn.Linear(2 * ENERGY_BUMPS + 2 + len(INSTRUMENTS), config.width)
        self.graph = nn.Linear(config.width, config.width, bias=False)
        self.modulation = nn.Linear(config.width, 2 * config.width)
        self.first = nn.Linear(config.width, config.width, bias=False)
        self.drop = DropBranch(config.dropout)
        self.second = nn.Linear(config.width, config.width)
        self.channel_head = nn.Linear(config.width, channels)

    def forward(self, tokens: Tensor, graph: Tensor, products: ProductIons, conditions: ConditionBatch) -> Tensor:
        """[S, F * C] square-root intensities, summing to 1."""
        ion = conditions.ion
        features = _condition_features(conditions, products.precursor_mass[ion] * MASS_UNIT)
        context = (self.condition_embedding(features)[:, None] + self.graph(graph)[ion]).relu()
        scale, shift = self.modulation(context).chunk(2, -1)  # [S, 1, D]
        hidden = torch.addcmul(shift, self.first(tokens).index_select(0, ion), 1 + scale).relu_()
        logits = self.channel_head(self.second(self.drop(hidden)).relu_())  # [S, F, C]
        elsewhere = conditions.instrument != INSTRUMENTS.index("orbitrap")
        absent = ~products.possible[ion] | (elsewhere[:, None, None] & products.needs_orbitrap)
        return logits.float().masked_fill_(absent, -torch.inf).flatten(1).softmax(-1)


def _condition_features(conditions: ConditionBatch, precursor_mz: Tensor) -> Tensor:
    """[S, features]: Gaussian bumps over the roots of the absolute and the normalised energy, and the flags."""
    absolute, normalised = conditions.energy, conditions.energy * NCE_REFERENCE_MZ / precursor_mz
    positions = torch.stack([absolute.sqrt() / 0.9, normalised.sqrt() / 1.3], -1).clamp(max=ENERGY_BUMPS - 1)
    bumps = (-0.5 * (positions[..., None] - torch.arange(ENERGY_BUMPS, device=positions.device)) ** 2).exp()
    flags = torch.stack([conditions.energy.isnan(), conditions.stepped], -1)
    return torch.cat([bumps.nan_to_num().flatten(1), flags, one_hot(conditions.instrument, len(INSTRUMENTS))], -1)
