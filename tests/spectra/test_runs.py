import base64
import gzip
import socket
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from candidates.errors import InputError

MZ, INTENSITY = [110.5, 138.25], [89.5, 999.0]


def term(accession, value="", name="", more=""):
    return f'<cvParam cvRef="MS" accession="MS:{accession}" name="{name}" value="{value}" {more}/>'


def encode(values, number_type, compress=True):
    data = np.array(values, number_type).tobytes()
    return base64.b64encode(zlib.compress(data) if compress else data).decode()


def spectrum(number, level=2, thermo_filter="FTMS - c ESI d Full ms2 250@hcd40", mz=MZ):
    minutes = term(1000016, 4.5, more='unitAccession="UO:0000031"')
    energy = term(1000045, 40, more='unitName="electronvolt"')
    return f"""<spectrum id="scan={number}">{term(1000511, level)}<referenceableParamGroupRef ref="negative"/>
      <scanList><scan>{minutes}{term(1000512, thermo_filter)}</scan></scanList>
      <precursorList><precursor><isolationWindow>{term(1000827, 250.3)}</isolationWindow>
        <selectedIon>{term(1000744, 250)}{term(1000041, 1)}</selectedIon><activation>{energy}</activation>
      </precursor></precursorList><binaryDataArrayList>
        <binaryDataArray>{term(1000523)}{term(1000574, name="zlib compression")}{term(1000514)}
          <binary>{encode(mz, "<f8")}</binary></binaryDataArray>
        <binaryDataArray>{term(1000521)}{term(1000576, name="no compression")}{term(1000515)}
          <binary>{encode(INTENSITY, "<f4", compress=False)}</binary></binaryDataArray>
      </binaryDataArrayList></spectrum>"""


def mzml(*spectra):
    return f"""<?xml version="1.0" encoding="ISO-8859-1"?>
      <!DOCTYPE indexedmzML SYSTEM "absent.dtd">
      <indexedmzML xmlns="http://psi.hupo.org/ms/mzml"><mzML>
      <referenceableParamGroup id="negative">{term(1000129)}</referenceableParamGroup>
      <instrumentConfiguration id="IC1">{term(1000556, name="LTQ Orbitrap XL")}</instrumentConfiguration>
      <run><spectrumList>{"".join(spectra)}</spectrumList></run></mzML></indexedmzML>"""


def mzxml(precision, compress):
    pairs = encode(np.column_stack([MZ, INTENSITY]), f">f{precision // 8}", compress)
    peaks = f'<peaks precision="{precision}" compressionType="{"zlib" if compress else "none"}">{pairs}</peaks>'
    return f"""<mzXML xmlns="http://sashimi.sourceforge.net/schema_revision/mzXML_3.2"><msRun>
      <msInstrument><msModel category="msModel" value="Q Exactive"/></msInstrument>
      <scan num="7" msLevel="1" polarity="-">{peaks}
        <scan num="8" msLevel="2" polarity="-" retentionTime="PT4M30S" collisionEnergy="40" centroided="1">
          <precursorMz precursorCharge="1" activationMethod="HCD"> 250.0 </precursorMz>{peaks}
      </scan></scan></msRun></mzXML>"""


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *arguments, **_: attempts.append(arguments))
    yield
    assert not attempts


@pytest.mark.parametrize(
    ("content", "feature_id"),
    [
        (mzml(spectrum(7, level=1), spectrum(8)), "scan=8"),
        (gzip.compress(mzml(spectrum(7, level=1), spectrum(8)).encode()), "scan=8"),
        (mzxml(32, compress=False), "8"),
        (mzxml(64, compress=True), "8"),
    ],
    ids=["mzML", "mzML.gz", "mzXML", "mzXML with zlib"],
)
def test_an_ms2_scan_keeps_its_polarity_time_and_energy(read, content, feature_id):
    (query,) = read(content)
    assert (query.feature_id, query.record, query.status, query.notes) == (feature_id, 2, "ok", ())
    assert (query.precursor_mz, query.polarity, query.retention_time_s) == (250, -1, 270)
    assert (query.mz.tolist(), query.intensity.tolist()) == (MZ, INTENSITY)
    assert (query.condition.energies, query.condition.instrument) == ((20,), "orbitrap")


def test_the_scans_of_a_hybrid_instrument_are_told_apart(read):
    filters = ["FTMS ms2 250@hcd40", "FTMS ms2 250@cid40", "ITMS ms2 250@cid40"]
    queries = read(mzml(*(spectrum(n, thermo_filter=text) for n, text in enumerate(filters))))
    assert [query.condition.instrument for query in queries] == ["orbitrap", "iontrap", "unknown"]
    assert {query.condition.energies for query in queries} == {(20,)}


def test_beam_type_collisions_alone_do_not_make_an_orbitrap(read):
    scan = spectrum(1, thermo_filter="").replace("<activation>", "<activation>" + term(1000422))
    (query,) = read(mzml(scan).replace("LTQ Orbitrap XL", "Waters instrument model"))
    assert (query.condition.instrument, query.condition.energies) == ("unknown", (40,))


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        (spectrum(2).replace("<binary>", "<binary>AAAA", 1), "damaged"),
        (spectrum(2, mz=[1.0]), "damaged"),
        (spectrum(2, mz=np.ones(10**6)), "100,000 peaks"),
        (spectrum(2).replace('1000574" name="zlib', '1002312" name="MS-Numpress linear prediction'), "Numpress"),
    ],
    ids=["bytes", "lengths", "size", "numpress"],
)
def test_a_bad_scan_costs_only_itself(read, damaged, cause):
    queries = read(mzml(spectrum(1), damaged, spectrum(3)))
    assert [query.status for query in queries] == ["ok", "error", "ok"]
    assert cause in queries[1].notes[0]


def test_a_cut_run_keeps_the_scans_before_the_cut(read):
    whole, rest = read(mzml(spectrum(1), spectrum(2))[:-400])
    assert (whole.status, rest.status) == ("ok", "error")
    assert "cut short" in rest.notes[0]


def profile_scan(mz, intensity):
    text = spectrum(1, mz=mz).replace(encode(INTENSITY, "<f4", False), encode(intensity, "<f4", False))
    return mzml(text.replace("<scanList>", term(1000128) + "<scanList>"))


@given(st.floats(50, 1000), st.floats(2.5, 12), st.sampled_from([10_000, 17_500, 70_000]))
def test_profile_scans_are_centroided(read, first, points_per_width, resolution):
    width = first / resolution
    centres, heights = first + width * np.array([0, 2.7, 40.1]), np.array([1000, 300, 5])
    mz = first + width * np.arange(-9.13, 50, 1 / points_per_width)
    intensity = (heights * 0.5 ** ((mz[:, None] - centres) / (width / 2)) ** 2).sum(1)
    (query,) = read(profile_scan(mz, np.where(intensity > 0.01, intensity, 0)))
    assert query.mz == pytest.approx(centres, rel=1e-7)
    assert query.intensity == pytest.approx(heights, rel=0.15)
    assert "centroided" in query.notes[0]


@pytest.mark.parametrize(("mz", "intensity"), [(MZ, INTENSITY), ([110.5, 110.53, 111.5], [1, 3, 2]), ([], [])])
def test_peaks_wrongly_labelled_as_profile_are_kept(read, mz, intensity):
    (query,) = read(profile_scan(mz, intensity))
    assert (query.mz.tolist(), query.intensity.tolist()) == (mz, intensity)


def test_a_run_without_ms2_scans_is_refused(read):
    with pytest.raises(InputError, match="no MS2 spectra"):
        read(mzml(spectrum(1, level=1)))
