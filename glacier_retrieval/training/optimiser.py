"""Muon for the hidden matrices and AdamW for the rest, under one schedule."""

import math
import re
from typing import Any

import numpy as np
import torch
from torch import nn

from glacier_retrieval.training.config import TrainingConfig

GRADIENT_LIMIT = 5.0
_INPUT_OR_OUTPUT = re.compile(r"(_embedding|_head)(\.weight)?$")


class Optimiser:
    def __init__(self, network: nn.Module, config: TrainingConfig) -> None:
        self.config, self.parameters = config, dict(network.named_parameters())
        matrices = {name: p for name, p in self.parameters.items() if p.ndim == 2}
        hidden = {name for name in matrices if config.muon_rate and not _INPUT_OR_OUTPUT.search(name)}
        groups: list[dict[str, Any]] = [
            {"params": [p for name, p in matrices.items() if name not in hidden]},
            {"params": [p for p in self.parameters.values() if p.ndim != 2], "weight_decay": 0.0},
        ]
        adamw = torch.optim.AdamW(groups, config.learning_rate, weight_decay=config.weight_decay, fused=True)
        self.parts: list[torch.optim.Optimizer] = [adamw]
        if hidden:
            for_muon = [p for name, p in matrices.items() if name in hidden]
            self.parts.append(torch.optim.Muon(for_muon, config.muon_rate, weight_decay=config.weight_decay))

    def step(self, step: int, progress: float) -> None:
        """`progress` is the share of the run that is over."""
        nn.utils.clip_grad_value_(self.parameters.values(), GRADIENT_LIMIT)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = part.defaults["lr"] * rate_factor(self.config, step, progress)
            part.step()
            part.zero_grad()

    def state(self) -> dict[str, np.ndarray]:
        return {
            f"{name}/{key}": value.cpu().numpy()
            for part in self.parts
            for name, parameter in self.parameters.items()
            for key, value in part.state.get(parameter, {}).items()
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        owner = {p: part for part in self.parts for group in part.param_groups for p in group["params"]}
        for entry, value in state.items():
            name, key = entry.split("/")
            parameter = self.parameters[name]
            owner[parameter].state[parameter][key] = torch.tensor(value, device=parameter.device)


def rate_factor(config: TrainingConfig, step: int, progress: float) -> float:
    warmed = (step + 1) / config.warmup_steps
    if config.schedule == "stepped":
        return 1 - math.exp(-warmed) if warmed < 1 else 0.9 ** ((step + 1 - config.warmup_steps) // 5000)
    return min(warmed, 1.0, max(1 - progress, 0.0) / 0.7)


def teacher_share(config: TrainingConfig, step: int) -> float:
    """The paper's w_magma. A decay of 0 never teaches."""
    return config.teacher_decay ** max(step // config.teacher_period - 1, 0) if config.teacher_decay else 0.0
