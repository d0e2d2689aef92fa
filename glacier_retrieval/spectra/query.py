"""One measured spectrum, as the rest of the engine sees it."""

from dataclasses import dataclass, field

import numpy as np

from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition


@dataclass(slots=True, eq=False)
class Query:
    """One MS2 spectrum, or the reason why a record gave none. Spectra of one feature share `file` and `feature_id`."""

    file: str
    feature_id: str
    record: int  # position in the file, from 1
    precursor_mz: float | None = None
    mz: np.ndarray = field(default_factory=lambda: np.empty(0))  # [peaks] ascending
    intensity: np.ndarray = field(default_factory=lambda: np.empty(0))  # [peaks] finite and positive
    retention_time_s: float | None = None
    adduct: Adduct | None = None
    polarity: int = 0  # +1, -1, or 0 when unknown
    charge: int = 0  # magnitude, or 0 when unknown
    formula: str = ""
    smiles: str = ""  # for training only
    fold: str = ""
    condition: Condition = field(default_factory=Condition)
    notes: tuple[str, ...] = ()  # what was assumed or repaired; unless the status is "ok", the reason comes first
    status: str = "ok"  # "ok", "skipped" or "error"
    energy_text: str = ""  # as written, since the unit of a bare number depends on the instrument
    ms_level: int = 2
    entry: int = 0  # if not 0, the id is a mere label, and only spectra of this entry of the file belong together

    def note(self, *remarks: str) -> None:
        self.notes += tuple(remark for remark in remarks if remark not in self.notes)

    def reject(self, status: str, reason: str) -> None:
        """The first reason stands, as later ones tend to follow from it."""
        if self.status == "ok":
            self.status, self.notes = status, (reason, *self.notes)
