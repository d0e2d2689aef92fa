"""A cheap score for every enumerated piece. The best ones take the slots that the detector leaves free."""

import torch
from torch import Tensor, nn

from glacier_retrieval.model.batch import IonBatch
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.encoder import Encoding
from glacier_retrieval.model.pooling import CutPooling


class Proposer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.pooling = CutPooling(config.width, config.proposal_width)
        self.hidden = nn.Linear(config.proposal_width, config.proposal_width)
        self.score_head = nn.Parameter(torch.zeros(config.proposal_width))

    def forward(self, encoding: Encoding, ions: IonBatch) -> Tensor:
        """[B, P] logits, -inf for padding."""
        pooled, _ = self.pooling(encoding, ions, ions.proposals)
        scores = (self.hidden(pooled.relu()).relu().float() * self.score_head).sum(-1)
        return scores.masked_fill(~ions.proposals.any(-1), -torch.inf)
