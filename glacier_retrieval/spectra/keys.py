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
    "peak_count": "numpeaks pk$numpeak",
    # Lines that give a file its structure.
    "subfield": "ac$massspectrometry ac$chromatography ms$focusedion",
    "annotations": "pk$annotation",
    "peaks": "pk$peak",
}
_FIELDS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# An id is taken from the first of these that a record has.
ID_FIELDS = ("identifier", "feature_id", "peak_id", "accession", "scans", "id", "name", "title", "compound_name")
MISSING = {
    case(word) for word in ("", "N/A", "NA", "Null", "None", "NaN", "-", "?") for case in (str, str.lower, str.upper)
}


@lru_cache(maxsize=1024)
def field_name(key: str) -> str:
    """Our name for a file's key, or "" if the engine has no use for it."""
    if key in ("RETENTION_TIME", "retention_time"):  # the spelling of matchms, which counts in seconds
        return "seconds"
    return _FIELDS.get(re.sub(r"[^a-z0-9>$#]", "", key.lower()), "")


def fields_in_comment(comment: str) -> dict[str, str]:
    """MS-DIAL keeps its id in the comment, and MoNA a list of quoted fields."""
    if peak := re.search(r"PEAKID=(\d+)", comment):
        return {"peak_id": peak[1]}
    if comment.isdigit():
        return {"id": comment}
    fields: dict[str, str] = {}
    for key, value in re.findall(r'"(?:computed )?([^"=]+)=([^"]*)"', comment):
        if value not in MISSING:
            fields.setdefault(field_name(key), value)
    return fields
