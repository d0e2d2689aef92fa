"""Split text into records of fields and peak lines.

MGF, MSP, MAT, SIRIUS and MassBank files and plain peak lists differ only in what begins and ends a record. One
parser knows all of those marks, so neither a wrong extension nor a damaged neighbour matters to a record.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from glacier_retrieval.spectra.keys import ID_FIELDS, MISSING, field_name
from glacier_retrieval.spectra.peaks import MAX_PEAKS, TOO_MANY_PEAKS

MAX_LINE_LENGTH = 1_000_000
_MAX_PEAK_TEXT = 100 * MAX_PEAKS
_MAX_TAG_TEXT = 10_000
_MAX_REMARKS = 3
_NESTED = frozenset(("subfield", "annotations", "peaks", "term", "synonym"))
_FILE_FIELDS = ("charge", "ion_mode", "adduct", "energy", "nce", "instrument", "instrument_type", "activation")

# A whole run of peak lines is one token, which keeps the Python loop short. Any other line is (key, separator, value).
_NO_NUMBER = r"[A-Za-z]\w*+(?: [A-Za-z]++)*+[=:]|_|-\d++-\d"  # "2D structure:", "2024_a.raw", a date
_PEAK_LINE = rf"""[0-9]++\..*+\n|[ \t"(]*+[-+]?\.?\d++(?!{_NO_NUMBER}).*+\n"""  # the usual kind first, for speed
_TOKEN = re.compile(rf"((?:{_PEAK_LINE})++)|[ \t\ufeff]*+([#;!>].*+|[^=:\n]*+)([=:]?)(.*+)\n")


@dataclass(slots=True)
class Record:
    line: int  # where its entry begins; the spectra of one MAT or SIRIUS entry share it
    fields: dict[str, str] = field(default_factory=dict)
    peak_runs: list[tuple[int, str]] = field(default_factory=list)  # (first line, text)
    peak_characters: int = 0
    section: set[str] = field(default_factory=set)  # the fields that the entry's other spectra do not share
    heading: str = ""  # the last line of free text above the peaks
    damage: str = ""
    remarks: tuple[str, ...] = ()
    is_last: bool = False


def split_records(chunks: Iterable[str]) -> Iterator[Record]:
    parser = _Parser()
    for text in _whole_lines(chunks):
        if text is None:
            parser.skip_long_line()
        else:
            parser.feed(text)
        yield from parser.finished
        parser.finished.clear()
    parser.end_file()
    yield from parser.finished


def _whole_lines(chunks: Iterable[str]) -> Iterator[str | None]:
    """Text that ends where a line ends, or None for a line over the limit, which is never held whole."""
    begun = ""
    for chunk in chain(chunks, ["\n"]):
        rest, newline, chunk = chunk.partition("\n")
        if len(begun) <= MAX_LINE_LENGTH:
            begun += rest
        if newline:
            end = chunk.rfind("\n") + 1
            yield begun + newline if len(begun) <= MAX_LINE_LENGTH else None
            yield chunk[:end]
            begun = chunk[end:]


class _Parser:
    def __init__(self) -> None:
        self.finished: list[Record] = []
        self.record = Record(1)
        self.line = 1
        self.blank_line = 0  # the most recent one
        self.file_fields: dict[str, str] = {}  # MGF allows defaults above the first record
        self.in_ions = False  # between BEGIN IONS and END IONS
        self.in_annotations = False  # MassBank's table of annotations looks like peaks

    def feed(self, text: str) -> None:
        for peaks, key, separator, value in _TOKEN.findall(text):
            if peaks:
                self._add_peaks(peaks)
                self.line += peaks.count("\n")
                continue
            if not separator:
                self._read_mark(key.rstrip())
            elif (name := field_name(key)) or not self.in_ions:
                self._read_field(name, value.strip())
            self.line += 1

    def skip_long_line(self) -> None:
        self._damage(f"line {self.line} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        self.line += 1

    def end_file(self) -> None:
        if self.in_ions:
            self._damage(f"the file ends before the END IONS of line {self.record.line}, so it may be cut short")
        self.record.is_last = True
        self._finish()

    def _add_peaks(self, text: str) -> None:
        record = self.record
        if self.in_annotations:
            return
        record.peak_characters += len(text)
        if record.peak_characters > _MAX_PEAK_TEXT:
            self._damage(f"line {record.line}: {TOO_MANY_PEAKS}")
        else:
            record.peak_runs.append((self.line, text))

    def _read_field(self, name: str, value: str) -> None:
        record = self.record
        if name in _NESTED:
            self._read_nested(name, value)
        elif name == "section" and not self.in_ions:
            self._begin_section({"ms_level": value})
        else:
            if (record.peak_runs or not self.in_ions) and self._begins_record(name):
                self._finish()
            if name and value not in MISSING:
                self.record.fields.setdefault(name, value)

    def _begins_record(self, name: str) -> bool:
        """MSP has no mark for that, and the blank line between its records may be missing or doubled."""
        fields = self.record.fields
        if self.in_ions:
            return name in fields
        after_blank = self.blank_line == self.line - 1
        if self.record.peak_runs:
            return after_blank or name in fields or name == "name"
        if after_blank and ("peak_count" in fields or (name in fields and name in ID_FIELDS)):
            return True
        return name == "name" and name in fields

    def _read_nested(self, name: str, value: str) -> None:
        """Lines whose real key is part of the value."""
        self.in_annotations = name == "annotations"
        if name == "term":  # mzVault: "MS:1000744|Selected Ion m/z = 195.09" or "MS:1000130|Positive scan"
            key, _, value = value.partition("|")[2].partition("=")
            is_mode = key.lower() in ("positive scan", "negative scan")
            self._read_field("ion_mode" if is_mode else field_name(key.strip()), key if is_mode else value.strip())
        elif name == "synonym" and value.startswith("$:"):  # NIST: "Synon: $:03[M+H]+"
            tags = self.record.fields.get("tags", "")
            self.record.fields["tags"] = tags + value if len(tags) < _MAX_TAG_TEXT else tags
        elif name == "subfield":  # MassBank
            key, _, value = value.partition(" ")
            self._read_field(field_name(f"ac${key}") or field_name(f"ms${key}"), value.strip())

    def _read_mark(self, text: str) -> None:
        mark = text.upper()
        if mark == "BEGIN IONS":
            self._begin_ions()
        elif mark in ("END IONS", "//"):
            self._finish()
            self.in_ions = False
        elif not text.strip(',;"\t\x1a '):  # a spreadsheet fills blank lines with its separator
            self.blank_line = self.line
        elif text[0] == ">":
            self._read_sirius(*re.split(r"[\s:=]+", text + " ", maxsplit=1))
        elif text[0] not in "#;!/" and not self.in_annotations:
            self._read_stray(text)

    def _read_stray(self, text: str) -> None:
        record = self.record
        if not record.peak_runs:
            record.heading = text
        is_title = not (record.peak_runs or record.fields or self.in_ions or text[-1].isdigit())
        if not is_title and len(record.remarks) < _MAX_REMARKS:
            record.remarks += (f"line {self.line} is neither a field nor a peak and was left out: '{text[:40]}'",)

    def _read_sirius(self, key: str, value: str) -> None:
        key, value = key.lower(), value.strip()
        if key in (">collision", ">energy"):
            self._begin_section({"ms_level": "2", "energy": value})
        elif key.startswith((">ms1", ">ms2")):
            self._begin_section({"ms_level": key[3]})
        else:
            if key == ">compound":
                self._finish()
            if field_name(key) and value not in MISSING:
                self.record.fields.setdefault(field_name(key), value)

    def _begin_ions(self) -> None:
        record = self.record
        if self.in_ions:
            record.remarks += (f"END IONS is missing above line {self.line}",)
        elif not record.peak_runs and "precursor" not in record.fields:
            self.file_fields.update(item for item in record.fields.items() if item[0] in _FILE_FIELDS)
            record.fields = {}
        self._finish()
        self.in_ions = True

    def _begin_section(self, fields: dict[str, str]) -> None:
        """Another spectrum of the same entry, with the entry's fields."""
        previous = self.record
        if previous.peak_runs:
            shared = {name: value for name, value in previous.fields.items() if name not in previous.section}
            self._finish()
            self.record = Record(previous.line, shared)
        self.record.fields.pop("peak_count", None)
        self.record.fields |= fields
        self.record.section |= fields.keys()

    def _damage(self, cause: str) -> None:
        self.record.damage = self.record.damage or cause

    def _finish(self) -> None:
        record = self.record
        if record.fields or record.peak_runs or record.damage or self.in_ions:
            if self.file_fields:
                record.fields = self.file_fields | record.fields
            self.finished.append(record)
        self.record = Record(self.line)
        self.in_annotations = False
