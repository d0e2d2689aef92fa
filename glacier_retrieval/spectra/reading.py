"""Stream queries from spectrum files. The content tells the format, whatever the extension."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import ParseError

from candidates.errors import InputError
from candidates.text import READ_ERRORS, open_text
from glacier_retrieval.spectra.features import separate_features
from glacier_retrieval.spectra.fields import NO_PEAKS, make_query
from glacier_retrieval.spectra.peaks import parse_peaks
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.records import LONG_LINE, MAX_LINE_LENGTH, Record, split_records
from glacier_retrieval.spectra.runs import read_scans

_CHUNK = 1 << 16
_FORMATS = "MGF, MSP, MAT, SIRIUS .ms, MassBank, mzML, mzXML or a two-column peak list"


def read_queries(*paths: str | Path, precursor_mz: float | None = None) -> Iterator[Query]:
    """Yield every MS2 spectrum of the files, and a query with the reason for each feature that has none to rank.

    `precursor_mz` serves the records that state none, such as a plain peak list.
    """
    if precursor_mz is not None and not 0 < precursor_mz < math.inf:
        raise InputError(f"The precursor m/z must be a positive number, not {precursor_mz}.")
    files: dict[Path, str] = {}  # a file that is named twice is read once
    for path in map(Path, paths):
        if not path.is_file():
            raise InputError(
                f"{path} is not a file; name the spectrum files." if path.exists() else f"{path} does not exist."
            )
        files.setdefault(path.resolve(), str(path))
    return chain.from_iterable(separate_features(_read_file(file, precursor_mz)) for file in files.values())


def _read_file(file: str, precursor_mz: float | None) -> Iterator[Query]:
    last = 0
    with open_text(file) as text:
        head = text.read(_CHUNK)
        is_run = re.match(r"\s*<", head) and re.search(r"<(\w+:)?(mzML|mzXML|msRun)\b", head)
        try:
            for query in _read_run(head, text, file) if is_run else _read_text(head, text, file, precursor_mz):
                last = max(last, query.record)
                yield query
        except (ParseError, *READ_ERRORS) as error:
            if not last:
                raise InputError(f"{file} is damaged or cut short ({error}); export or copy it again.") from None
            reason = f"the file is damaged or cut short ({error}); nothing after record {last} could be read"
            yield Query(file, "", last + 1, notes=(reason,), status="error", entry=-1)
    if not head.strip():
        raise InputError(f"{file} is empty.")
    if not last:
        raise InputError(f"{file} has no MS2 scans." if is_run else f"{file} has no spectra; give {_FORMATS}.")


def _read_run(head: str, text: TextIO, file: str) -> Iterator[Query]:
    for scan in read_scans(chain([head.lstrip()], iter(lambda: text.read(_CHUNK), ""))):
        place = f"spectrum {scan.position}"
        damage = scan.damage and f"{place}: {scan.damage}"
        query = make_query(scan.fields, scan.peaks, file, scan.position, scan.position, place, damage)
        if scan.is_profile:
            query.note("profile data, read as if centroided; convert the file with peak picking")
        yield query


def _read_text(head: str, text: TextIO, file: str, precursor_mz: float | None) -> Iterator[Query]:
    entry = entry_line = 0
    for position, record in enumerate(split_records(_whole_lines(head, text, file)), 1):
        if record.line != entry_line:
            entry, entry_line = entry + 1, record.line
        is_given = precursor_mz is not None and "precursor" not in record.fields
        if is_given:
            record.fields["precursor"] = str(precursor_mz)
        query = _read_record(record, file, position, entry)
        if is_given:
            query.note("precursor m/z as given, not from the file")
        yield query


def _read_record(record: Record, file: str, position: int, entry: int) -> Query:
    place, damage = f"line {record.line}", record.damage
    count = record.fields.get("peak_count", "")
    declared = int(count) if count.isdecimal() and len(count) < 10 else None
    try:
        peaks, remarks = (NO_PEAKS, ()) if damage else parse_peaks(record.peak_runs, declared)
    except InputError as error:
        peaks, remarks, damage = NO_PEAKS, (), str(error)
    if (
        re.match(r"\W*(int|abund|height|rel).*\b(m/?z|mass)", record.heading, re.IGNORECASE)
        if record.heading
        else False
    ):
        peaks = peaks[:, ::-1]
    if declared is not None and declared != len(peaks) and not damage:
        mismatch = f"{place}: the record declares {declared} peaks but has {len(peaks)}"
        if record.is_last and declared > len(peaks):
            damage = f"{mismatch}, so the file may be cut short"
        else:
            remarks += (mismatch,)
    query = make_query(record.fields, peaks, file, position, entry, place, damage)
    if remarks or record.remark:
        query.note(*filter(None, (*remarks, record.remark)))
    return query


def _whole_lines(chunk: str, text: TextIO, file: str) -> Iterator[str]:
    """Chunks that end where a line ends. A line over the limit is passed over, and never held in memory."""
    is_first = True
    while chunk:
        start = chunk.rfind("\n") + 1
        line = chunk[start:] + text.readline(MAX_LINE_LENGTH + 1 - len(chunk[start:]))
        if len(line) > MAX_LINE_LENGTH and not line.endswith("\n"):
            if is_first and not start:
                raise InputError(f"{file} begins with a line of over {MAX_LINE_LENGTH:,} characters; give {_FORMATS}.")
            while line and not line.endswith("\n"):
                line = text.readline(MAX_LINE_LENGTH)
            line = LONG_LINE
        yield chunk[:start] + (line if line.endswith("\n") else line + "\n")
        chunk, is_first = text.read(_CHUNK), False
