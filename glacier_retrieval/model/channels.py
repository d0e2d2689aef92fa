"""The ions that a fragment can give: two charge carriers, neutral losses and gains, each with hydrogen shifts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from glacier_retrieval.core.elements import ELECTRON_MASS, ELEMENTS, HYDROGEN, MASSES, parse_formula
from glacier_retrieval.model.batch import IonBatch

MAX_SHIFT = 6
MAX_SHIFT_WITH_NEUTRAL = 2
# Masses are whole micro-daltons, so that ions of one formula have exactly one m/z on any device.
MASS_UNIT = 1e-6
# How many more monovalent atoms an atom lets a molecule hold: its highest valence minus two.
_ROOM = {"C": 2, "Si": 2, "N": 1, "B": 2, "O": 0, "P": 3, "As": 3, "S": 4, "Se": 4, "Fe": 4, "Co": 4}


class ProductIons(NamedTuple):
    mass: Tensor  # [B, F, C] int32, in MASS_UNIT
    possible: Tensor  # [B, F, C] bool
    precursor_mass: Tensor  # [B]
    needs_orbitrap: Tensor  # [C] bool: the ion picks up a molecule of the collision cell's gas


class Channels(nn.Module):
    """Channel c adds `offsets[group[c]]`, `shift[c]` hydrogens and `gains[c]` to the fragment's own atoms."""

    group: Tensor
    shift: Tensor
    losses: Tensor
    gains: Tensor
    masses: Tensor
    room: Tensor

    def __init__(self, losses: tuple[str, ...], gains: tuple[str, ...]) -> None:
        super().__init__()
        limits = [MAX_SHIFT] * 2 + [MAX_SHIFT_WITH_NEUTRAL] * len(losses + gains)
        # By group, the molecule that is lost and the one that is gained, or "".
        self.lost, self.gained = ("", "", *losses, *[""] * len(gains)), ("", "", *[""] * len(losses), *gains)
        channels = [(group, shift) for group, limit in enumerate(limits) for shift in range(-limit, limit + 1)]
        tables = {
            "group": [group for group, _ in channels],
            "shift": [shift for _, shift in channels],
            "losses": _counts(self.lost[2:]),
            "gains": _counts([self.gained[group] for group, _ in channels]),
            "masses": np.rint(MASSES / MASS_UNIT),
            "room": [_ROOM.get(element, -1) for element in ELEMENTS],
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.int32), persistent=False)

    def __len__(self) -> int:
        return len(self.group)

    def offsets(self, ions: IonBatch) -> Tensor:
        """[B, groups, E]: the whole adduct; the bare charge; a proton gained or lost, less each neutral loss."""
        adduct = ions.adduct_change.int()[:, None]
        proton = torch.zeros_like(adduct)
        proton[:, 0, HYDROGEN] = ions.charge
        return torch.cat([adduct, torch.zeros_like(adduct), proton - self.losses], 1)

    def forward(self, formulas: Tensor, ions: IonBatch) -> ProductIons:
        """[B, F, E] fragment formulas -> every channel's ion, and whether the precursor can give it."""
        formulas, offsets = formulas.int(), self.offsets(ions)
        precursor = (ions.formula + ions.adduct_change).int()

        def total(per_element: Tensor) -> tuple[Tensor, Tensor]:
            """An additive property of each ion [B, F, C], and of the precursor [B, 1, 1]."""
            of_fragment, of_offset, of_precursor = (
                (counts * per_element).sum(-1, dtype=torch.int32) for counts in (formulas, offsets, precursor)
            )
            of_channel = of_offset[:, self.group] + self.shift * per_element[HYDROGEN]
            return of_fragment[..., None] + of_channel[:, None], of_precursor[:, None, None]

        is_hydrogen = torch.arange(len(ELEMENTS), device=formulas.device) == HYDROGEN
        heavy = (formulas * ~is_hydrogen).short()[:, :, None] + (offsets * ~is_hydrogen).short()[:, None]
        spare = precursor.short()[:, None, None] - heavy  # [B, F, groups, E]
        heavy_fits = (torch.minimum(heavy, spare).amin(-1) >= 0) & (heavy.amax(-1) > 0)
        heavy_fits &= formulas.any(-1, keepdim=True)
        hydrogens, most_hydrogens = total(is_hydrogen.int())
        room, precursor_room = total(self.room)
        # A saturated molecule has -2 and its protonated ion -3; clusters such as [M+NH4]+ go below that.
        bondable = room >= precursor_room.clamp(max=-3)
        mass, precursor_mass = total(self.masses)
        electron = ions.charge.int()[:, None, None] * round(ELECTRON_MASS / MASS_UNIT)
        possible = heavy_fits[..., self.group] & (hydrogens >= 0) & (hydrogens <= most_hydrogens) & bondable
        gained = (self.gains * self.masses).sum(-1, dtype=torch.int32)  # [C]
        possible &= mass + gained <= precursor_mass
        return ProductIons(mass + (gained - electron), possible, (precursor_mass - electron).flatten(), gained > 0)


def _counts(formulas: Sequence[str]) -> np.ndarray:
    """[formulas, E]"""
    rows = [parse_formula(formula) if formula else np.zeros(len(ELEMENTS)) for formula in formulas]
    return np.reshape(rows, (-1, len(ELEMENTS)))
