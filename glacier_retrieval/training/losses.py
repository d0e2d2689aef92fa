"""What training minimises: the spectral distance, the detector's set loss and the proposer's likelihood."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from glacier_retrieval.core.pieces import MAX_BREAKPOINTS
from glacier_retrieval.model.detector import Detection, soft_top_k
from glacier_retrieval.scoring.peaks import Peaks
from glacier_retrieval.scoring.similarity import align, align_bins
from glacier_retrieval.training.config import TrainingConfig

LAYER_DECAY = 0.9
LOSS_FLOOR = 1e-5  # below that of ranking, so that a peak which is barely predicted still pulls


def spectrum_loss(predicted: Peaks, measured: Peaks, config: TrainingConfig) -> Tensor:
    """[S]. Peaks that no fragment explains stay in the target."""
    if config.loss == "binned":
        fit = align_bins(predicted.binned(config.bin_width), measured.binned(config.bin_width), ("amax", "amax"))
        similarity = fit.cosine
    else:
        fit = align(predicted, measured)
        similarity = fit.entropy
    return 1 - similarity - config.likelihood_weight * fit.likelihood(LOSS_FLOOR)


def set_loss(detection: Detection, breakpoints: Tensor, pattern_counts: list[int]) -> Tensor:
    """Match queries to the first `pattern_counts` of each ion's [B, Q, N] targets, on every decoder layer."""
    costs = _matching_costs(detection, breakpoints)  # [L, B, Q, targets]
    layers, ions = costs.shape[:2]
    on_host = costs.detach().cpu().numpy()
    weights = np.zeros_like(on_host)
    for layer, ion in np.ndindex(layers, ions):
        queries, targets = linear_sum_assignment(np.nan_to_num(on_host[layer, ion, :, : pattern_counts[ion]]))
        weights[layer, ion, queries, targets] = LAYER_DECAY ** (layers - 1 - layer) / max(len(targets), 1)
    return (costs * torch.from_numpy(weights).to(costs.device)).sum() / ions


def _matching_costs(detection: Detection, breakpoints: Tensor) -> Tensor:
    """Cross-entropy of the atoms under the target's cardinality, plus that of the cardinality itself."""
    cardinalities = torch.arange(MAX_BREAKPOINTS + 1, device=breakpoints.device)
    is_k = (breakpoints.sum(-1, keepdim=True) == cardinalities).float()  # [B, targets, 4]
    soft = soft_top_k(detection.affinity[..., None, :], cardinalities[1:, None])  # [L, B, Q, 3, N]
    log_share = (soft / (soft.sum(-1, keepdim=True) + 1e-9) + 1e-9).log()
    wanted = (is_k[..., 1:] / cardinalities[1:])[..., None] * breakpoints[:, :, None]  # [B, targets, 3, N]
    return -(log_share.flatten(-2) @ wanted.flatten(-2).mT + detection.cardinality.log_softmax(-1) @ is_k.mT)


def proposal_loss(scores: Tensor, group: Tensor, group_weight: Tensor) -> Tensor:
    """Every observed formula should get probability, from whichever of its [B, P] pieces."""
    probability = torch.zeros_like(scores).scatter_add(1, group, scores.softmax(1))
    return -(group_weight * (probability + 1e-9).log()).sum(1).mean()
