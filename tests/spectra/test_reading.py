import bz2
import gzip
import lzma
import pickle
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from candidates.errors import InputError
from glacier_retrieval.spectra.peaks import MAX_PEAKS
from glacier_retrieval.spectra.reading import read_queries
from glacier_retrieval.spectra.records import MAX_LINE_LENGTH

PEAKS = "110.0712 89.5\n138.0662 1999.0\n195.0876 409.5\n"
PAIRS = [(110.0712, 89.5), (138.0662, 1999.0), (195.0876, 409.5)]


def mgf(feature="1", fields="", peaks=PEAKS):
    return f"BEGIN IONS\nFEATURE_ID={feature}\n{fields}\nPEPMASS=195.0877\n{peaks}END IONS\n\n"


def msp(name="1", fields="", peaks=PEAKS):
    return f"Name: {name}\nPrecursorMZ: 195.0877\n{fields}Num Peaks: 3\n{peaks}\n"


def pairs(query):
    return list(zip(query.mz.tolist(), query.intensity.tolist(), strict=True))


def summary(queries):
    return [(query.feature_id, query.status, query.precursor_mz, pairs(query), query.notes) for query in queries]


def plain(*ids):
    return [(feature_id, "ok", 195.0877, PAIRS, ()) for feature_id in ids]


@pytest.mark.parametrize("record", [mgf, msp])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        str.lower,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace("\n", " \t\n  "),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace(".", ","),
        lambda text: "# a comment\nA title\n" + text.rstrip(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: gzip.compress(text.encode()),
        lambda text: bz2.compress(text.encode()),
        lambda text: lzma.compress(text.encode()),
    ],
)
def test_ways_of_saving_give_the_same_queries(read, record, save):
    assert summary(read(save(record("café") + record("007")))) == plain("café", "007")


@pytest.mark.parametrize("record", [mgf, msp])
@pytest.mark.parametrize(
    "peaks",
    [
        PEAKS.replace(" ", "\t"),
        PEAKS.replace(" ", ","),
        PEAKS.replace(" ", ", "),
        PEAKS.replace(" ", ";"),
        PEAKS.replace(" ", ";").replace(".", ","),
        PEAKS.replace(" ", "\N{NO-BREAK SPACE}"),
        PEAKS.replace("1999.0", "1,999.0"),
        PEAKS.replace("1999.0", "1.999E+03"),
        PEAKS.replace(".", ",").replace("1999", "1.999"),
        PEAKS.replace(" ", ";").replace(".", ",").replace("1999", "1 999"),
        PEAKS.replace(" ", "\t").replace("1999", "1'999"),
        "".join(f"{mz:E},{intensity:E}\n" for mz, intensity in PAIRS),
        PEAKS.replace("\n", " 1\n"),
        PEAKS.replace("\n", ' "FA 18:1; 2 3"\n'),
        PEAKS.replace("\n", ' "12"\n'),
        PEAKS.replace("\n", " C5H8+ 1 2.5\n"),
        PEAKS.replace("\n", "; ") + "\n",
        PEAKS.replace("\n", " ") + "\n",
        "110.0712:89.5 138.0662:1999.0\n195.0876:409.5\n",
        "(110.0712 89.5) (138.0662 1999.0) (195.0876 409.5)\n",
        '"110.0712","89.5"\n"138.0662","1999"\n"195.0876","409.5"\n',
        '"110,0712";"89,5"\n"138,0662";"1999"\n"195,0876";"409,5"\n',
        "".join(reversed(PEAKS.splitlines(keepends=True))),
    ],
)
def test_ways_of_writing_peaks(read, record, peaks):
    assert summary(read(record("a", peaks=peaks) + record("b"))) == plain("a", "b")


