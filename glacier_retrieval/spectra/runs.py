"""The MS2 scans of mzML and mzXML files.

The few terms needed are looked up by accession, so no ontology is loaded and nothing is fetched.
"""

import base64
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, XMLPullParser

import numpy as np

from candidates.errors import InputError
from glacier_retrieval.core.energies import parse_instrument
from glacier_retrieval.spectra.peaks import MAX_PEAKS, NO_PEAKS, TOO_MANY_PEAKS

Terms = dict[str, dict[str, str]]  # the attributes of each cvParam, by accession

_MS_LEVEL, _SCAN_TIME, _FILTER, _PROFILE = "MS:1000511", "MS:1000016", "MS:1000512", "MS:1000128"
_SELECTED_MZ, _ISOLATED_MZ, _CHARGE = "MS:1000744", "MS:1000827", "MS:1000041"
_ENERGY, _NORMALISED_ENERGY, _RAMP_START, _RAMP_END = "MS:1000045", "MS:1000138", "MS:1002013", "MS:1002014"
_MZ_ARRAY, _INTENSITY_ARRAY, _ZLIB, _UNCOMPRESSED = "MS:1000514", "MS:1000515", "MS:1000574", "MS:1000576"
_POLARITIES = {"MS:1000130": "positive", "MS:1000129": "negative"}
_ACTIVATIONS = {"MS:1000422": "HCD", "MS:1002481": "HCD", "MS:1000133": "CID", "MS:1002472": "CID"}
_NUMBER_TYPES = {"MS:1000521": "<f4", "MS:1000523": "<f8", "MS:1000519": "<i4", "MS:1000522": "<i8"}


@dataclass(slots=True)
class Scan:
    position: int
    fields: dict[str, str]
    peaks: np.ndarray  # [peaks, 2]
    is_profile: bool
    damage: str = ""


def read_scans(chunks: Iterable[str]) -> Iterator[Scan]:
    """Raises `ParseError` where the XML breaks off, after yielding the scans before that."""
    run = _Run()
    for position, element in _elements(chunks):
        if element.tag == "spectrum":
            yield from run.read_mzml(element, position)
        elif element.tag == "scan":
            yield from run.read_mzxml(element, position)
        else:
            run.describe(element)


def _elements(chunks: Iterable[str]) -> Iterator[tuple[int, Element]]:
    """Each complete scan with its position, and what describes the instrument. The tree is pruned as it grows."""
    opened: list[tuple[int, Element]] = []  # a stack, as mzXML nests an MS2 scan in its MS1 scan
    scans = 0
    for event, element in _events(chunks):
        if event == "start":
            element.tag = element.tag.rpartition("}")[2]
            scans += _is_scan(element)
            opened.append((scans, element))
            continue
        position, _ = opened.pop()
        if _is_scan(element) or element.tag in ("referenceableParamGroup", "instrumentConfiguration", "msInstrument"):
            yield position, element
        if opened and (_is_scan(element) or element.tag in ("chromatogram", "offset")):
            opened[-1][1].remove(element)


def _is_scan(element: Element) -> bool:
    return element.tag == "spectrum" or (element.tag == "scan" and "num" in element.attrib)


def _events(chunks: Iterable[str]) -> Iterator[Any]:
    parser: XMLPullParser = XMLPullParser(events=("start", "end"))
    for chunk in chunks:
        parser.feed(chunk)
        yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


