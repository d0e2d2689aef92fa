"""What the page shows for a feature: its spectra, and each hit's structure and explained prediction."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from rdkit import Chem

from candidates.formulas import formula_mass
from candidates.parallel import batched, parallel_map
from candidates.standardise import Structure
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.matching import EXPLAINING_SHARE, SCORED_PEAKS
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.table import Row
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import format_formula
from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.prediction.explanation import ExplainedPeaks, Explanation, Request, explain
from glacier_retrieval.report.depiction import depict_all
from glacier_retrieval.spectra.writers import INSTRUMENT_NAMES

MAX_SPECTRA = 8  # of a feature
STRONGEST_PREDICTED = 24  # are drawn, and any other that explains a measured peak
FULL_HEIGHT = 1000  # of a base peak; heights are square roots, in whole numbers
_HIT_COLUMNS = (
    *("rank", "tied", "score", "confidence", "cosine", "entropy", "explained_intensity", "matched_peaks"),
    *("smiles", "inchikey", "formula", "name", "database_id", "adduct", "ppm_error"),
)
_DEPICTIONS_PER_TASK = 128

Json = dict[str, Any]


def gather_evidence(results: Sequence[tuple[Feature, list[Row]]], engine: Engine, settings: Settings) -> Json:
    """For features with the rows of the hits to draw. Hits refer by number to the structures, which they share."""
    requests: dict[Request, dict[Condition, None]] = defaultdict(dict)
    for feature, hits in results:
        for hit in hits:
            requests[_request(hit)] |= dict.fromkeys(spectrum.condition for spectrum in feature.spectra[:MAX_SPECTRA])
    explanations = explain(engine, requests)
    smiles = dict.fromkeys(structure.smiles for structure, _ in requests)
    numbers = {text: number for number, text in enumerate(smiles)}
    features = []
    for feature, hits in results:
        spectra = [Measurement(*s.roots(SCORED_PEAKS), s.condition) for s in feature.spectra[:MAX_SPECTRA]]
        features.append(
            {
                "spectra": [_measured(spectrum) for spectrum in spectra],
                "n_spectra": len(feature.spectra),
                "hits": [_hit(hit, explanations[_request(hit)], spectra, numbers, settings) for hit in hits],
            }
        )
    structures = chain.from_iterable(parallel_map(depict_all, batched(smiles, _DEPICTIONS_PER_TASK)))
    return {"features": features, "structures": list(structures)}


def cells(row: Row, columns: Sequence[str]) -> Json:
    """Without the empty ones. NaN, which JSON lacks, is the only value that differs from itself."""
    return {column: cell for column in columns if (cell := row.get(column)) is not None and cell == cell}


def _request(hit: Row) -> Request:
    return _structure(hit["smiles"], hit["inchikey"], hit["formula"]), parse_adduct(hit["adduct"]).monomer


@lru_cache(maxsize=4096)
def _structure(smiles: str, inchikey: str, formula: str) -> Structure:
    """A hit is standardised already."""
    mol = Chem.MolFromSmiles(smiles)
    return Structure(smiles, inchikey, formula, formula_mass(formula), Chem.GetFormalCharge(mol), mol.GetNumAtoms())


def _measured(spectrum: Measurement) -> Json:
    energies = "/".join(f"{energy:.3g}" for energy in spectrum.condition.energies)
    words = (f"{energies} eV" if energies else "", INSTRUMENT_NAMES[spectrum.condition.instrument])
    return {
        "condition": ", ".join(filter(None, words)),
        "mz": spectrum.mz.astype(float).round(5).tolist(),
        "heights": _heights(spectrum.intensity),
    }


def _hit(
    row: Row, explanation: Explanation | str, spectra: list[Measurement], numbers: dict[str, int], settings: Settings
) -> Json:
    hit = cells(row, _HIT_COLUMNS) | {"structure": numbers[row["smiles"]]}
    if isinstance(explanation, str):
        return hit | {"problem": explanation}
    ion = explanation.ion
    return hit | {
        "ion": {"adduct": ion.adduct.name, "formula": format_formula(ion.formula), "mz": round(ion.mz, 5)},
        "predictions": [_predicted(explanation.spectra[s.condition], s.mz, settings) for s in spectra],
    }


def _predicted(peaks: ExplainedPeaks, measured_mz: np.ndarray, settings: Settings) -> Json:
    """An ion is [m/z, formula, atoms as a hex bit set, loss, gain]; its partner is a measured peak's index, or -1."""
    partners = _partners(peaks, measured_mz, settings)
    shown = partners >= 0
    shown[np.argsort(-peaks.roots)[:STRONGEST_PREDICTED]] = True
    mz, roots, formulas, atoms, losses, gains = (column[shown] for column in peaks)
    bit_sets = np.packbits(atoms, axis=1, bitorder="little")
    columns = (mz.round(6).tolist(), map(_formula, map(bytes, formulas)), [bytes(b).hex() for b in bit_sets])
    return {
        "ions": list(zip(*columns, losses.tolist(), gains.tolist(), strict=True)),
        "heights": _heights(roots),
        "partners": partners[shown].tolist(),
    }


def _partners(peaks: ExplainedPeaks, measured_mz: np.ndarray, settings: Settings) -> np.ndarray:
    """[predicted peaks]: the measured peak that each one explains, as `matched_peaks` counts them, or -1."""
    if not len(measured_mz):
        return np.full(len(peaks.mz), -1)
    if width := settings.bin_width:
        distance, tolerance = np.abs(peaks.mz[:, None] // width - measured_mz.astype(float) // width), 0.5
    else:
        daltons, ppm = settings.fragment_tolerance
        distance, tolerance = np.abs(peaks.mz[:, None] - measured_mz), np.maximum(peaks.mz * ppm * 1e-6, daltons)
    nearest, is_close = distance.argmin(1), distance.min(1) < tolerance
    shares = np.bincount(nearest, peaks.roots * is_close) / peaks.roots.sum()
    return np.where(is_close & (shares[nearest] > EXPLAINING_SHARE), nearest, -1)


def _heights(roots: np.ndarray) -> list[int]:
    return np.rint(FULL_HEIGHT * roots / roots.max(initial=0)).astype(int).tolist()


@lru_cache(maxsize=1 << 16)
def _formula(counts: bytes) -> str:
    return format_formula(np.frombuffer(counts, np.int16).tolist())
