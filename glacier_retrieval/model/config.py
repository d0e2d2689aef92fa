"""The sizes of a network. The defaults are those of the shipped weights."""

from dataclasses import dataclass

import numpy as np

from glacier_retrieval.core.graph import Graph
from glacier_retrieval.core.pieces import list_pieces


@dataclass(frozen=True)
class ModelConfig:
    width: int = 128
    heads: int = 4
    feed_forward: int = 256
    dropout: float = 0.1
    encoder_layers: int = 4
    path_bonds: int = 4  # bonds of each shortest path that bias the attention
    queries: int = 24
    detector_layers: int = 2
    fragment_slots: int = 96
    proposals_per_atom: int = 16  # enumerated pieces that compete for the free slots
    proposal_width: int = 48
    fragment_layers: int = 1
    fragment_heads: int = 2
    neutral_losses: tuple[str, ...] = ("H2O", "CO", "CO2", "NH3", "HCN", "SO2", "CH2", "C2H2", "H4O2")
    neutral_gains: tuple[str, ...] = ("H2O", "N2")  # on an Orbitrap only

    def proposal_count(self, size: int) -> int:
        return max(1, self.proposals_per_atom * size)

    def propose(self, graph: Graph) -> np.ndarray:
        """[pieces, 16] bit sets of the enumerated pieces; at least the whole molecule."""
        return list_pieces(graph, self.proposal_count(graph.size))
