"""Where the network runs, and in which precision."""

from functools import cache

import numpy as np
import torch

from candidates.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.split(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"'{name}' is not a device; use auto, cpu or cuda.")
    if name != "cpu" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA GPU on this machine; use --device cpu.")
    return torch.device(name)


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a copy to the GPU does not wait for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


@cache
def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it, else float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))
