import pytest

from candidates.errors import InputError
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.spectra.overrides import Overrides


def block(fields, precursor=250):
    return "BEGIN IONS\n" + fields.replace(" | ", "\n") + f"\nPEPMASS={precursor}\n100.1 5\nEND IONS\n"


@pytest.fixture
def query(read):
    return lambda fields="": read(block(fields))[0]


@pytest.mark.parametrize(
    ("fields", "adduct", "polarity", "note"),
    [
        ("", None, 0, ""),
        ("CHARGE=0-", None, 0, ""),
        ("CHARGE=N/A", None, 0, ""),
        ("CHARGE=-1-", None, -1, ""),
        ("CHARGE=1+ and 2+", None, 1, ""),
        ("CHARGE=1.0", None, 1, "without a sign"),
        ("CHARGE=1 | IONMODE=negative", None, -1, ""),
        ("CHARGE=1+ | PEPMASS=250 1000 1-", None, -1, ""),
        ("POLARITY=POS", None, 1, ""),
        ("CHARGE=1+ | ION=[M-H]-", "[M-H]-", -1, ""),
        ("IONMODE=N | ADDUCT=[M+H]+", "[M+H]+", 1, "trusted over"),
        ("NAME=Diuron M+FA-H", "[M+HCOO]-", -1, ""),
        ("NAME=Toxin M-1", None, 0, ""),
        ("ADDUCT=[M+?]-", None, -1, "taken as unknown"),
        ("ADDUCT=[2M+Na]+", "[2M+Na]+", 1, ""),
    ],
)
def test_the_ion(query, fields, adduct, polarity, note):
    found = query(fields)
    assert (found.status, found.adduct and found.adduct.name, found.polarity) == ("ok", adduct, polarity)
    assert note in found.notes[0] if note else not found.notes


@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ("CHARGE=2+", "skipped", "multiply charged"),
        ("CHARGE=2- and 3-", "skipped", "multiply charged"),
        ("CHARGE=1+ | ADDUCT=[M+2H]2+", "skipped", "multiply charged"),
        ("NAME=peptide M+2H", "skipped", "multiply charged"),
        ("MSLEVEL=3", "skipped", "MS3"),
        ("MSLEVEL=1", "skipped", "only an MS1"),
        ("ADDUCT=[M+Li]+", "error", "'Li'"),
        ("PRECURSOR_MZ=0.0", "error", "line 1: '0.0' is not a precursor"),
        ("PRECURSOR_MZ=25O.1", "error", "'25O.1' is not a precursor"),
        ("PRECURSOR_MZ=-250", "error", "'-250' is not a precursor"),
    ],
)
def test_what_cannot_be_ranked_says_why(query, fields, status, reason):
    found = query(fields)
    assert found.status == status and reason in found.notes[0]


@pytest.mark.parametrize("text", ["1195.5", "1195,5", "1,195.5", "1.195,5", "1.1955E3", "1195.5 1e4", "1195.5,1e4"])
def test_precursors(read, text):
    assert read(block("", text))[0].precursor_mz == 1195.5


@pytest.mark.parametrize(
    "field",
    [
        "RTINSECONDS=270",
        "RTINSECONDS=260-280",
        "RTINMINUTES=4,5",
        "RETENTIONTIME=4.5",
        "RETENTIONTIME=270 sec",
        "RETENTION_TIME=270",
        "RETENTION_TIME=4.5 min",
        'COMMENT="retention time=4.5 min"',
    ],
)
def test_retention_times_are_seconds(query, field):
    assert query(field).retention_time_s == 270


@pytest.mark.parametrize(
    ("fields", "energies"),
    [
        ("COLLISION_ENERGY=40 | INSTRUMENT_TYPE=QTOF", (40,)),
        ("COLLISION_ENERGY=40 | INSTRUMENT_TYPE=Orbitrap", (20,)),
        ("COLLISION_ENERGY=40 eV | INSTRUMENT_TYPE=Orbitrap", (40,)),
        ("COLLISION_ENERGY=40 | INSTRUMENT_TYPE=Orbitrap | IDENTIFIER=MassSpecGymID1", (40,)),
        ("NCE=40", (20,)),
        ("COLLISION_ENERGY=0", ()),
    ],
)
def test_the_unit_of_a_bare_energy(query, fields, energies):
    assert query(fields).condition.energies == Overrides().apply(query(fields)).condition.energies == energies


def test_annotations_for_training(query):
    found = query("SMILES=C=C | FOLD=val | FORMULA=C2 H4")
    assert (found.smiles, found.fold, found.formula) == ("C=C", "val", "C2H4")
    silent = query("SMILES=N/A | FORMULA=null")
    assert (silent.smiles, silent.formula, silent.notes) == ("", "", ())


