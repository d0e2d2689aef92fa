"""Where particular programs put what others give a field of its own."""

import pytest

from candidates.errors import InputError
from glacier_retrieval.spectra.overrides import Overrides

PEAKS = "110.0712 89.5\n138.0662 999\n"


def mgf(header, peaks=PEAKS):
    return f"BEGIN IONS\nPEPMASS=250\n{header}\n{peaks}END IONS\n"


def facts(query):
    return query.feature_id, query.precursor_mz, str(query.adduct), query.polarity, query.condition.energies


def test_nist_tags_in_synonyms(read):
    tags = "".join(f"Synon: {text}\n" for text in ("b", "$:00in-source", "$:04250.5", "$:03[M-H]-", "$:0515", "$:11N"))
    first, second = read(f"Name: a\n{tags}Num Peaks: 2\n{PEAKS}\nName: c\n{tags}Spectrum_type: MS3\n{PEAKS}")
    assert (first.status, *facts(first)) == ("ok", "a", 250.5, "[M-H]-", -1, (15,))
    assert (second.status, second.ms_level) == ("skipped", 3)


def test_nist_precursor_in_the_comment(read):
    (query,) = read(f"Name: a\nComment: Mods=0 Parent=250.5 Nreps=2\nNum peaks: 2\n{PEAKS}")
    assert query.precursor_mz == 250.5


@pytest.mark.parametrize("between", ["", "\n"])
def test_mzvault_terms(read, between):
    records = [
        f"MS:1009003|Name = {name}\nMS:1000894|RetentionTime = 2,5\nMS:1000744|Selected Ion m/z = 250,5\n"
        f"MS:1000045|Collision_energy = 20.0\nPrecursor_type = \nMS:1000073|Electrospray ionization\n"
        f"MS:1000129|{mode} scan\nMS:1009006|number of peaks = 2\n{PEAKS}"
        for name, mode in (("a=b", "Negative"), ("c", "Positive"))
    ]
    queries = read(between.join(records))
    assert [facts(query) for query in queries] == [("a=b", 250.5, "None", -1, (20,)), ("c", 250.5, "None", 1, (20,))]
    assert {(query.retention_time_s, len(query.mz), query.notes) for query in queries} == {(150, 2, ())}


def test_the_polarity_of_r_outweighs_a_charge(read):
    queries = read(mgf("CHARGE=1+\npolarity=0") + mgf("polarity=1"))
    assert [query.polarity for query in queries] == [-1, 1]


def test_bruker_titles(read):
    (query,) = read(mgf("TITLE=Cmpd 1, -MS2(250.0000), 20.0-50.0eV, 3.2min #12"))
    assert (query.polarity, query.condition.energies) == (-1, (20, 50))


@pytest.mark.parametrize("key", ["0.52_203.0526m/z", "10,52_202,0453n"])
def test_progenesis_ids(read, key):
    (query,) = read(f"Name: Unknown ({key})\nPrecursorMZ: 203.0526\nComment: {key}\nNum Peaks: 2\n{PEAKS}")
    assert query.feature_id == key


def test_an_ms_dial_peak_is_one_feature_and_its_isotope_mark_is_passed_on(read):
    comments = ["|PEAKID=3|ISOTOPE=M+0"] * 2 + ["|PEAKID=4|ISOTOPE=M+1"]
    queries = read("".join(f"NAME: Unknown\nPRECURSORMZ: 250\nCOMMENT: {text}\n{PEAKS}\n" for text in comments))
    assert [(query.feature_id, "M+1 isotope" in str(query.notes)) for query in queries] == [
        ("3", False),
        ("3", False),
        ("4", True),
    ]


@pytest.mark.parametrize(
    ("text", "adduct", "polarity"),
    [
        ("[M+Na]+ 227.011", "[M+Na]+", 1),
        ("[M-H]- 251.007 [M+Cl]- 215.03", "None", -1),
        ("[M+H]+;[M+Na]+", "None", 1),
        ("M-H, M+FA-H", "None", -1),
        ("[M+H]+;", "[M+H]+", 1),
    ],
)
def test_lists_of_adducts(read, text, adduct, polarity):
    (query,) = read(mgf(f"ADDUCT={text}"))
    assert (query.status, str(query.adduct), query.polarity) == ("ok", adduct, polarity)
    assert ("several adducts" in str(query.notes)) == (adduct == "None")


def test_numbers_that_are_no_energy(read):
    queries = read(mgf("CE=205060") + mgf("CE=20 V (6490 QqQ)"))
    assert [query.condition.energies for query in queries] == [(), (20,)]


def test_unit_resolution_is_pointed_out(read):
    peaks = "81 1\n95.1 2\n107 3\n121 4\n"
    rounded, exact = map(Overrides().apply, read(mgf("", peaks + "135 5\n") + mgf("", peaks + "135.04 5\n")))
    assert "--fragment-tolerance" in str(rounded.notes)
    assert "--fragment-tolerance" not in str(exact.notes)


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("run.RAW", b"\x01\xa1F\0i\0n\0", "convert it to mzML"),
        ("export.zip", b"PK\x03\x04", "unpack it"),
        ("library.txt", '[\n {"precursor_mz": 250.5, "peaks_json": [[110.1, 2]]}]', "is JSON"),
    ],
)
def test_other_formats_get_their_remedy(read, name, content, remedy):
    with pytest.raises(InputError, match=remedy):
        read(content, name)


@pytest.mark.parametrize("formula", ["C8H7D3N4O2", "UNKNOWN", "No", "C0", "CH3Hg", "C8H10N4O2.HCl"])
def test_a_formula_that_cannot_be_searched_is_left_out(read, formula):
    (query,) = read(mgf(f"FORMULA={formula}"))
    assert (query.status, query.formula) == ("ok", "")
    assert formula in query.notes[0]


@pytest.mark.parametrize(
    ("field", "seconds"), [("RT: 2:30", 150), ("RT: 1:02:30", 3750), ("RTINSECONDS: 1,234.5", 1234.5)]
)
def test_times_as_clocks_and_with_thousands(read, field, seconds):
    [query] = read(f"Name: a\nPrecursorMZ: 195.0877\n{field}\nNum Peaks: 1\n138.0662 100\n")
    assert query.retention_time_s == seconds


@pytest.mark.parametrize("line", ["20240305_caffeine_std.raw", "2024-03-05 caffeine standard", "2D structure: none"])
def test_text_that_begins_with_a_digit_is_no_peak(read, line):
    [query] = read(f"{line}\n110.0713 22\n138.0662 100\n", precursor_mz=195.0877)
    assert (query.status, query.mz.tolist()) == ("ok", [110.0713, 138.0662])


def test_a_table_of_several_spectra_is_not_merged(read):
    [query] = read("feature_id,mz,intensity\n7,69.0447,5\n8,83.0604,7\n", precursor_mz=195.0877)
    assert query.status == "error"
    assert "names several spectra" in query.notes[0]


def test_records_in_two_encodings_are_both_read(read):
    record = "Name: {}\nPrecursorMZ: 195.0877\nNum Peaks: 1\n138.0662 100\n\n"
    queries = read(record.format("3”-O-x").encode() + record.format("5 µg").encode("cp1252"))
    assert [(query.feature_id, query.status) for query in queries] == [("3”-O-x", "ok"), ("5 \ufffdg", "ok")]
