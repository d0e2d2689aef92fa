"""Stream queries from spectrum files. The content tells the format, whatever the extension."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np

from candidates.errors import InputError
from candidates.text import open_text
from glacier_retrieval.spectra.features import separate_features
from glacier_retrieval.spectra.fields import make_query
from glacier_retrieval.spectra.peaks import NO_PEAKS, parse_peaks
from glacier_retrieval.spectra.profiles import centroid
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.records import Record, split_records
from glacier_retrieval.spectra.runs import read_scans

_CHUNK = 1 << 16
_FORMATS = "MGF, MSP, MAT, SIRIUS .ms, MassBank, mzML, mzXML or a two-column peak list"
_VENDOR_FORMATS = (".raw", ".d", ".wiff", ".wiff2", ".lcd", ".baf", ".tdf")
_ARCHIVES = (".zip", ".7z", ".tar", ".tgz")


class _BrokenOffError(Exception):
    """The rest of a file cannot be read."""


def read_queries(*paths: str | Path, precursor_mz: float | None = None) -> Iterator[Query]:
    """Yield every MS2 spectrum of the files, and a query with the reason for each feature that has none to rank.

    `precursor_mz` serves the records that state none, such as a plain peak list.
    """
    if precursor_mz is not None and not 0 < precursor_mz < math.inf:
        raise InputError(f"The precursor m/z must be a positive number, not {precursor_mz}.")
    files: dict[Path, str] = {}  # a file that is named twice is read once
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.suffix.lower() in _VENDOR_FORMATS:
            raise InputError(f"{path} is in an instrument maker's format; convert it to mzML, as msconvert does.")
        if path.suffix.lower() in _ARCHIVES or path.name.lower().endswith(".tar.gz"):
            raise InputError(f"{path} is an archive; unpack it and name the spectrum files themselves.")
        if not path.is_file():
            raise InputError(f"{path} is not a regular file; name the spectrum files themselves.")
        files.setdefault(path.resolve(), str(path))
    return chain.from_iterable(separate_features(_read_file(file, precursor_mz)) for file in files.values())


def _read_file(file: str, precursor_mz: float | None) -> Iterator[Query]:
    last = 0
    try:
        for query in _read_content(file, precursor_mz):
            last = max(last, query.record)
            yield query
    except (ParseError, _BrokenOffError) as error:
        if not last:
            raise InputError(f"{file} is damaged or cut short ({error}); export or copy it again.") from None
        reason = f"the file is damaged or cut short ({error}); nothing after record {last} could be read"
        yield Query(file, "", last + 1, notes=(reason,), status="error", entry=-1)
    if not last:
        raise InputError(f"{file} has no MS2 spectra; give {_FORMATS}.")


def _read_content(file: str, precursor_mz: float | None) -> Iterator[Query]:
    chunks = _chunks(file)
    head = next(chunks, "")
    if not head:
        raise InputError(f"{file} is empty.")
    if re.match(r'\s*+(\[\s*+)?\{\s*+"', head):
        raise InputError(f"{file} is JSON; give {_FORMATS}, or load it with matchms in Python.")
    if not re.match(r"\s*<", head):
        return _read_text(chain([head], chunks), file, precursor_mz)
    if not re.search(r"<(\w+:)?(mzML|mzXML|msRun)\b", head):
        raise InputError(f"{file} is XML or HTML of another kind; give {_FORMATS}.")
    return _read_run(chain([head.lstrip()], chunks), file)


def _chunks(file: str) -> Iterator[str]:
    with open_text(file) as text:
        try:
            yield from iter(lambda: text.read(_CHUNK), "")
        except Exception as error:  # each decompressor has errors of its own, with no common base
            raise _BrokenOffError(error) from None


def _read_run(chunks: Iterable[str], file: str) -> Iterator[Query]:
    for scan in read_scans(chunks):
        place = f"spectrum {scan.position}"
        damage = scan.damage and f"{place}: {scan.damage}"
        query = make_query(scan.fields, scan.peaks, file, scan.position, scan.position, place, damage)
        if scan.is_profile:
            query.mz, query.intensity = centroid(query.mz, query.intensity)
            query.note("profile data, centroided on reading")
        yield query


def _read_text(chunks: Iterable[str], file: str, precursor_mz: float | None) -> Iterator[Query]:
    entry = entry_line = 0
    for position, record in enumerate(split_records(chunks), 1):
        if record.line != entry_line:
            entry, entry_line = entry + 1, record.line
        if precursor_mz is not None and "precursor" not in record.fields:
            record.fields["precursor"] = str(precursor_mz)
            record.remarks += ("precursor m/z as given, not from the file",)
        peaks = _read_peaks(record)
        query = make_query(record.fields, peaks, file, position, entry, f"line {record.line}", record.damage)
        query.notes += record.remarks
        yield query


def _read_peaks(record: Record) -> np.ndarray:
    """[peaks, 2]. Whatever is wrong with them is entered in the record."""
    if record.damage:
        return NO_PEAKS
    count = record.fields.get("peak_count", "")
    declared = int(count) if count.isdecimal() and len(count) < 10 else None
    try:
        peaks, remarks = parse_peaks(record.peak_runs, declared, record.heading)
    except InputError as error:
        record.damage = str(error)
        return NO_PEAKS
    record.remarks += remarks
    if declared is not None and declared != len(peaks):
        mismatch = f"line {record.line}: the record declares {declared} peaks but has {len(peaks)}"
        if record.is_last and declared > len(peaks):
            record.damage = f"{mismatch}, so the file may be cut short"
        else:
            record.remarks += (mismatch,)
    return peaks
