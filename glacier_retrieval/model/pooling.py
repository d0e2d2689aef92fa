"""Fragment embeddings pooled from the molecule's, so that no fragment is encoded by itself."""

import torch
from torch import Tensor, nn

from glacier_retrieval.model.batch import IonBatch
from glacier_retrieval.model.encoder import Encoding

CHARGE_SITES = 8


class CutPooling(nn.Module):
    """Adds up views of a fragment's atoms, of the rest of the molecule and of the bonds cut between them."""

    def __init__(self, width: int, out_width: int) -> None:
        super().__init__()
        self.graph = nn.Linear(width, out_width)
        self.inside_outside = nn.Linear(width, 2 * out_width, bias=False)
        self.cut = nn.Linear(width, out_width, bias=False)
        self.site_head = nn.Linear(width, CHARGE_SITES, bias=False)
        self.site_embedding = nn.Linear(CHARGE_SITES, out_width, bias=False)

    def forward(self, encoding: Encoding, ions: IonBatch, fragments: Tensor) -> tuple[Tensor, Tensor]:
        """[B, F, N] fragments -> [B, F, out_width] embeddings and [B, F, 2N] cut bonds."""
        dtype = encoding.atoms.dtype
        inside = fragments.to(dtype)
        outside = ions.atom_mask[:, None].to(dtype) - inside
        cuts = (inside @ (ions.source - ions.target).mT).relu_()  # bonds that lead out of the fragment
        as_inside, as_outside = self.inside_outside(encoding.atoms).chunk(2, -1)
        # Each site is a distribution over atoms, free to learn where the charge sits; a fragment holds a share of it.
        sites = self.site_head(encoding.atoms).masked_fill(~ions.atom_mask[..., None], -torch.inf).softmax(1)
        parts = (_mean(inside), _mean(outside), cuts, inside @ sites)
        site_values = self.site_embedding.weight.mT.to(dtype).expand(len(inside), -1, -1)
        values = torch.cat([as_inside, as_outside, self.cut(encoding.bonds), site_values], 1)
        return torch.baddbmm(self.graph(encoding.graph), torch.cat(parts, -1), values), cuts


def _mean(members: Tensor) -> Tensor:
    """Pooling weights between a mean and a sum, so that size shows without swamping the rest."""
    return members * members.sum(-1, keepdim=True).clamp(min=1).rsqrt()