@pytest.mark.parametrize("line", ["11O.07 5", "110.07 8g.5", "110,0712,89,5", "110,0712 1.234", "1.2.3 4"])
def test_an_unclear_peak_costs_its_record_only(read, line):
    first, damaged, last = read(mgf("1") + mgf("2", peaks=f"{PEAKS}{line}\n") + mgf("3"))
    assert summary([first, last]) == plain("1", "3")
    assert (damaged.feature_id, damaged.status) == ("2", "error")
    assert f"line 17: '{line}'" in damaged.notes[0]


@pytest.mark.parametrize("line", ["50.1", "50.1 NaN", "50.1 -3", "50.1 inf", "50.1 1e999", "-50.1 3", "oops"])
def test_an_unusable_peak_is_left_out_with_a_note(read, line):
    (query,) = read(mgf(peaks=f"{line}\n{PEAKS}"))
    assert (query.status, pairs(query)) == ("ok", PAIRS)
    assert "left out" in query.notes[0]


def test_zero_intensities_go_without_a_note(read):
    assert summary(read(mgf(peaks=f"50.1 0\n{PEAKS}"))) == plain("1")


@pytest.mark.parametrize(
    "table",
    [
        PEAKS,
        "m/z,intensity\n" + PEAKS.replace(" ", ","),
        "Intensity\tm/z\n" + "".join(f"{intensity}\t{mz}\n" for mz, intensity in PAIRS),
        "m/z\tRes.\tS/N\tI\n" + "".join(f"{mz}\t30000\t5\t{intensity}\n" for mz, intensity in PAIRS),
        "".join(f"{row} {mz} {intensity}\n" for row, (mz, intensity) in enumerate(PAIRS)),
    ],
)
def test_peak_lists_take_a_given_precursor(read, table):
    (query,) = read(table, precursor_mz=195.1)
    assert (query.status, query.precursor_mz, pairs(query)) == ("ok", 195.1, PAIRS)
    assert "--precursor-mz" in read(table)[0].notes[0]


def test_a_first_peak_without_its_mz_is_not_taken_for_a_title(read):
    (query,) = read("n/a\t5.5\n" + PEAKS, precursor_mz=195.1)
    assert pairs(query) == PAIRS and "line 1" in query.notes[0]


def test_a_given_precursor_does_not_replace_a_stated_one(read):
    assert summary(read(mgf(), precursor_mz=300.0)) == plain("1")


def test_fields_above_the_first_record_are_defaults_but_records_do_not_leak(read):
    queries = read("CHARGE=1-\n" + mgf("1", "CHARGE=1+\nADDUCT=[M+Na]+") + mgf("2"))
    assert [(query.polarity, str(query.adduct)) for query in queries] == [(1, "[M+Na]+"), (-1, "None")]


@pytest.mark.parametrize("lost", ["END IONS\n", "BEGIN IONS\n", "END IONS\n\nBEGIN IONS\n"])
def test_lost_marks_do_not_merge_records(read, lost):
    queries = read((mgf("1") + mgf("2")).replace(lost, "", 1) + mgf("3"))
    assert [(query.feature_id, pairs(query)) for query in queries] == [(n, PAIRS) for n in "123"]


def test_an_entry_without_peaks_lends_nothing_to_the_next(read):
    text = "COMPOUND_NAME: a\nPRECURSOR_MZ: 300.1\n\n" + msp("b").replace("Name", "COMPOUND_NAME")
    empty, whole = read(text)
    assert (empty.status, summary([whole])) == ("skipped", plain("b"))


@pytest.mark.parametrize("record", [mgf, msp])
def test_a_cut_file_gives_an_error_for_its_last_record(read, record):
    whole, cut = read(record("1") + record("2").partition("195.0876")[0])
    assert summary([whole]) == plain("1")
    assert cut.status == "error" and "cut short" in cut.notes[0]


def test_a_cut_archive_keeps_what_came_before(read):
    text = "".join(mgf(n, f"INCHI={random.Random(n).randbytes(2000).hex()}") for n in range(400))
    *whole, rest = read(gzip.compress(text.encode(), 1)[:-5000])
    assert summary(whole) == plain(*map(str, range(len(whole)))) and len(whole) > 350
    assert rest.status == "error" and f"after record {len(whole)}" in rest.notes[0]


