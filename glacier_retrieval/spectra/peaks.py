"""Turn peak lines into arrays, however their numbers are written and separated."""

import re
from itertools import pairwise

import numpy as np

from candidates.errors import InputError

MAX_PEAKS = 100_000
TOO_MANY_PEAKS = f"the spectrum is over the limit of {MAX_PEAKS:,} peaks; export centroided data"

_PLAIN_LINES = re.compile(r"(?:[0-9]++\.?+[0-9]*+[ \t]++[0-9]++\.?+[0-9]*+(?:[eE][-+]?[0-9]++)?+ *+\n)++")
_NUMBER = re.compile(r"[-+]?(?:[.,]?\d[\d.,]*+(?:e[-+]?\d++)?|nan|inf)", re.IGNORECASE)
_SEPARATOR = re.compile(r"""[\s;:|"'()]++|,(?!\d)|(?<=["')]),""")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?")


def parse_peaks(runs: list[tuple[int, str]], declared: int | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Read runs of lines, each with the number of its first line: [peaks, 2], and remarks."""
    if len(runs) == 1 and _PLAIN_LINES.fullmatch(runs[0][1]):
        return np.fromstring(runs[0][1], sep=" ").reshape(-1, 2), ()
    if sum(text.count("\n") for _, text in runs) > MAX_PEAKS:
        raise InputError(f"line {runs[0][0]}: {TOO_MANY_PEAKS}")
    rows = []
    for first, text in runs:
        for number, line in enumerate(text.split("\n")[:-1], first):
            try:
                rows += _read_line(line)
            except ValueError:
                raise InputError(f"line {number}: '{line.strip()[:40]}' is not clearly an m/z and intensity") from None
    return _pair_up(rows, declared)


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


def _read_line(line: str) -> list[list[float]]:
    """The numbers of a line, in one row a peak where semicolons part the peaks."""
    if ";" in line:
        parts = re.sub(r'(?<=\s)"[^"]*"', "", line).split(";")
        first, *others = (_leading_numbers(part) for part in parts)
        if len(first) > 1 and ("." in parts[0] or len(parts[0].split()) > 1):
            return [first, *(row for row in others if len(row) > 1)]
    if row := _leading_numbers(line):
        return [row]
    raise ValueError(line)


def _leading_numbers(text: str) -> list[float]:
    """Whatever follows the numbers is an annotation."""
    words = [word for word in _SEPARATOR.split(re.sub(r'(?<=\d)(\s+\S+)\s+".*', r"\1", text)) if word]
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
    if len(words) > 1 and not re.search(r"\.\d*,\d*\.|\.\d{4}|\.\d{0,2},", mz):
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", words[1]):  # a thousand, or one
            raise ValueError(words[1])
        return [word.replace(".", "").replace(",", ".") if "," in word else word for word in words]
    if "." not in mz and (mz.count(",") > 1 or ",0" in mz):  # as in 110,0712,89,5
        raise ValueError(mz)
    return ",".join(words).split(",")


def _pair_up(rows: list[list[float]], declared: int | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """Four or more numbers on a line are either several peaks, or one peak with further columns."""
    widest = max(map(len, rows), default=0)
    if widest > 3 and all(len(row) % 2 == 0 for row in rows) and declared != len(rows):
        numbers = [number for row in rows for number in row]
        if declared == len(numbers) // 2 or all(a < b for a, b in pairwise(numbers[::2])):
            return np.array(numbers).reshape(-1, 2), ()
    if widest > 2 and len(rows) > 1 and rows[0][0] < 2 and all(b[0] - a[0] == 1 for a, b in pairwise(rows)):
        rows, remarks = [row[1:] for row in rows], ("the first column of the peaks was taken as row numbers",)
    else:
        remarks = ("the first two columns of the peaks were taken as m/z and intensity",) * (widest > 3)
    return np.array([[*row, np.nan, np.nan][:2] for row in rows]).reshape(-1, 2), remarks
