"""The query detector: each query names up to three atoms at which the molecule breaks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from glacier_retrieval.core.pieces import MAX_BREAKPOINTS
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.encoder import Encoding
from glacier_retrieval.model.layers import Attention, FeedForward, padding_bias

TEMPERATURE = 15.0


class Detection(NamedTuple):
    """What each of the L decoder layers detects."""

    affinity: Tensor  # [L, B, Q, N], -inf for padding
    cardinality: Tensor  # [L, B, Q, 4] logits for 0 to 3 breakpoints

    def breakpoints(self) -> Tensor:
        """[B, Q, N] bool, from the last layer. The soft top-k keeps the order, so this is a plain top-k."""
        strongest = self.affinity[-1].topk(MAX_BREAKPOINTS).indices
        used = torch.arange(MAX_BREAKPOINTS, device=strongest.device) < self.cardinality[-1].argmax(-1, keepdim=True)
        return torch.zeros_like(self.affinity[-1], dtype=torch.bool).scatter(-1, strongest, used)


def soft_top_k(affinity: Tensor, k: Tensor) -> Tensor:
    """One LinSAT projection step, in closed form, towards k chosen atoms: [..., N] in [0, 1]."""
    real = affinity.isfinite()
    chosen = (affinity / TEMPERATURE).sigmoid()
    passed = (1 - chosen) * real
    chosen = k * chosen / (chosen.sum(-1, keepdim=True) + 1e-9)
    passed = (real.sum(-1, keepdim=True) - k).clamp(min=0) * passed / (passed.sum(-1, keepdim=True) + 1e-9)
    return chosen / (chosen + passed + 1e-9)


class Detector(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.query_embedding = nn.Parameter(nn.init.orthogonal_(torch.empty(config.queries, config.width), gain=8))
        self.layers = nn.ModuleList(DecoderLayer(config) for _ in range(config.detector_layers))
        self.norm = nn.LayerNorm(config.width)
        self.atom_key = nn.Linear(config.width, config.width)
        self.cardinality_head = nn.Linear(config.width, MAX_BREAKPOINTS + 1)

    def forward(self, encoding: Encoding, atom_mask: Tensor) -> Detection:
        memory = torch.cat([encoding.graph, encoding.atoms], 1)
        padding = padding_bias(pad(atom_mask, (1, 0), value=True), memory.dtype)
        queries, by_layer = self.query_embedding.to(memory.dtype).expand(len(memory), -1, -1), []
        for layer in self.layers:
            queries = layer(queries, memory, padding)
            by_layer.append(queries)
        decoded = self.norm(torch.stack(by_layer))  # [L, B, Q, D]
        affinity = (decoded @ self.atom_key(encoding.atoms).mT).float()
        return Detection(affinity.masked_fill(~atom_mask[:, None], -torch.inf), self.cardinality_head(decoded).float())


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.cross_attention = Attention(config, config.heads)
        self.self_attention = Attention(config, config.heads)
        self.feed_forward = FeedForward(config)

    def forward(self, queries: Tensor, memory: Tensor, padding: Tensor) -> Tensor:
        return self.feed_forward(self.self_attention(self.cross_attention(queries, padding, memory)))
