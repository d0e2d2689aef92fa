"""Breakpoints -> fragments, batched on the device. A fragment is a mask over atoms; an empty one is padding."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from glacier_retrieval.model.batch import IonBatch


def connected_pieces(breakpoints: Tensor, ions: IonBatch) -> Tensor:
    """[B, Q, N] breakpoints -> [B, Q * N, N]: for each query and atom, the piece that the atom ends up in."""
    size = breakpoints.shape[-1]
    adjacency = ions.source.mT @ ions.target  # [B, N, N]
    adjacency = adjacency + torch.eye(size, dtype=adjacency.dtype, device=adjacency.device)
    kept = (ions.atom_mask[:, None] & ~breakpoints).to(adjacency.dtype)
    reach = adjacency[:, None] * kept[..., None] * kept[..., None, :]  # [B, Q, N, N]
    for _ in range((size - 1).bit_length()):  # each squaring doubles the length of the paths followed
        reach = (reach @ reach).clamp_(max=1)
    return reach.flatten(1, 2).bool()


def fill_slots(ranked: Tensor, ions: IonBatch, slots: int) -> Tensor:
    """[B, any, N] -> [B, slots, N]: the first fragments that differ, up to symmetry."""
    keys = (ranked.double() @ ions.symmetry_keys[..., None])[..., 0]
    sorted_keys, order = keys.sort(stable=True)
    first = torch.zeros_like(keys, dtype=torch.bool).scatter(1, order, sorted_keys > pad(sorted_keys, (1, -1)))
    slot = torch.where(first, first.cumsum(1) - 1, slots).clamp(max=slots)  # the rest lands in a spare slot
    rows = torch.arange(keys.shape[1], device=keys.device).expand_as(slot)
    chosen = slot.new_full((len(slot), slots + 1), -1).scatter(1, slot, rows)[:, :slots]
    return select(ranked, chosen.clamp(min=0)) & (chosen >= 0)[..., None]


def select(fragments: Tensor, rows: Tensor) -> Tensor:
    """[B, any, N], [B, F] -> [B, F, N]"""
    return fragments[torch.arange(len(rows), device=rows.device)[:, None], rows]
