"""Write predicted spectra as MSP or MGF, in dialects that MS-DIAL, MZmine and NIST MS Search can import."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from candidates.atomic import atomic_path
from candidates.errors import InputError
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition

INSTRUMENT_NAMES = {"orbitrap": "Orbitrap", "qtof": "QTOF", "iontrap": "IonTrap-FT", "unknown": ""}
BASE_PEAK = 1000.0
_DIGITS = 5  # on either side of the decimal point
_LONGEST_NAME = 511  # NIST's limit
_PLAIN_FORMS = {"±": "+/-", "ß": "ss", "→": "->", "\u2033": "''"}
_PLAIN_FORMS |= dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-") | dict.fromkeys("\u2018\u2019\u2032", "'")


@dataclass(slots=True, eq=False)
class PredictedSpectrum:
    name: str
    smiles: str
    inchikey: str
    formula: str
    database_id: str
    adduct: Adduct
    precursor_mz: float
    condition: Condition
    model: str
    mz: np.ndarray  # [peaks]
    intensity: np.ndarray  # [peaks] linear, with the base peak at 1

    @property
    def energy_text(self) -> str:
        """In eV, but without the unit: MS-DIAL takes an energy as a number only if it is bare."""
        return "/".join([f"{energy:g}" for energy in self.condition.energies])


def write_spectra(path: str | Path, spectra: Iterable[PredictedSpectrum]) -> int:
    """Write the file whole or not at all, in the format of its extension, and return the number of spectra."""
    format_record = {".msp": _msp_record, ".mgf": _mgf_record}.get(Path(path).suffix.lower())
    if format_record is None:
        raise InputError(f"Spectra cannot be written to {path}; end its name in .msp or .mgf.")
    count = 0
    with atomic_path(path) as scratch, scratch.open("wb", buffering=1 << 20) as file:
        for count, spectrum in enumerate(spectra, 1):
            file.write(format_record(spectrum, count))
    return count


def _msp_record(spectrum: PredictedSpectrum, number: int) -> bytes:
    """ASCII for MS-DIAL, CRLF for Lib2NIST, and a closing blank line for MZmine."""
    fields = {
        "Name": _ascii(_name(spectrum, number))[:_LONGEST_NAME],
        "PrecursorMZ": f"{spectrum.precursor_mz:.5f}",
        "Precursor_type": spectrum.adduct.name,
        "Spectrum_type": "MS2",
        "Ion_mode": "P" if spectrum.adduct.charge > 0 else "N",
        "Formula": spectrum.formula,
        "InChIKey": spectrum.inchikey,
        "SMILES": _one_line(spectrum.smiles),
        "Collision_energy": spectrum.energy_text,
        "Instrument_type": INSTRUMENT_NAMES[spectrum.condition.instrument],
        "DB#": _one_line(spectrum.database_id),
        "Comments": _comment(spectrum.model),
        "Num Peaks": str(len(spectrum.mz)),
    }
    header = "".join([f"{key}: {value}\r\n" for key, value in fields.items() if value])
    return _ascii(header).encode() + _peak_lines(spectrum, b"\t", b"\r\n") + b"\r\n"


def _mgf_record(spectrum: PredictedSpectrum, number: int) -> bytes:
    name = _name(spectrum, number)
    is_positive = spectrum.adduct.charge > 0
    fields = {
        "TITLE": f"{name} {spectrum.adduct.name} #{number}",  # pyteomics keeps one spectrum of each title
        "NAME": name,
        "PEPMASS": f"{spectrum.precursor_mz:.5f}",
        "CHARGE": "1+" if is_positive else "1-",
        "MSLEVEL": "2",
        "IONMODE": "positive" if is_positive else "negative",
        "ADDUCT": spectrum.adduct.name,
        "FORMULA": spectrum.formula,
        "INCHIKEY": spectrum.inchikey,
        "SMILES": _one_line(spectrum.smiles),
        "COLLISION_ENERGY": spectrum.energy_text,
        "SOURCE_INSTRUMENT": INSTRUMENT_NAMES[spectrum.condition.instrument],
        "SEQ": "*..*",
        "SPECTRUMID": _one_line(spectrum.database_id),
        "SCANS": str(number),
        "COMMENT": _comment(spectrum.model),
    }
    header = "".join([f"{key}={value}\n" for key, value in fields.items() if value])
    # pyteomics finds records by these words, even in the middle of a line.
    header = header.replace("BEGIN IONS", "BEGIN_IONS")
    return b"BEGIN IONS\n" + header.encode() + _peak_lines(spectrum, b" ", b"\n") + b"END IONS\n\n"


def _name(spectrum: PredictedSpectrum, number: int) -> str:
    return _one_line(spectrum.name) or _one_line(spectrum.smiles) or f"spectrum {number}"


@cache
def _comment(model: str) -> str:
    model = re.sub("[\"'=]", "_", _ascii(_one_line(model)))[:_LONGEST_NAME]
    return f'"origin=predicted in silico by glacier-retrieval" "collision energy unit=eV" "model={model}"'


def _one_line(text: str) -> str:
    """A line break in a user's text would begin a new field."""
    if text.isprintable():
        return text.strip()
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _ascii(text: str) -> str:
    return text if text.isascii() else re.sub(r"[^\x00-\x7f]", lambda match: _ascii_letter(match[0]), text)


def _ascii_letter(letter: str) -> str:
    """Drop an accent, spell out a Greek letter, and escape what has no plain form."""
    plain = "".join(part for part in unicodedata.normalize("NFKD", letter) if not unicodedata.combining(part))
    if len(plain) == 1 and (name := unicodedata.name(plain, "")).startswith("GREEK"):
        return name.split()[-1].lower()
    return _PLAIN_FORMS.get(letter) or plain.encode("ascii", "backslashreplace").decode()


def _peak_lines(spectrum: PredictedSpectrum, separator: bytes, newline: bytes) -> bytes:
    """Fixed-point numbers, as MS-DIAL misreads exponents. Looking digits up is far quicker than formatting floats."""
    wholes, fractions = _digit_tables()
    values = np.empty((len(spectrum.mz), 2))
    values[:, 0], values[:, 1] = spectrum.mz, spectrum.intensity * BASE_PEAK
    units = np.maximum(np.rint(values * 10**_DIGITS).astype(np.int64), 1)  # no peak is rounded away
    whole, fraction = np.divmod(units, 10**_DIGITS)
    cells = np.empty((len(values), 2, 3), dtype="S8")  # [peaks, column, (whole, fraction, what follows)]
    cells[:, :, 0], cells[:, :, 1] = wholes[whole], fractions[fraction]
    cells[:, 0, 2], cells[:, 1, 2] = separator, newline
    return cells.tobytes().translate(None, b"\0")


@cache
def _digit_tables() -> tuple[np.ndarray, np.ndarray]:
    wholes = np.arange(10**_DIGITS).astype("S8")
    return wholes, np.strings.add(b".", np.strings.zfill(wholes, _DIGITS)).astype("S8")
