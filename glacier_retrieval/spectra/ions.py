"""Which ion was fragmented: adduct, polarity and charge from fields that often disagree."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from candidates.errors import InputError
from glacier_retrieval.core.adducts import Adduct, parse_adduct

MODES = {1: "positive", -1: "negative"}
_LIKE_AN_ADDUCT = re.compile(r"[\[(]?\d?M\s*(\]|[-+](?!\d+$))")
_BETWEEN_ADDUCTS = re.compile(r"[;,|]|(?<=[-+]) +\d+\.\d+")


class Ion(NamedTuple):
    adduct: Adduct | None
    polarity: int
    charge: int
    remarks: tuple[str, ...]
    fault: str


def adduct_in_name(name: str) -> str:
    """GNPS libraries give the adduct as the last word of the name."""
    word = name.rpartition(" ")[2]
    if " " in name and _LIKE_AN_ADDUCT.match(word):
        with suppress(InputError):
            parse_adduct(word, 1)
            return word
    return ""


@lru_cache(maxsize=1024)
def read_ion(adduct_text: str, mode_text: str, charge_text: str) -> Ion:
    """Polarity comes from the adduct, else from the ion mode, else from the sign of a charge that is not zero."""
    mode, charge = _read_mode(mode_text), _read_charge(charge_text)
    adduct, remarks, fault = None, [], ""
    # Some programs list every possible adduct, and CAMERA follows each with the neutral mass.
    adduct_text, *others = _BETWEEN_ADDUCTS.split(adduct_text)
    if adduct_text:
        try:
            adduct = parse_adduct(adduct_text, mode or _sign(charge))
        except InputError as error:
            if _LIKE_AN_ADDUCT.match(adduct_text) and "?" not in adduct_text:
                fault = str(error)
            else:
                remarks.append(f"the adduct '{adduct_text[:40]}' was taken as unknown")
    ion_charge = adduct.charge if adduct else _read_charge(adduct_text.partition("]")[2])
    polarity = _sign(ion_charge) or mode or _sign(charge)
    if mode and mode != polarity:
        remarks.append(f"the adduct was trusted over the file's {MODES[mode]} ion mode")
    if ion_charge and abs(charge) > abs(ion_charge):
        remarks.append(f"the adduct was trusted over the file's charge of {abs(charge)}")
    if charge > 0 and not (ion_charge or mode or "+" in charge_text):
        remarks.append("positive ion mode assumed from a charge without a sign")
    if any(_LIKE_AN_ADDUCT.match(other.strip()) for other in others):
        adduct = None
        remarks.append("the file names several adducts, so none was taken as known")
    return Ion(adduct, polarity, abs(ion_charge or charge), tuple(remarks), fault)


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _read_mode(text: str) -> int:
    """R's Spectra package writes 0 for negative and 1 for positive."""
    text = text.lower()
    if re.search(r"\bneg|^[n0]$|^(esi|apci)?\W?-1?\)?$", text):
        return -1
    return 1 if re.search(r"\bpos|^[p1]$|^(esi|apci)?\W?\+1?\)?$", text) else 0


def _read_charge(text: str) -> int:
    """Of a list such as "2+ and 3+", the lowest."""
    sizes = [int(digits) for digits in re.findall(r"(?<![\d.])\d{1,3}", re.sub(r"[.,]0+\b", "", text))]
    size = min(sizes, default=text.count("+") + text.count("-"))
    return -size if "-" in text else size
