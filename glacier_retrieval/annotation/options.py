"""What the user says about the queries, as typed."""

from collections.abc import Sequence

from candidates.errors import InputError
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.spectra.overrides import Overrides

POLARITIES = {None: 0, "positive": 1, "negative": -1}


def parse_overrides(
    adduct: str | Sequence[str],
    ion_mode: str | None,
    formula: str | None,
    energy: float | str | None,
    instrument: str | None,
) -> Overrides:
    if ion_mode not in POLARITIES:
        raise InputError(f"The ion mode must be positive or negative, not '{ion_mode}'.")
    polarity = POLARITIES[ion_mode]
    adducts = tuple(parse_adduct(text, polarity) for text in ([adduct] if isinstance(adduct, str) else adduct or ()))
    return Overrides(adducts, polarity, formula or "", "" if energy is None else str(energy), instrument or "")