def test_mat_entries_give_their_ms2_spectrum(read):
    entry = "NAME: Unknown\nPRECURSORMZ: 195.0877\nCOMMENT: |PEAKID={}|\nMSTYPE: MS1\nNum Peaks: 1\n195.1 9\n"
    ms2 = f"MSTYPE: MS2\nNum Peaks: 3\n{PEAKS}\n"
    *whole, lone = read(entry.format(0) + ms2 + entry.format(1) + "\n" + entry.format(2) + ms2)
    assert summary(whole) == plain("0", "2")
    assert (lone.feature_id, lone.status) == ("1", "skipped")


def test_a_sirius_compound_is_one_feature_with_an_energy_for_each_spectrum(read):
    compound = (
        ">compound a: b\n>parentmass 195.0877\n>ionization [M + H]+\n>rt 61.5s\n#note: x\n\n>ms1peaks\n195.1 9\n\n"
        f">collision 20\n{PEAKS}\n>collision 30-50\n{PEAKS}\n>ms2peaks\n{PEAKS}\n"
    )
    queries = read(compound * 2)
    assert summary(queries[:3]) == plain("a: b") * 3
    assert [query.condition.energies for query in queries] == [(20,), (30, 50), ()] * 2
    assert {(query.adduct.name, query.retention_time_s) for query in queries} == {("[M+H]+", 61.5)}
    assert {query.feature_id for query in queries[3:]} == {"a: b (record 6)"}


def test_massbank_annotations_are_not_peaks(read):
    record = (
        "ACCESSION: {}\nCH$NAME: a\nCH$NAME: b\nCH$FORMULA: [C8H11N4O2]+\nAC$INSTRUMENT_TYPE: LC-ESI-ITFT\n"
        "AC$MASS_SPECTROMETRY: ION_MODE NEGATIVE\nAC$MASS_SPECTROMETRY: FRAGMENTATION_MODE CID\n"
        "AC$MASS_SPECTROMETRY: COLLISION_ENERGY 50\nAC$CHROMATOGRAPHY: RETENTION_TIME 4.0 min\n"
        "MS$FOCUSED_ION: PRECURSOR_M/Z 195.0877\nPK$ANNOTATION: m/z formula\n  110.0712 C5H8N3+ 1\n"
        "PK$NUM_PEAK: 3\nPK$PEAK: m/z int. rel.int.\n" + PEAKS.replace("\n", " 999\n  ") + "//\n"
    )
    first, second = read(record.format("A") + record.format("B"))
    assert summary([first, second]) == plain("A", "B")
    assert (second.polarity, second.formula, second.retention_time_s) == (-1, "C8H11N4O2", 240)
    assert (second.condition.instrument, second.condition.energies) == ("iontrap", pytest.approx([19.50877]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("some words\nand more\n", "no MS2 spectra"),
        ("<html><body>\n404 1\n</body></html>", "XML or HTML"),
        (bytes(range(256)) * 9, "not a text file"),
        (gzip.compress(mgf().encode())[:-20], "cannot be read"),
        (gzip.compress(mgf().encode())[:12] + b"\xff" * 50, "cannot be read"),
    ],
)
def test_a_file_without_spectra_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=f"spectra.txt.*{cause}"):
        read(content)


def test_paths_are_checked_before_any_is_read(tmp_path):
    (tmp_path / "a.mgf").write_text(mgf())
    with pytest.raises(InputError, match=r"b\.mgf does not exist"):
        read_queries(tmp_path / "a.mgf", tmp_path / "b.mgf")
    with pytest.raises(InputError, match="not a regular file"):
        read_queries(tmp_path)
    with pytest.raises(InputError, match="positive number"):
        read_queries(tmp_path / "a.mgf", precursor_mz=float("nan"))


