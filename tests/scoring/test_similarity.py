import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine, jensenshannon

from glacier_retrieval.scoring.peaks import stack_peaks
from glacier_retrieval.scoring.similarity import LIKELIHOOD_FLOOR, Tolerance, align, align_bins

# Whole m/z values, so that a spectrum is also a plain vector.
spectra = st.dictionaries(st.integers(50, 80), st.floats(0.01, 100), min_size=1, max_size=12)


def peaks(*rows):
    return stack_peaks([(np.array(sorted(row)), np.array([row[mz] for mz in sorted(row)])) for row in rows])


def vector(spectrum):
    dense = np.array([spectrum.get(mz, 0.0) for mz in range(81)])
    return dense / dense.sum()


@given(st.lists(st.tuples(spectra, spectra), min_size=1, max_size=4))
def test_measures_equal_their_definitions_in_any_batch(pairs):
    predicted, measured = (peaks(*side) for side in zip(*pairs, strict=True))
    for fit in (align(predicted, measured), align_bins(predicted.binned(0.5), measured.binned(0.5))):
        for row, pair in enumerate(pairs):
            p, t = map(vector, pair)
            assert fit.cosine[row].item() == pytest.approx(1 - cosine(p, t), abs=1e-5)
            assert fit.entropy[row].item() == pytest.approx(1 - np.nan_to_num(jensenshannon(p, t, 2)) ** 2, abs=1e-5)
            assert fit.likelihood()[row].item() == pytest.approx(t @ np.log(p + LIKELIHOOD_FLOOR), abs=1e-5)


@pytest.mark.parametrize(
    ("mz", "error", "matches"), [(100, 0.0049, True), (100, -0.0051, False), (1000, -0.019, True), (1000, 0.021, False)]
)
def test_the_tolerance_is_the_larger_of_5_mda_and_20_ppm(mz, error, matches):
    assert align(peaks({mz: 1}), peaks({mz + error: 1})).cosine.item() == pytest.approx(float(matches))


def test_a_predicted_peak_counts_once_for_its_nearest_neighbour():
    fit = align(peaks({100.0: 1}), peaks({99.997: 1, 100.001: 1}), Tolerance(0.01, 0))
    assert fit.matched.tolist() == [[0, 1]]


def test_bins_pool_by_sum_or_by_maximum():
    binned = peaks({100.001: 1, 100.002: 3, 101.0: 2}).binned(0.01)
    assert binned.merged("sum").intensity.tolist() == [[4, 2, 0]]
    assert binned.merged("amax").intensity.tolist() == [[3, 2, 0]]


def test_an_empty_spectrum_matches_nothing():
    fit = align(peaks({100.0: 1}), peaks({}))
    assert (fit.cosine.item(), fit.entropy.item()) == (0, 0)
