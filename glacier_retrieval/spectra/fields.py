"""Make a query of a record's fields and peaks. Every source of spectra passes through here."""

import re
from functools import lru_cache

import numpy as np

from candidates.errors import InputError
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.core.energies import parse_energy, parse_instrument, read_energy
from glacier_retrieval.spectra.ions import adduct_in_name, read_ion
from glacier_retrieval.spectra.keys import FEATURE_FIELDS, ID_FIELDS, hidden_fields
from glacier_retrieval.spectra.peaks import NO_PEAKS, usable_peaks
from glacier_retrieval.spectra.query import Query

NCE_INSTRUMENTS = ("orbitrap", "iontrap")  # on these, an energy without a unit is normalised
_NUMBER = r"(\d{1,9}+(?:[.,]\d*+)?|\.\d++)([eE][-+]?\d{1,2})?"
_PRECURSOR = re.compile(rf"\+?(?:(\d)[.,](?=\d{{3}}[.,]\d))?{_NUMBER}(?![\w.\uff0e])")
_TIME = re.compile(rf"(?:PT)?{_NUMBER}(?:\s*-\s*{_NUMBER})?\s*([a-zA-Z:.,]?)")
_CLOCK = re.compile(r"(?:(\d\d?):)?(\d{1,3}):(\d\d(?:\.\d+)?)")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}[.,]\d)")
_ELEMENT = "|".join(sorted(ELEMENTS, key=len, reverse=True))
_FORMULA = re.compile(rf"\[?((?:(?:{_ELEMENT})(?:[1-9]\d{{0,2}})?(?!\d))++)\]?\d?[+-]?")


def make_query(
    fields: dict[str, str], peaks: np.ndarray, file: str, record: int, entry: int, place: str, fault: str = ""
) -> Query:
    """`fields` has the names of `keys`, `peaks` is [peaks, 2], and `place` says in messages where the record is."""
    if hidden := hidden_fields(fields):
        fields = hidden | fields
    get = fields.get
    try:
        mz, intensity, remarks = usable_peaks(peaks)
    except InputError as error:
        mz, intensity, remarks = usable_peaks(NO_PEAKS)
        fault = f"{place}: {error}"
    precursor_mz, charge = _read_precursor(get("precursor", ""))
    adduct = get("adduct") or get("ion_type") or adduct_in_name(get("name") or get("compound_name", ""))
    ion = read_ion(adduct[:80], get("ion_mode", ""), charge or get("charge", ""))
    feature_id, names_feature = _read_id(fields)
    energy = _energy_text(fields)
    instrument = parse_instrument(
        f"{get('instrument_type', '')} {get('instrument', '')} {get('activation', '')} {energy}"
    )
    query = Query(
        file=file,
        feature_id=feature_id,
        record=record,
        precursor_mz=precursor_mz,
        mz=mz,
        intensity=intensity,
        retention_time_s=_read_time(fields),
        adduct=ion.adduct,
        polarity=ion.polarity,
        charge=ion.charge,
        smiles=get("smiles", ""),
        fold=get("fold", ""),
        condition=measured_condition(energy, instrument, precursor_mz),
        notes=remarks + ion.remarks,
        energy_text=energy,
        ms_level=_read_level(get("ms_level") or get("section") or get("spectrum_type", "")),
        entry=0 if names_feature else entry,
    )
    if "formula" in fields:
        _add_formula(query, fields["formula"])
    if "isotope" in fields:
        query.note(f"the file marks this as an {fields['isotope']} isotope peak, but it was searched as monoisotopic")
    _judge(query, fields, place, fault or (ion.fault and f"{place}: {ion.fault}"))
    return query


def measured_condition(energy: str, instrument: str, precursor_mz: float | None) -> Condition:
    return Condition(parse_energy(energy, precursor_mz or 0.0, instrument in NCE_INSTRUMENTS), instrument)


def _judge(query: Query, fields: dict[str, str], place: str, fault: str) -> None:
    if fault:
        query.reject("error", fault)
    elif query.ms_level != 2:
        query.reject("skipped", f"an MS{query.ms_level} spectrum; only MS2 spectra are ranked")
    elif query.precursor_mz is None and "precursor" in fields:
        query.reject("error", f"{place}: '{fields['precursor'][:40]}' is not a precursor m/z")
    elif query.precursor_mz is None:
        query.reject("error", f"{place}: no precursor m/z; add it to the record, or give --precursor-mz")
    elif query.charge > 1:
        query.reject("skipped", f"multiply charged ion (charge {query.charge}); only singly charged ions are ranked")
    elif not len(query.mz):
        query.reject("skipped", f"{place}: the spectrum has no peaks")


def _read_id(fields: dict[str, str]) -> tuple[str, bool]:
    """The user's id, and whether the file means it to tie spectra together."""
    for name in ID_FIELDS:
        if name in fields and fields[name] != "-1":
            return fields[name], name in FEATURE_FIELDS
    return "", False


def _number(digits: str, exponent: str | None) -> float:
    return float(digits.replace(",", ".") + (exponent or ""))


def _read_precursor(text: str) -> tuple[float | None, str]:
    """The m/z, and the charge that PEPMASS may give after the intensity."""
    match = _PRECURSOR.match(text)
    if not match:
        return None, ""
    words = text.split()
    charge = words[2] if len(words) == 3 and len(words[2]) < 4 else ""
    return _number((match[1] or "") + match[2], match[3]) or None, charge


def _read_time(fields: dict[str, str]) -> float | None:
    """In seconds; of a range, the middle."""
    match = _TIME.match(text := fields.get("seconds") or fields.get("minutes", ""))
    if match and match[5] in (":", ".", ","):
        if clock := _CLOCK.match(text):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
        match = _TIME.match(_THOUSANDS_MARK.sub("", text))
    if not match:
        return None
    time = _number(match[1], match[2])
    if match[3]:
        time = (time + _number(match[3], match[4])) / 2
    unit = match[5].strip(":.,").lower() or ("s" if "seconds" in fields else "m")
    return time * 60 if unit == "m" else time


@lru_cache(maxsize=64)
def _read_level(text: str) -> int:
    match = re.fullmatch(r"(?:ms)?\s*([1-9])(?:\.0)?|ms", text.lower())
    return int(match[1] or 1) if match else 2


def _energy_text(fields: dict[str, str]) -> str:
    """The energy as written, with its unit where another field gives that away."""
    if "energy" not in fields:
        return f"{fields['nce']} NCE" if "nce" in fields else ""
    energy = fields["energy"]
    # MassSpecGym, known by these fields, has eV on every instrument.
    unit = fields.get("energy_unit", "eV" if "identifier" in fields or "fold" in fields else "")
    values, stated_unit = read_energy(energy)
    is_bare = not stated_unit and (values or (energy == "0" and "energy_unit" in fields))
    return f"{energy} {unit}" if unit and is_bare else energy


def _add_formula(query: Query, text: str) -> None:
    if match := _FORMULA.fullmatch(text.replace(" ", "")):
        query.formula = match[1]
    else:
        query.note(f"the formula '{text[:40]}' is unclear or has an unsupported element, and was not used")
