"""Turn peak lines into arrays, however their numbers are written and separated."""

import re
from contextlib import suppress
from itertools import pairwise

import numpy as np

from candidates.errors import InputError

NO_PEAKS = np.empty((0, 2))
MAX_PEAKS = 100_000
TOO_MANY_PEAKS = f"the spectrum is over the limit of {MAX_PEAKS:,} peaks; export centroided data"

_TAB_TO_SPACE = bytes.maketrans(b"\t", b" ")
_NUMBER = re.compile(r"[-+]?(?:[.,]?\d(?:[\d.,]|e[-+]?\d)*+|nan|inf)", re.IGNORECASE)
_SEPARATOR = re.compile(r'[\s;:|"()]++|,(?!\d)|(?<="),')
_QUOTED_ANNOTATION = re.compile(r'(\d[\s,]++[\d.,eE+-]{1,30}+)\s++"[^"]*+"?')
_PEAK_AND_SEMICOLON = re.compile(r"\s*+(?:[\d.,]++[\s:]++|\d++\.\d*+,)[\d.][^;]*+;")
_GAP = r"[ \xa0\u202f'\u2019]"
_FIRST_CELL = re.compile(rf'"?(?:\d{_GAP})?[\d.,]++"?[\t;]')
_THOUSANDS_GAP = re.compile(rf"(?<=\d){_GAP}(?=\d{{3}}\b)")
_COLUMN_TITLES = (r"m[/.]?z|mass", r"(rel\w*\W*)?(int|abund|height)|i$")
_SPECTRUM_TITLE = re.compile(r"(feature|spectrum|scan|compound)[ _]?(id|number)?|precursor.*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?")


def parse_peaks(runs: list[tuple[int, str]], declared: int | None, heading: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Read runs of lines, each with the number of its first line: [peaks, 2], and remarks."""
    whole = "".join([text for _, text in runs])
    lines = whole.count("\n")
    if lines > MAX_PEAKS:
        raise InputError(f"line {runs[0][0]}: {TOO_MANY_PEAKS}")
    if not heading and _has_two_plain_columns(whole, lines):  # as nearly all files have: one call converts them
        with suppress(ValueError):
            return np.array(whole.split(), dtype=np.float64).reshape(lines, 2), ()
    rows = []
    for first, text in runs:
        for number, line in enumerate(text.split("\n")[:-1], first):
            try:
                rows += _read_line(line)
            except ValueError:
                raise InputError(f"line {number}: '{line.strip()[:40]}' is not clearly an m/z and intensity") from None
        if len(rows) > MAX_PEAKS:
            raise InputError(f"line {first}: {TOO_MANY_PEAKS}")
    if _has_several_peaks_a_row(rows, declared):
        return np.concatenate(rows).reshape(-1, 2), ()
    columns, remarks = _choose_columns(rows, heading)
    peaks = [[row[column] if column < len(row) else np.nan for column in columns] for row in rows]
    return np.array(peaks).reshape(-1, 2), remarks


def usable_peaks(peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    """From [peaks, 2], the m/z and intensities that are finite and positive, by ascending m/z, and remarks."""
    if len(peaks) > MAX_PEAKS:
        raise InputError(TOO_MANY_PEAKS)
    remarks: tuple[str, ...] = ()
    usable = np.isfinite(peaks) & (peaks > 0)
    if np.count_nonzero(usable) < usable.size:
        kept = usable.all(axis=1)
        if faulty := np.count_nonzero(peaks[~kept, 1] != 0):  # zeros are mere padding
            remarks = (f"left out {faulty} of {len(peaks)} peaks for a missing or negative intensity or m/z",)
        peaks = peaks[kept]
    ordered = peaks.T.take(peaks[:, 0].argsort(kind="stable"), axis=1)
    return ordered[0], ordered[1], remarks


def _has_two_plain_columns(text: str, lines: int) -> bool:
    """Without its numbers, each line must be a single gap."""
    return text.encode().replace(b" \n", b"\n").translate(_TAB_TO_SPACE, b"0123456789.eE+-") == b" \n" * lines


def _read_line(line: str) -> list[list[float]]:
    """The numbers of a line. Semicolons part its peaks if a whole one precedes them, and else its columns."""
    line = _QUOTED_ANNOTATION.sub(r"\1", line) if '"' in line else line
    if _FIRST_CELL.match(line):  # where tabs or semicolons part the cells, a gap within one groups thousands
        line = _THOUSANDS_GAP.sub("", line)
    parts = line.split(";") if _PEAK_AND_SEMICOLON.match(line) else [line]
    first, *others = map(_leading_numbers, parts)
    if not first:
        raise ValueError(line)
    return [first, *(row for row in others if len(row) > 1)]


def _leading_numbers(text: str) -> list[float]:
    """Whatever follows the numbers is an annotation."""
    words = [word for word in _SEPARATOR.split(text) if word]
    count = next((i for i, word in enumerate(words) if not _NUMBER.fullmatch(word)), len(words))
    numbers = _without_commas(words[:count]) if count else []
    if len(numbers) == 1 and count < len(words) and words[count][0].isdigit():
        raise ValueError(text)
    return [float(number) for number in numbers]


def _without_commas(words: list[str]) -> list[str]:
    """A comma may part columns, decimals or thousands. The way the m/z is written tells which."""
    mz = words[0]
    if "," not in mz or (len(words) > 1 and "." in mz and _THOUSANDS.fullmatch(mz)):
        return [word.replace(",", "" if _THOUSANDS.fullmatch(word) else ".") for word in words]
    if len(words) > 1 and re.fullmatch(r"(\d\.\d{3}|\d+),\d+([eE][-+]?\d+)?", mz):
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", words[1]):  # a thousand, or one
            raise ValueError(words[1])
        return [word.replace(".", "").replace(",", ".") if "," in word else word for word in words]
    if "." not in mz and (mz.count(",") > 1 or ",0" in mz):  # as in 110,0712,89,5
        raise ValueError(mz)
    return ",".join(words).split(",")


def _has_several_peaks_a_row(rows: list[list[float]], declared: int | None) -> bool:
    """Four or more numbers in a row are either several peaks, or one peak with further columns."""
    numbers = [number for row in rows for number in row]
    if len(numbers) <= 2 * len(rows) or any(len(row) % 2 for row in rows) or declared == len(rows):
        return False
    return declared == len(numbers) // 2 or all(a < b for a, b in pairwise(numbers[::2]))


def _choose_columns(rows: list[list[float]], heading: str) -> tuple[list[int], tuple[str, ...]]:
    """The columns of m/z and intensity: those that the heading names, else the first two after any row numbers."""
    width = max(map(len, rows), default=0)
    names = re.split(r"[\t;,]" if re.search(r"[\t;,]", heading) else r"\s+", heading.lower().replace('"', ""))
    named = [[i for i, name in enumerate(names) if re.match(title, name.strip())] for title in _COLUMN_TITLES]
    if all(named) and len(names) == width:
        for column, name in enumerate(names):
            if _SPECTRUM_TITLE.fullmatch(name.strip()) and len({tuple(row[column : column + 1]) for row in rows}) > 1:
                raise InputError(f"the column '{name.strip()}' names several spectra; save them as MGF, or one a file")
        return [matches[0] for matches in named], ()
    if width > 2 and len(rows) > 1 and rows[0][0] < 2 and all(b[0] - a[0] == 1 for a, b in pairwise(rows)):
        return [1, 2], ("the first column of the peaks was taken as row numbers",)
    return [0, 1], ("the first two columns of the peaks were taken as m/z and intensity",) if width > 3 else ()
