"""Pre-norm residual blocks."""

import torch
from torch import Tensor, nn

from glacier_retrieval.model.config import ModelConfig


class Attention(nn.Module):
    """Tokens attend to `memory`, or to each other. For so few tokens, plain products beat the fused kernel."""

    def __init__(self, config: ModelConfig, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(config.width)
        self.query = nn.Linear(config.width, config.width)
        self.key_value = nn.Linear(config.width, 2 * config.width, bias=False)
        self.out = nn.Linear(config.width, config.width, bias=False)
        self.drop = DropBranch(config.dropout)

    def forward(self, tokens: Tensor, bias: Tensor | None = None, memory: Tensor | None = None) -> Tensor:
        normed = self.norm(tokens)
        parts = (self.query(normed), *self.key_value(normed if memory is None else memory).chunk(2, -1))
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        scores = (query * query.shape[-1] ** -0.5) @ key.mT  # [B, heads, tokens, memory]
        attended = (scores if bias is None else scores.add_(bias)).softmax(-1, dtype=value.dtype) @ value
        return tokens + self.drop(self.out(attended.transpose(1, 2).flatten(2)))


def padding_bias(real: Tensor, dtype: torch.dtype) -> Tensor:
    """[B, tokens] bool -> [B, 1, 1, tokens] attention bias that hides the padding."""
    return real.to(dtype).log()[:, None, None]


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.LayerNorm(config.width),
            nn.Linear(config.width, config.feed_forward),
            nn.ReLU(inplace=True),
            nn.Linear(config.feed_forward, config.width, bias=False),
            DropBranch(config.dropout),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.branch(tokens)


class DropBranch(nn.Module):
    """Dropout with one draw per ion and feature, shared by the ion's tokens: far fewer random numbers."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, tokens: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return tokens
        return tokens * nn.functional.dropout(torch.ones_like(tokens[:, :1]), self.rate)
