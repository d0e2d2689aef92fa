import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from candidates.errors import InputError
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.spectra.matchms import from_matchms, read_matchms, to_matchms
from glacier_retrieval.spectra.overrides import Overrides
from glacier_retrieval.spectra.reading import read_queries
from glacier_retrieval.spectra.writers import BASE_PEAK, PredictedSpectrum, write_spectra

CAFFEINE = PredictedSpectrum(
    name="caffeine",
    smiles="CN1C=NC2=C1C(=O)N(C)C(=O)N2C",
    inchikey="RYYVLZVUVIJVGH-UHFFFAOYSA-N",
    formula="C8H10N4O2",
    database_id="2519",
    adduct=parse_adduct("[M+H]+"),
    precursor_mz=195.08765,
    condition=Condition((30.0,), "orbitrap"),
    model="default",
    mz=np.array([42.03383, 138.06619, 1195.00001]),
    intensity=np.array([1e-6, 1, 0.25], dtype=np.float32),
)
NAMES = [
    'a "b"\nNum Peaks: 1\r\n5 5',
    "x\nEND IONS\nBEGIN IONS\nPEPMASS=1",
    "β-Caféine 中",
    "a\u2028b\x00",
    "",
    "\ud800",
]
SPECTRA = [
    CAFFEINE,
    CAFFEINE,
    replace(CAFFEINE, adduct=parse_adduct("[M+HCOO]-"), condition=Condition((20.0, 35.5), "iontrap")),
    replace(CAFFEINE, condition=Condition((0.0,), "qtof")),
    replace(CAFFEINE, condition=Condition(), database_id="", inchikey=""),
    *(replace(CAFFEINE, name=name, database_id=name, model=name) for name in NAMES),
]


def assert_same(queries, spectra, scale=BASE_PEAK):
    for query, spectrum in zip(queries, spectra, strict=True):
        assert (query.status, query.precursor_mz, query.adduct) == ("ok", spectrum.precursor_mz, spectrum.adduct)
        assert (query.smiles, query.formula) == (spectrum.smiles, spectrum.formula)
        assert Overrides().apply(query).condition == spectrum.condition
        assert query.mz == pytest.approx(spectrum.mz, abs=1e-5)
        assert query.intensity / scale == pytest.approx(spectrum.intensity, abs=1e-7)
    assert len({query.feature_id for query in queries}) == len(spectra)


@pytest.fixture(params=["out.msp", "out.MGF"], scope="module")
def path(request, tmp_path_factory):
    return tmp_path_factory.mktemp("written") / request.param


def test_spectra_read_back_whole(path):
    assert write_spectra(path, iter(SPECTRA)) == len(SPECTRA)
    assert_same(list(read_queries(path)), SPECTRA)
    assert path.read_text().count("predicted in silico") == len(SPECTRA)


@pytest.mark.parametrize("harmonise", [True, False])
def test_spectra_read_back_through_matchms(path, harmonise):
    from matchms.importing import load_spectra

    write_spectra(path, SPECTRA)
    assert_same(list(read_matchms(load_spectra(str(path), metadata_harmonization=harmonise))), SPECTRA)


@pytest.mark.parametrize("use_index", [True, False])
def test_mgf_reads_back_through_pyteomics(tmp_path, use_index):
    from pyteomics import mgf

    write_spectra(tmp_path / "out.mgf", SPECTRA)
    with mgf.read(str(tmp_path / "out.mgf"), use_index=use_index, encoding="utf-8") as reader:
        found = [(entry["params"]["pepmass"][0], entry["m/z array"].tolist()) for entry in reader]
    assert found == [(CAFFEINE.precursor_mz, CAFFEINE.mz.tolist())] * len(SPECTRA)


def test_the_msp_dialect(tmp_path):
    write_spectra(tmp_path / "out.msp", [replace(CAFFEINE, name="(±)-β-Caféine")])
    assert (tmp_path / "out.msp").read_bytes().decode("ascii").split("\r\n") == [
        "Name: (+/-)-beta-Cafeine",
        "PrecursorMZ: 195.08765",
        "Precursor_type: [M+H]+",
        "Spectrum_type: MS2",
        "Ion_mode: P",
        "Formula: C8H10N4O2",
        "InChIKey: RYYVLZVUVIJVGH-UHFFFAOYSA-N",
        "SMILES: CN1C=NC2=C1C(=O)N(C)C(=O)N2C",
        "Collision_energy: 30",
        "Instrument_type: Orbitrap",
        "DB#: 2519",
        'Comments: "origin=predicted in silico by glacier-retrieval" "collision energy unit=eV" "model=default"',
        "Num Peaks: 3",
        "42.03383\t0.00100",
        "138.06619\t1000.00000",
        "1195.00001\t250.00000",
        "",
        "",
    ]


@given(st.text(max_size=600), st.dictionaries(st.floats(1, 3000), st.floats(1e-12, 1), min_size=1, max_size=9))
def test_any_name_stays_on_its_line_and_no_peak_is_lost(path, name, peaks):
    mz, intensity = np.array(sorted(peaks.items())).T
    spectrum = replace(CAFFEINE, name=name, database_id=f"id{name}", mz=mz, intensity=intensity)
    write_spectra(path, [spectrum])
    assert_same(list(read_queries(path)), [spectrum])
    assert len(re.findall(r"(?m)^\d", path.read_text())) == len(peaks)


def test_a_wrong_extension_is_refused_before_any_work(tmp_path):
    spectra = iter(SPECTRA)
    with pytest.raises(InputError, match=r"\.msp or \.mgf"):
        write_spectra(tmp_path / "out.txt", spectra)
    assert next(spectra) is CAFFEINE and not list(tmp_path.iterdir())


def test_a_failed_run_leaves_the_old_file(tmp_path):
    def interrupted():
        yield CAFFEINE
        raise KeyboardInterrupt

    (tmp_path / "out.msp").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_spectra(tmp_path / "out.msp", interrupted())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_matchms_spectra_convert_both_ways():
    spectra = [to_matchms(spectrum) for spectrum in SPECTRA[:5]]
    assert_same(list(read_matchms(spectra)), SPECTRA[:5], scale=1)
    assert (spectra[2].get("ionmode"), spectra[2].get("charge")) == ("negative", -1)
    query = from_matchms(spectra[0], 7)
    assert (query.feature_id, query.record) == ("caffeine", 7)