def test_files_of_one_name_stay_apart_and_a_repeated_file_is_read_once(tmp_path):
    paths = [tmp_path / folder / "a.mgf" for folder in "xy"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(mgf())
    assert [query.file for query in read_queries(*paths, paths[0])] == list(map(str, paths))


def test_a_character_across_the_end_of_the_encoding_sample(read):
    padding = "#" * 1023 + "\n"
    text = padding * 1023 + "#" * 1023 + "é\n" + mgf("β")
    assert summary(read(text)) == plain("β")


@pytest.mark.parametrize(
    ("peaks", "cause"),
    [
        ("1" * (MAX_LINE_LENGTH + 1) + "\n", "line 14 is longer"),
        ("100 1\n" * (MAX_PEAKS + 1), "100,000 peaks"),
        (("100 1 " + "x" * 900_000 + "\n") * 12, "100,000 peaks"),
    ],
    ids=["line", "peaks", "text"],
)
def test_limits_cost_one_record(read, peaks, cause):
    first, refused, last = read(mgf("1") + mgf("2", peaks=peaks) + mgf("3"))
    assert summary([first, last]) == plain("1", "3")
    assert refused.status == "error" and cause in refused.notes[0]


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak_bytes(spectra):
        path = tmp_path / "many.mgf"
        path.write_text("".join(mgf(f"{n:0500}") for n in range(spectra)))
        tracemalloc.start()
        assert sum(query.status == "ok" for query in read_queries(path)) == spectra
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(9000) < peak_bytes(2000) + 100_000


def test_queries_survive_pickling(read):
    (query,) = read(mgf(fields="ADDUCT=[M+H]+\nCOLLISION_ENERGY=30"))
    copy = pickle.loads(pickle.dumps(query))
    assert (summary([copy]), copy.adduct, copy.condition) == (plain("1"), query.adduct, query.condition)


def test_reading_and_writing_import_nothing_heavy():
    modules = ", ".join(f"glacier_retrieval.spectra.{name}" for name in ("reading", "overrides", "matchms"))
    code = f"import sys, {modules}; print({{'torch', 'rdkit', 'matchms', 'pyteomics', 'psims'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@given(
    st.dictionaries(st.floats(10, 2000), st.floats(1e-9, 1e12), min_size=1, max_size=20),
    st.sampled_from([" ", "\t", ",", ";", ", "]),
    st.sampled_from(["\n", ' "note"\n', " C2H4+\n"]),
)
def test_any_peaks_read_back_exactly(read, peaks, separator, ending):
    (query,) = read(mgf(peaks="".join(f"{mz}{separator}{intensity}{ending}" for mz, intensity in peaks.items())))
    assert pairs(query) == sorted(peaks.items())


LINES = [*(mgf() + msp()).splitlines(), ">compound x", ">collision 5", "MSTYPE: MS1", "//", "PK$ANNOTATION: x"]
KEYS = ["", "PEPMASS=", "CHARGE=", "ADDUCT=", "RT: ", "CE=", "Num Peaks: ", "MSLEVEL=", "FORMULA=", ">", "1"]
NOISE = st.builds(str.__add__, st.sampled_from(KEYS), st.text('0123456789.,;:=+-eEMH[] \t"²٣', max_size=12))


@given(st.lists(st.sampled_from(LINES) | NOISE, max_size=25))
def test_no_damage_reaches_the_neighbours(read, lines):
    queries = read(mgf("first") + "BEGIN IONS\n" + "\n".join(lines) + "\n" + mgf("last"))
    whole = [query for query in queries if query.feature_id in ("first", "last")]
    assert [(query.precursor_mz, pairs(query)) for query in whole] == [(195.0877, PAIRS)] * 2
    for query in queries:
        assert np.isfinite(query.mz).all() and (np.diff(query.mz) >= 0).all() and (query.intensity > 0).all()
        assert (query.precursor_mz > 0 and len(query.mz)) if query.status == "ok" else query.notes
