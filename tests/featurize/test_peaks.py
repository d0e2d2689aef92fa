import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from glacier_retrieval.featurize.peaks import CARBON_13_SHIFT, measurement
from glacier_retrieval.spectra.query import Query

MZ, INTENSITY = np.array([83.0604, 110.0713, 111.0791, 138.0662, 195.0877]), np.array([7, 22, 2, 100, 55.0])


def cleaned(*parts):
    peaks = np.concatenate(parts, 1)
    mz, intensity = peaks[:, peaks[0].argsort()]
    return measurement(Query("", "", 1, 195.0877, mz, intensity), 195.0877).mz


@given(st.integers(0, 1000))
def test_a_noise_floor_isotopes_and_peaks_above_the_precursor_go(seed):
    rng = np.random.default_rng(seed)
    noise = rng.uniform(40, 80, 1000), rng.uniform(0.2, 1, 1000)
    isotopes = MZ + CARBON_13_SHIFT, INTENSITY * MZ * 0.0005
    above = rng.uniform(196, 400, 5), rng.uniform(1, 500, 5)
    assert np.array_equal(cleaned((MZ, INTENSITY), noise, isotopes, above), MZ.astype(np.float32))


def test_a_chance_pair_at_the_isotope_distance_stays():
    assert len(cleaned((MZ, INTENSITY), ([83.0604 + CARBON_13_SHIFT], [0.3]))) == 6


def test_a_crowded_flat_spectrum_keeps_its_strongest_peaks():
    assert len(cleaned((np.linspace(50, 190, 200), np.ones(200)))) == 128


def test_nothing_below_the_precursor_leaves_no_peaks():
    assert len(cleaned(([300.0], [1.0]))) == 0
