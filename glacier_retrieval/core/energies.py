"""Collision energies and instruments, from the ways that people write them."""

import re
from functools import lru_cache

from glacier_retrieval.core.conditions import NCE_REFERENCE_MZ

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2}(?!\d))?"
_VOLTS = r"(?<![a-z])(?:k?e?v|volts?|electron ?volts?)\b"
_NORMALISED = r"%|(?<![a-z])nce|nominal|normali[sz]ed"
# "22,9" is one number, but "20,35" and "20,10,5" are steps.
_DECIMAL_COMMA = r"(?<![\d.,])(\d+),(\d|0\d+|\d{4,})(?![\d.,])"
# Sciex gives a ramp by its middle and its spread.
_SPREAD = rf"({_NUMBER})[^\d]*(?:\+/?-|±|ces|spread)[^\d]*({_NUMBER})"
_LONGEST_TEXT = 200
_LARGEST_NUMBER = 1000  # beyond it lie model numbers, and steps run together as in "205060"


def parse_energy(text: str, precursor_mz: float, bare_is_nce: bool) -> tuple[float, ...]:
    """The energy in eV: nothing when unknown, each step when stepped, the two ends of a ramp."""
    values, unit = read_energy(text)
    if unit == "NCE" or (bare_is_nce and not unit):
        return tuple(value * precursor_mz / NCE_REFERENCE_MZ for value in values) if precursor_mz > 0 else ()
    return values


@lru_cache(maxsize=1024)
def read_energy(text: str) -> tuple[tuple[float, ...], str]:
    """The numbers of an energy and their unit: "eV", "NCE", or "" when they are bare."""
    if len(text) > _LONGEST_TEXT or re.fullmatch(r"\s*-1(\.0*)?\s*", text):
        return (), ""
    text = re.sub(_DECIMAL_COMMA, r"\1.\2", re.sub(r"\bms\d\b", "", text.lower()))
    if not re.search(_NORMALISED, text):
        unit = "eV" if re.search(_VOLTS, text) else ""
    elif converted := re.findall(rf"{_NUMBER}\s*{_VOLTS}", text) if "%" in text else None:
        text, unit = " ".join(converted), "eV"  # NIST gives both, as in "NCE=25% 9eV"
    else:
        unit = "NCE"
    scale = 1000 if re.search(r"(?<![a-z])ke?v\b", text) else 1
    values = tuple(scale * value for value in _numbers(text) if value <= _LARGEST_NUMBER)
    # Exporters write a bare 0 for an energy that they do not know.
    return (values, unit) if any(values) or (values and unit) else ((), "")


def _numbers(text: str) -> list[float]:
    """Signs are dropped: they are the polarity of a voltage, or the dash of a range."""
    if ramp := re.search(_SPREAD, text):
        middle, spread = float(ramp[1]), float(ramp[2])
        return [max(middle - spread, 0.0), middle + spread] if spread else [middle]
    return [float(number) for number in re.findall(_NUMBER, text)]


@lru_cache(maxsize=1024)
def parse_instrument(text: str) -> str:
    """One of `conditions.INSTRUMENTS`, from any mix of instrument type, model and fragmentation method."""
    words = re.sub(r"[^a-z0-9]+", " ", text.lower())

    def says(pattern: str) -> bool:
        return re.search(pattern, words) is not None

    if says(r"\bit ?tof|ion ?trap tof"):
        return "iontrap"
    if says(r"tof|time of flight|maxis|impact (ii|hd)|synapt|xevo g\d|x500"):
        return "qtof"
    if says(r"\bitms"):  # read out in the trap itself, at low resolution
        return "unknown"
    if says(r"(?<![a-z])hcd|exactive|exploris|astral|\bq ?ft\b"):
        return "orbitrap"
    if not says(r"orbi|\b(it ?)?ft(ms|icr)?\b|fusion|lumos"):
        return "iontrap" if words.strip() == "iontrap" else "unknown"
    return "iontrap" if says(r"(?<![a-z])cid|ion ?trap") else "orbitrap"
