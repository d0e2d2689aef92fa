"""GLACIER: detect a molecule's fragments in one pass, then predict the intensity of each ion they give."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from glacier_retrieval.model.batch import ConditionBatch, IonBatch
from glacier_retrieval.model.channels import MASS_UNIT, Channels, ProductIons
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.detector import Detection, Detector
from glacier_retrieval.model.encoder import Encoder
from glacier_retrieval.model.fragments import connected_pieces, fill_slots, select
from glacier_retrieval.model.intensity import FragmentEncoder, IntensityHead
from glacier_retrieval.model.proposer import Proposer


@dataclass
class Fragmentation:
    """All that is known of a batch of ions before the energy is."""

    detection: Detection
    proposal_scores: Tensor  # [B, P]
    fragments: Tensor  # [B, F, N] bool
    products: ProductIons
    tokens: Tensor  # [B, F, D]
    graph: Tensor  # [B, 1, D]

    @property
    def mz(self) -> Tensor:
        """[B, F * C] float64"""
        return self.products.mass.flatten(1).double() * MASS_UNIT


class Glacier(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config)
        self.detector = Detector(config)
        self.proposer = Proposer(config)
        self.channels = Channels(config.neutral_losses, config.neutral_gains)
        self.fragment_encoder = FragmentEncoder(config)
        self.intensity_head = IntensityHead(config, len(self.channels))

    def forward(self, ions: IonBatch, taught: Tensor | None = None) -> Fragmentation:
        """Ions that have `taught` fragments [B, F, N] use those in place of their own: teacher forcing."""
        encoding = self.encoder(ions)
        detection = self.detector(encoding, ions.atom_mask)
        proposal_scores = self.proposer(encoding, ions)
        fragments = self.build_fragments(ions, detection, proposal_scores)
        if taught is not None:
            fragments = torch.where(taught.any(dim=(1, 2), keepdim=True), taught, fragments)
        with torch.autocast(fragments.device.type, enabled=False):
            formulas = fragments.float() @ ions.composition  # [B, F, E]
        tokens = self.fragment_encoder(encoding, ions, fragments, formulas)
        products = self.channels(formulas, ions)
        return Fragmentation(detection, proposal_scores, fragments, products, tokens, encoding.graph)

    def intensities(self, fragmentation: Fragmentation, conditions: ConditionBatch) -> Tensor:
        """[S, F * C] square-root intensities, summing to 1, at `fragmentation.mz[conditions.ion]`."""
        return self.intensity_head(fragmentation.tokens, fragmentation.graph, fragmentation.products, conditions)

    @torch.no_grad()
    def build_fragments(self, ions: IonBatch, detection: Detection, proposal_scores: Tensor) -> Tensor:
        """[B, F, N]: the whole molecule, the detected pieces, then the best proposals while slots are free."""
        slots = self.config.fragment_slots
        detected = connected_pieces(detection.breakpoints(), ions)
        proposed = select(ions.proposals, proposal_scores.argsort(descending=True, stable=True)[:, :slots])
        return fill_slots(torch.cat([ions.atom_mask[:, None], detected, proposed], 1), ions, slots)
