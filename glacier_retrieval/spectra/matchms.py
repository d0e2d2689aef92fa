"""To and from the spectrum objects of matchms, which is imported late because it takes seconds."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from glacier_retrieval.spectra.features import separate_features
from glacier_retrieval.spectra.fields import make_query
from glacier_retrieval.spectra.ions import MODES
from glacier_retrieval.spectra.keys import MISSING, field_name
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.writers import INSTRUMENT_NAMES, PredictedSpectrum

if TYPE_CHECKING:
    from matchms import Spectrum


def read_matchms(spectra: Iterable["Spectrum"]) -> Iterator[Query]:
    """Read spectra as the records of one file: repeated ids are told apart, and MS1 spectra dropped."""
    return separate_features(_as_query(spectrum, position) for position, spectrum in enumerate(spectra, 1))


def from_matchms(spectrum: "Spectrum", position: int) -> Query:
    """One spectrum by itself, with its id as stated. Of many, only `read_matchms` keeps the features apart."""
    query = _as_query(spectrum, position)
    query.feature_id = query.feature_id or f"record {position}"
    return query


def _as_query(spectrum: "Spectrum", position: int) -> Query:
    fields: dict[str, str] = {}
    for key, value in spectrum.metadata.items():
        if (text := _as_text(value)) not in MISSING:
            fields.setdefault(field_name(key), text)
    peaks = np.column_stack([spectrum.peaks.mz, spectrum.peaks.intensities]).astype(np.float64)
    # From an MSP file, which alone counts its peaks, matchms gives minutes or seconds and does not say which.
    unclear_time = "peak_count" in fields and fields.pop("seconds", "")
    query = make_query(fields, peaks, "", position, position, f"spectrum {position}")
    if unclear_time:
        query.note(f"retention time {unclear_time} left out, as matchms lost its unit; give the file's path instead")
    return query


def to_matchms(predicted: PredictedSpectrum) -> "Spectrum":
    from matchms import Spectrum

    metadata = {
        "compound_name": predicted.name,
        "smiles": predicted.smiles,
        "inchikey": predicted.inchikey,
        "formula": predicted.formula,
        "database_id": predicted.database_id,
        "adduct": predicted.adduct.name,
        "precursor_mz": float(predicted.precursor_mz),
        "charge": predicted.adduct.charge,
        "ionmode": MODES[predicted.adduct.charge],
        "collision_energy": predicted.energy_text and f"{predicted.energy_text} eV",
        "instrument_type": INSTRUMENT_NAMES[predicted.condition.instrument],
        "predicted_by": predicted.model,
    }
    order = np.argsort(predicted.mz)
    return Spectrum(
        mz=predicted.mz[order].astype(np.float64),
        intensities=predicted.intensity[order].astype(np.float64),
        metadata={key: value for key, value in metadata.items() if value},
        metadata_harmonization=False,
    )


def _as_text(value: object) -> str:
    """Without harmonisation, the precursor is a tuple and the charge a list."""
    parts = value if isinstance(value, list | tuple | np.ndarray) else [value]
    return " ".join(str(part) for part in parts if part is not None).strip()