class _Run:
    """Reads scans in the light of what the head of the file said."""

    def __init__(self) -> None:
        self.groups: dict[str | None, Terms] = {}
        self.instrument = ""

    def describe(self, element: Element) -> None:
        if element.tag == "referenceableParamGroup":
            self.groups[element.get("id")] = self._terms(element)
        else:
            parts = [*self._terms(element).values(), *(child.attrib for child in element)]
            words = (f"{part.get('name', '')} {part.get('value', '')}" for part in parts)
            self.instrument += " ".join(words) + " "

    def read_mzml(self, spectrum: Element, position: int) -> Iterator[Scan]:
        terms = self._terms(spectrum)
        value = {accession: term.get("value", "") for accession, term in terms.items()}
        level = value.get(_MS_LEVEL) or ("1" if spectrum.find(".//precursor") is None else "2")
        if level == "1":
            return
        time = terms.get(_SCAN_TIME, {})
        in_minutes = time.get("unitAccession") == "UO:0000031" or time.get("unitName") == "minute"
        # Converters label Thermo's normalised energies as electronvolts, so the label is not believed.
        energies = [term.get("value", "") for term in spectrum.iterfind(f".//cvParam[@accession='{_ENERGY}']")]
        ramp = [value[end] for end in (_RAMP_START, _RAMP_END) if end in value]
        fields = {
            "scans": spectrum.get("id", ""),
            "ms_level": level,
            "precursor": value.get(_SELECTED_MZ) or value.get(_ISOLATED_MZ, ""),
            "charge": value.get(_CHARGE, ""),
            "ion_mode": _first(_POLARITIES, terms),
            "minutes" if in_minutes else "seconds": time.get("value", ""),
            "energy": " / ".join(ramp or energies),
            "nce": value.get(_NORMALISED_ENERGY, ""),
            "activation": _first(_ACTIVATIONS, terms),
        }
        yield self._scan(position, spectrum, fields, value.get(_FILTER, ""), _PROFILE in terms)

    def read_mzxml(self, scan: Element, position: int) -> Iterator[Scan]:
        if scan.get("msLevel") == "1":
            return
        precursor = next(scan.iterfind("precursorMz"), Element("precursorMz"))
        fields = {
            "scans": scan.get("num", ""),
            "ms_level": scan.get("msLevel", ""),
            "precursor": (precursor.text or "").strip(),
            "charge": precursor.get("precursorCharge", ""),
            "ion_mode": scan.get("polarity", ""),
            "seconds": _seconds(scan.get("retentionTime", "")),
            "energy": scan.get("collisionEnergy", ""),
            "activation": precursor.get("activationMethod", ""),
        }
        yield self._scan(position, scan, fields, scan.get("filterLine", ""), scan.get("centroided") == "0")

    def _scan(self, position: int, element: Element, fields: dict[str, str], thermo_filter: str, profile: bool) -> Scan:
        if parse_instrument(self.instrument) == "unknown":
            del fields["activation"]  # any beam-type collision counts as HCD here, and would imply an Orbitrap
        # On a hybrid instrument, only the filter line tells which analyser read this scan.
        fields["instrument"] = f"{self.instrument} {' '.join(re.findall('[IF]TMS|hcd|cid', thermo_filter))}"
        if "ITMS" in thermo_filter:
            fields["energy_unit"] = "NCE"
        scan = Scan(position, {name: value for name, value in fields.items() if value}, NO_PEAKS, profile)
        try:
            scan.peaks = self._mzml_peaks(element) if element.tag == "spectrum" else _mzxml_peaks(element)
        except InputError as error:
            scan.damage = str(error)
        except (ValueError, zlib.error):
            scan.damage = "its encoded peaks are damaged"
        return scan

    def _mzml_peaks(self, spectrum: Element) -> np.ndarray:
        columns = {_MZ_ARRAY: np.empty(0), _INTENSITY_ARRAY: np.empty(0)}
        for array in spectrum.iter("binaryDataArray"):
            terms = self._terms(array)
            for kind in columns.keys() & terms.keys():
                known = {kind, _ZLIB, _UNCOMPRESSED, *_NUMBER_TYPES}
                names = (term.get("name", "") for accession, term in terms.items() if accession not in known)
                if other := next((name for name in names if "compression" in name), ""):
                    raise InputError(f"its peaks use {other}; convert the file again with zlib or no compression")
                number_type = _first(_NUMBER_TYPES, terms) or "<f8"
                columns[kind] = _decode(array.findtext("binary", ""), number_type, _ZLIB in terms)
        return np.column_stack(list(columns.values()))

    def _terms(self, element: Element) -> Terms:
        """All terms at or below an element. Of two with one accession, the first."""
        terms: Terms = {}
        for child in element.iter():
            if child.tag == "cvParam":
                terms.setdefault(child.get("accession", ""), child.attrib)
            elif child.tag == "referenceableParamGroupRef":
                terms = self.groups.get(child.get("ref"), {}) | terms
        return terms


def _first(meanings: dict[str, str], terms: Terms) -> str:
    return next((meaning for accession, meaning in meanings.items() if accession in terms), "")


def _seconds(duration: str) -> str:
    """mzXML gives times as XML durations, such as PT270.5S or PT4M30.5S."""
    parts = re.findall(r"(\d+\.?\d*)([HMS])", duration)
    return str(sum(float(number) * {"H": 3600, "M": 60, "S": 1}[unit] for number, unit in parts)) if parts else ""


def _mzxml_peaks(scan: Element) -> np.ndarray:
    peaks = next(scan.iterfind("peaks"), Element("peaks"))
    if (content := peaks.get("contentType", "m/z-int")) != "m/z-int":
        raise InputError(f"its peaks are stored as '{content}', not as pairs; convert the file to mzML")
    number_type = ">f8" if peaks.get("precision") == "64" else ">f4"
    return _decode(peaks.text or "", number_type, peaks.get("compressionType") == "zlib").reshape(-1, 2)


def _decode(text: str, number_type: str, is_compressed: bool) -> np.ndarray:
    data = base64.b64decode(text)
    if is_compressed and data:
        stream = zlib.decompressobj()
        data = stream.decompress(data, 16 * (MAX_PEAKS + 1))
        if not stream.eof:
            raise InputError(TOO_MANY_PEAKS) if stream.unconsumed_tail else ValueError("cut short")
    return np.frombuffer(data, number_type).astype(np.float64)
