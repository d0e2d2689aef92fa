"""Structures in, spectra out."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from candidates.errors import InputError
from candidates.tables import StructureRow
from glacier_retrieval.core.adducts import Adduct, parse_adduct, require_supported
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.energies import parse_energy, parse_instrument
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.prediction.preparation import Prepared
from glacier_retrieval.spectra.matchms import to_matchms
from glacier_retrieval.spectra.overrides import Overrides
from glacier_retrieval.spectra.writers import PredictedSpectrum

if TYPE_CHECKING:
    from matchms import Spectrum

WEAKEST_PEAK = 1e-5  # of the base peak

Energy = float | str | None  # eV, or text such as "35%" and "20,40,60"; None when unknown


class Rejection(NamedTuple):
    row: StructureRow
    reason: str

    def __str__(self) -> str:
        return f"row {self.row.row} ({self.row.smiles[:60]}): {self.reason}"


class Predictor:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @classmethod
    def load(cls, model: str | Path | None = None, device: str = "auto") -> "Predictor":
        """By default the shipped weights, on a GPU if there is one."""
        return cls(Engine.load(model, device))

    def predict(
        self, smiles: str | Iterable[str], adduct: str = "[M+H]+", energy: Energy = None, instrument: str | None = None
    ) -> list["Spectrum"]:
        """One matchms spectrum for each SMILES, in order.

        A structure that cannot be predicted gives a warning, and an empty spectrum with the reason under `error`.
        """
        from matchms import Spectrum

        if not isinstance(adduct, str):
            raise InputError("predict takes one adduct; call it once for each.")
        texts = [smiles] if isinstance(smiles, str) else smiles
        rows = (StructureRow(row, text if isinstance(text, str) else "") for row, text in enumerate(texts, 1))
        spectra = []
        for result in self.stream(rows, [adduct], [energy], instrument):
            if isinstance(result, Rejection):
                warnings.warn(str(result), stacklevel=2)
                metadata = {"smiles": result.row.smiles, "error": result.reason}
                spectra.append(Spectrum(np.empty(0), np.empty(0), metadata, metadata_harmonization=False))
            else:
                spectra.append(to_matchms(result))
        return spectra

    def stream(
        self,
        rows: Iterable[StructureRow],
        adducts: Sequence[str] = ("[M+H]+",),
        energies: Sequence[Energy] = (None,),
        instrument: str | None = None,
    ) -> Iterator[PredictedSpectrum | Rejection]:
        """Spectra by row, then adduct, then energy, in flat memory. An ion is fragmented once for all energies."""
        ions = list(dict.fromkeys(require_supported(parse_adduct(adduct)) for adduct in adducts))
        texts = list(dict.fromkeys("" if energy is None else str(energy) for energy in energies))
        for text in texts:
            Overrides(energy=text, instrument=instrument or "")  # refuses what cannot be read
        return self._stream(rows, ions, texts, parse_instrument(instrument or ""))

    def _stream(
        self, rows: Iterable[StructureRow], adducts: list[Adduct], energies: list[str], instrument: str
    ) -> Iterator[PredictedSpectrum | Rejection]:
        rows, ahead = tee(rows)
        row_of_each_ion = (row for row in rows for _ in adducts)
        for ions in self.engine.prepare((row, adducts) for row in ahead):
            ion_rows = [next(row_of_each_ion) for _ in ions]
            spectra = self._predict_round(ions, ion_rows, energies, instrument)
            for position, (ion, row) in enumerate(zip(ions, ion_rows, strict=True)):
                yield from [Rejection(row, ion)] if isinstance(ion, str) else spectra[position]

    def _predict_round(
        self, ions: list[Prepared | str], rows: list[StructureRow], energies: list[str], instrument: str
    ) -> dict[int, list[PredictedSpectrum]]:
        model = self.engine.model.sha256[:12]
        spectra = {
            position: _blank_spectra(ion, rows[position], energies, instrument, model)
            for position, ion in enumerate(ions)
            if isinstance(ion, Prepared)
        }

        def fill(batch: Fragmented) -> None:
            wanted = list(chain.from_iterable(spectra[position] for position in batch.positions))
            ion_rows = [row for row in range(len(batch.positions)) for _ in energies]
            mz, roots = batch.spectra(ion_rows, [spectrum.condition for spectrum in wanted])
            all_mz, linear = mz.cpu().numpy(), (roots / roots.amax(1, keepdim=True)).square().cpu().numpy()
            for spectrum, ion_mz, intensity, kept in zip(wanted, all_mz, linear, linear >= WEAKEST_PEAK, strict=True):
                spectrum.mz, spectrum.intensity = ion_mz[kept], intensity[kept]

        self.engine.map(fill, ions)
        return spectra


def _blank_spectra(
    prepared: Prepared, row: StructureRow, energies: list[str], instrument: str, model: str
) -> list[PredictedSpectrum]:
    structure, adduct, mz, nothing = prepared.structure, prepared.ion.adduct, prepared.ion.mz, np.empty(0)
    identity = (row.name, structure.smiles, structure.inchikey, structure.formula, row.database_id)
    conditions = (Condition(parse_energy(energy, mz, bare_is_nce=False), instrument) for energy in energies)
    return [PredictedSpectrum(*identity, adduct, mz, condition, model, nothing, nothing) for condition in conditions]