@pytest.mark.parametrize(
    ("records", "ids"),
    [
        (["FEATURE_ID=123456789012345678 | SCANS=5 | NAME=a"], ["123456789012345678"]),
        (["FEATURE_ID=-1 | SCANS=-1 | NAME=a", "SCANS=-1 | TITLE=b"], ["a", "b"]),
        (["NAME=Unknown | COMMENT=x|PEAKID=0|ISOTOPE=M+0", "NAME=Unknown | COMMENT=\t18"], ["0", "18"]),
        (["FEATURE_ID=1", "FEATURE_ID=2", "FEATURE_ID=1"], ["1", "2", "1"]),
        (["FEATURE_ID=1", *["FEATURE_ID=1 | PEPMASS=300"] * 2], ["1", "1 (record 2)", "1 (record 2)"]),
        (["SCANS=1", "SCANS=1"], ["1", "1 (record 2)"]),
        (["NAME=a", "NAME=b", "NAME=a"], ["a", "b", "a (record 3)"]),
        (["", ""], ["record 1", "record 2"]),
        (["FEATURE_ID=1 | MSLEVEL=1", "FEATURE_ID=2", "FEATURE_ID=1"], ["2", "1"]),
        (["FEATURE_ID=1", "FEATURE_ID=1 | MSLEVEL=1"], ["1"]),
        (["FEATURE_ID=1 | MSLEVEL=1", "FEATURE_ID=1 | MSLEVEL=1", "FEATURE_ID=2"], ["2", "1"]),
        (["SCANS=7 | MSLEVEL=1", "SCANS=7"], ["7"]),
        (["MSLEVEL=1", "MSLEVEL=2"], ["record 2"]),
    ],
)
def test_feature_ids(read, records, ids):
    assert [query.feature_id for query in read("".join(map(block, records)))] == ids


def test_silence_is_noted_once_and_the_original_is_untouched(query):
    original = query("FORMULA=CH4")
    applied = Overrides().apply(Overrides().apply(original))
    assert applied.notes == ("formula CH4 taken from the file", "energy unknown", "instrument unknown")
    assert original.notes == ()


@pytest.mark.parametrize(
    ("fields", "options", "condition", "notes"),
    [
        ("CE=40", {"instrument": "orbitrap"}, Condition((20,), "orbitrap"), ("energy 40 taken as NCE",)),
        ("CE=40 | INSTRUMENT=Orbitrap", {"instrument": "QTOF"}, Condition((40,), "qtof"), ("energy 40 taken as eV",)),
        ("CE=40 eV", {"instrument": "orbitrap"}, Condition((40,), "orbitrap"), ()),
        ("CE=40 | INSTRUMENT=Orbitrap", {"energy": "30"}, Condition((30,), "orbitrap"), ()),
        ("INSTRUMENT=Orbitrap", {"energy": "0"}, Condition((0,), "orbitrap"), ()),
        ("", {"energy": "20,40%"}, Condition((10, 20)), ("instrument unknown",)),
        ("CE=40 | INSTRUMENT=QTOF", {"energy": "unknown"}, Condition((), "qtof"), ("energy unknown",)),
    ],
)
def test_options_for_energy_and_instrument(query, fields, options, condition, notes):
    applied = Overrides(**options).apply(query(fields))
    assert (applied.condition, applied.notes) == (condition, notes)


@pytest.mark.parametrize("options", [{"polarity": -1}, {"adducts": (parse_adduct("[2M-H]-"),)}])
def test_options_win_over_the_file(query, options):
    applied = Overrides(formula="C2H6", **options).apply(query("ADDUCT=[M+H]+ | FORMULA=CH4"))
    assert (applied.polarity, applied.adduct, applied.formula) == (-1, None, "C2H6")
    assert "against the file's adduct [M+H]+" in applied.notes[0]


def test_adducts_of_both_signs_leave_the_polarity_to_the_file(query):
    overrides = Overrides(adducts=(parse_adduct("[M+H]+"), parse_adduct("[M-H]-")))
    assert [overrides.apply(query(fields)).polarity for fields in ("CHARGE=1-", "")] == [-1, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"polarity": 2}, "polarity"),
        ({"polarity": -1, "adducts": (parse_adduct("[M+H]+"),)}, "does not occur in negative"),
        ({"adducts": (parse_adduct("[M+2H]2+"),)}, "multiply charged"),
        ({"formula": "caffeine"}, "not a formula"),
        ({"energy": "high"}, "not a collision energy"),
        ({"instrument": "orbtrap"}, "not known"),
    ],
)
def test_wrong_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Overrides(**options)
