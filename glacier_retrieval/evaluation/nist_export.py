"""The SDF export of NIST'20, filtered and grouped into entries as the published protocol does."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rdkit import Chem, rdBase

from candidates import sdf
from candidates.errors import InputError
from candidates.parallel import batched, parallel_map
from candidates.progress import Progress
from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.spectra.peaks import parse_peaks

ADDUCTS = (
    *("[M+H]+", "[M+Na]+", "[M+K]+", "[M+NH4]+", "[M]+", "[M+H-H2O]+", "[M+H-2H2O]+"),
    *("[M-H]-", "[M+Cl]-", "[M-H-H2O]-", "[M-H-CO2]-"),
)
MAX_MASS = 1500.0
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# Lib2NIST may leave out the line that ends a drawing.
_FIRST_FIELD = re.compile(r"(?:\nM  END)?\s*\n(?=> +<)")


class Record(NamedTuple):
    nistno: str
    energy: int
    precursor_mz: str
    mzs: str  # comma-separated, like the intensities: half a million records are held at once
    intensities: str


class Parsed(NamedTuple):
    inchikey: str
    adduct: str
    smiles: str
    record: Record


@dataclass(eq=False)
class Entry:
    """One stereoisomer as one adduct."""

    smiles: str
    adduct: str
    by_energy: dict[int, Record] = field(default_factory=dict)  # a later record replaces an earlier one
    nistnos: list[str] = field(default_factory=list)  # of the replaced records too

    @property
    def identifiers(self) -> list[str]:
        """The protocol's first. Which that is depends on the order of the export, so split files may use another."""
        return [f"nist_{number}" for number in (next(iter(self.by_energy.values())).nistno, *self.nistnos)]


def read_export(path: Path, report: Callable[[str], None], progress: Progress) -> tuple[list[Entry], dict[str, int]]:
    """The entries, and how many records were left out for each reason."""
    entries: dict[tuple[str, str], Entry] = {}
    left_out, number = Counter[str](), 0
    for results in parallel_map(_parse_batch, batched(sdf._records(path), 1000)):
        for result in results:
            number += 1
            if isinstance(result, Parsed):
                entry = entries.setdefault((result.inchikey, result.adduct), Entry(result.smiles, result.adduct))
                entry.by_energy[result.record.energy] = result.record
                entry.nistnos.append(result.record.nistno)
            elif isinstance(result, InputError):
                left_out["unreadable"] += 1
                report(f"{path}, record {number}: {result}")
            else:
                left_out[result] += 1
        progress("Reading the export", number, None)
    if not entries:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items()) or "it is empty"
        raise InputError(f"No record of {path} passes the filters ({reasons}); give Lib2NIST's SDF export.")
    return list(entries.values()), dict(sorted(left_out.items()))


def _parse_batch(texts: list[str]) -> list[Parsed | InputError | str]:
    results: list[Parsed | InputError | str] = []
    with rdBase.BlockLogs():
        for text in texts:
            try:
                results.append(_parse(sdf._parse(_FIRST_FIELD.sub("\nM  END\n", text, count=1))))
            except InputError as error:
                results.append(error)
    return results


def _parse(cells: dict[str, str]) -> Parsed | str:
    """The record, or the filter that it fails."""
    energies = _NUMBER.findall(cells.get("collision_energy", ""))
    mass = _NUMBER.match(cells.get("exact_mass", ""))
    if cells.get("instrument_type", "").upper() != "HCD":
        return "INSTRUMENT TYPE is not HCD"
    if cells.get("precursor_type") not in ADDUCTS:
        return "another PRECURSOR TYPE"
    if not mass or float(mass[0]) > MAX_MASS:
        return f"EXACT MASS missing or above {MAX_MASS:.0f}"
    if not energies:
        return "no number in COLLISION ENERGY"
    inchikey, elements = _identify(cells[sdf.DRAWING])
    if not elements <= set(ELEMENTS):
        return "another element"
    needed = {"nistno": "NISTNO", "precursor_m_z": "PRECURSOR M/Z", "mass_spectral_peaks": "MASS SPECTRAL PEAKS"}
    if missing := [title for name, title in needed.items() if not cells.get(name)]:
        raise InputError(f"It has no {missing[0]}.")
    if not inchikey:
        raise InputError("It has no valid structure.")
    declared = int(cells["num_peaks"]) if cells.get("num_peaks", "").isdecimal() else None
    peaks, _ = parse_peaks([(1, cells["mass_spectral_peaks"] + "\n")], declared, "")
    if declared not in (None, len(peaks)):
        raise InputError(f"It declares {declared} peaks but has {len(peaks)}.")
    mzs, intensities = (",".join(map(str, column)) for column in peaks.T.tolist())
    record = Record(cells["nistno"], round(float(energies[-1])), cells["precursor_m_z"], mzs, intensities)
    return Parsed(inchikey, cells["precursor_type"], cells[sdf.DRAWING], record)


@lru_cache(maxsize=1024)
def _identify(smiles: str) -> tuple[str, frozenset[str]]:
    mol = Chem.MolFromSmiles(smiles) if smiles else None
    return (Chem.MolToInchiKey(mol), frozenset(a.GetSymbol() for a in mol.GetAtoms())) if mol else ("", frozenset())
