"""The many names that files give to the few fields that matter."""

import re
from functools import lru_cache

# Spellings are in lower case, without spaces or most punctuation. ">" marks SIRIUS and "$" MassBank.
_SPELLINGS = {
    "identifier": "identifier",
    "feature_id": "featureid >featureid",
    "peak_id": "peakid alignmentid",
    "accession": "spectrumid accession db#",
    "scans": "scans scan scannumber",
    "name": "name >compound",
    "title": "title",
    "compound_name": "compoundname",
    "id": "id",
    "comment": "comment comments",
    "precursor": "pepmass precursormz precursor precursormass precursorionmz selectedionmz >parentmass >precursormz "
    "ms$precursormz",
    "adduct": "adduct ion precursortype adducttype adductionname >ionization >ion >adduct ms$precursortype",
    "ion_type": "ms$iontype",
    "charge": "charge precursorcharge >charge",
    "ion_mode": "ionmode polarity ionizationmode ionisationmode ionpolarity ac$ionmode",
    "ms_level": "mslevel ac$mstype",
    "spectrum_type": "spectrumtype",
    "section": "mstype",
    "seconds": "rtinseconds >rt >retention",
    "minutes": "rtinminutes retentiontime rt ac$retentiontime",
    "energy": "collisionenergy collisionenergies ce ac$collisionenergy",
    "nce": "nce normalizedcollisionenergy",
    "energy_unit": "collisionenergyunit",
    "instrument_type": "instrumenttype sourceinstrument msmassanalyzer >instrumentation ac$instrumenttype",
    "instrument": "instrument >instrument ac$instrument",
    "activation": "fragmentationmethod fragmentationmode msdissociationmethod activation ac$fragmentationmode",
    "formula": "formula molecularformula >formula ch$formula",
    "smiles": "smiles >smiles ch$smiles",
    "fold": "fold",
    "peak_count": "numpeaks numberofpeaks pk$numpeak",
    # Lines that give a file its structure.
    "subfield": "ac$massspectrometry ac$chromatography ms$focusedion",
    "term": "ms",
    "synonym": "synon",
    "annotations": "pk$annotation",
    "peaks": "pk$peak",
}
_FIELDS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# An id is taken from the first of these that a record has.
ID_FIELDS = ("identifier", "feature_id", "peak_id", "accession", "scans", "id", "name", "title", "compound_name")
# An id from one of these ties spectra together; any other is a mere label.
FEATURE_FIELDS = ("feature_id", "peak_id")
MISSING = {
    case(word) for word in ("", "N/A", "NA", "Null", "None", "NaN", "-", "?") for case in (str, str.lower, str.upper)
}
_NIST_TAGS = {
    **{"00": "spectrum_type", "03": "adduct", "04": "precursor", "05": "energy"},
    **{"06": "instrument_type", "07": "instrument", "11": "ion_mode"},
}
_BRUKER_TITLE = re.compile(r"(?P<ion_mode>[-+])MS2\([\d.]++\)(?:, (?P<energy>[\d./-]++eV))?")


@lru_cache(maxsize=1024)
def field_name(key: str) -> str:
    """Our name for a file's key, or "" if the engine has no use for it."""
    if key in ("RETENTION_TIME", "retention_time"):  # the spelling of matchms, which counts in seconds
        return "seconds"
    return _FIELDS.get(re.sub(r"[^a-z0-9>$#]", "", key.lower()), "")


def hidden_fields(fields: dict[str, str]) -> dict[str, str]:
    """What programs tuck into a title, a comment or NIST's synonyms. A field of its own outweighs it."""
    hidden = _in_comment(fields["comment"]) if "comment" in fields else {}
    if "title" in fields and (bruker := _BRUKER_TITLE.search(fields["title"])):
        hidden |= {name: value for name, value in bruker.groupdict().items() if value}
    if "tags" in fields:
        tags = ((tag[:2], tag[2:].strip()) for tag in fields["tags"].split("$:"))
        hidden |= {_NIST_TAGS[number]: value for number, value in tags if number in _NIST_TAGS and value not in MISSING}
    return hidden


def _in_comment(comment: str) -> dict[str, str]:
    """MS-DIAL and Progenesis keep their id there, NIST the precursor, and MoNA a list of quoted fields."""
    if peak := re.search(r"PEAKID=(\d+)", comment):
        isotope = re.search(r"ISOTOPE=(M\+[1-9])", comment)
        return {"peak_id": peak[1]} | ({"isotope": isotope[1]} if isotope else {})
    if re.fullmatch(r"\d++([.,]\d++_\d++[.,]\d++(n|m/z))?", comment):
        return {"id": comment}
    fields = {"precursor": parent[1]} if (parent := re.search(r"\bParent=([\d.]+)", comment)) else {}
    for key, value in re.findall(r'"(?:computed )?([^"=]+)=([^"]*)"', comment):
        if value not in MISSING:
            fields.setdefault(field_name(key), value)
    return fields
