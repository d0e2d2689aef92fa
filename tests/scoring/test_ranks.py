import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap

from glacier_retrieval.scoring.intervals import bca_intervals
from glacier_retrieval.scoring.ranks import DEPTH, shared_ranks, standing

CUTOFFS = np.arange(1, DEPTH + 1)
close_scores = st.lists(st.sampled_from([-np.inf, 0.0, 4e-6, 2e-5, 0.5]), min_size=1, max_size=30).map(np.array)


def test_tied_candidates_share_a_rank():
    assert shared_ranks(np.array([0.2, 0.9, 0.2, 0.1])).tolist() == [2, 1, 2, 4]


@given(close_scores, st.sampled_from([0.0, 1e-5]), st.integers(0, 99))
def test_order_changes_nothing_and_hits_lie_between_the_extremes(scores, jitter, seed):
    is_true, order = np.arange(len(scores)) == 0, np.random.default_rng(seed).permutation(len(scores))
    found = standing(scores, is_true, jitter)
    assert standing(scores[order], is_true[order], jitter) == found
    assert (np.array(found.hits) >= (found.worst <= CUTOFFS) - 1e-9).all()
    assert (np.array(found.hits) <= (found.best <= CUTOFFS)).all()


@pytest.mark.parametrize("jitter", [0.0, 1e-5])
@pytest.mark.parametrize("size", [1, 7, 256])
def test_a_constant_score_gets_chance(size, jitter):
    hits = standing(np.full(size, 0.3), np.arange(size) == 0, jitter).hits
    assert hits == pytest.approx(np.minimum(CUTOFFS / size, 1))


@pytest.mark.parametrize("copies", [1, 3])
def test_integrated_noise_equals_drawn_noise(copies):
    random = np.random.default_rng(0)
    scores = np.concatenate([np.full(copies, 2e-5), random.uniform(0, 3e-5, 60), [0.5, 0.7]])
    noisy = scores + random.normal(0, 1e-5, (20_000, len(scores)))
    ranks = 1 + (noisy > noisy[:, :copies].max(1, keepdims=True)).sum(1)
    hits = standing(scores, np.arange(len(scores)) < copies, 1e-5).hits
    assert hits == pytest.approx((ranks[:, None] <= CUTOFFS).mean(0), abs=0.01)


def test_intervals_agree_with_scipy():
    random = np.random.default_rng(0)
    values = np.column_stack([random.exponential(size=60) ** 2, random.random(60) < 0.2])
    expected = bootstrap([values], np.mean, n_resamples=20_000, random_state=np.random.default_rng(0))
    assert bca_intervals(values, 0.95) == pytest.approx(np.transpose(expected.confidence_interval), rel=0.02)


def test_equal_values_have_no_spread():
    assert bca_intervals(np.array([[0.1, 1.0]] * 3), 0.999) == pytest.approx(np.array([[0.1, 0.1], [1, 1]]))
