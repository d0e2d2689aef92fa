"""The values of the reference implementations, on synthetic input."""

import numpy as np
import pytest
import torch

from glacier_retrieval.evaluation.block import weighted_means
from glacier_retrieval.evaluation.scores import MassSpecGymScore, PaperScore
from glacier_retrieval.scoring.intervals import RESAMPLES, bca_intervals
from glacier_retrieval.scoring.peaks import stack_peaks
from glacier_retrieval.scoring.ranks import standing
from glacier_retrieval.scoring.spectral_entropy import spectral_entropy
from glacier_retrieval.spectra.peaks import usable_peaks
from glacier_retrieval.spectra.query import Query
from tests.evaluation.data import GOLDEN

WITHOUT_PREDICTION = ("empty_prediction", "zero_intensity_prediction")
each_pair = pytest.mark.parametrize("pair", GOLDEN["pairs"], ids=lambda pair: pair["name"])


def close(value):
    return pytest.approx(value, abs=GOLDEN["meta"]["abs_tolerance"])


def usable(peaks):
    return usable_peaks(np.reshape(peaks, (-1, 2)))[:2]


def query(peaks, precursor_mz):
    return Query("", "", 1, precursor_mz, *usable(peaks))


def roots(*spectra):
    return stack_peaks([(mz, np.sqrt(intensity)) for mz, intensity in map(usable, spectra)])


def filled(peaks):
    return peaks.mz[peaks.intensity > 0].tolist()


@each_pair
def test_massspecgym(pair):
    score, expected, queries = MassSpecGymScore(), pair["massspecgym"], [query(pair["true"], pair["precursor_mz"])]
    found = {name: value.item() for name, value in score.similarities(roots(pair["pred"]), queries).items()}
    assert score.compare(score.predicted(roots(pair["pred"])), score.measured(queries), None).item() == found["cosine"]
    if pair["name"] in WITHOUT_PREDICTION:
        assert set(found.values()) == {0}
    elif "undefined" in expected:  # a peak past the last bin counts against the prediction
        assert 0 < found["cosine"] < 1
    else:
        assert list(found.values()) == close([expected[name] for name in ("cosine", "js_similarity", "sqrt_cosine")])
        measured = [mz for mz, _ in pair["true"] if 10 <= mz <= 1000]
        assert score.bins(torch.tensor(measured)).tolist() == expected["true_bins"]
        assert score.bins(torch.tensor([mz for mz, _ in pair["pred"]])).tolist() == expected["pred_bins"]


@each_pair
@pytest.mark.parametrize("bins", [15_000, 150_000])
def test_paper(pair, bins):
    score, expected, queries = PaperScore(bins), pair[f"ms_pred_{bins}"], [query(pair["true"], pair["precursor_mz"])]
    predicted, measured = score.predicted(roots(pair["pred"])), score.measured(queries)
    accuracy = score.similarities(roots(pair["pred"]), queries)
    assert filled(measured) == expected["true_bins"]
    assert score.compare(predicted, measured, None).item() == close(expected["retrieval_entropy"])
    assert PaperScore(bins, "cosine").compare(predicted, measured, None).item() == close(expected["retrieval_cosine"])
    assert accuracy["cosine"].item() == close(expected["accuracy_cosine"])
    assert accuracy["coverage"].item() == close(expected["coverage"])
    if pair["name"] in WITHOUT_PREDICTION:
        assert accuracy["entropy"].item() == 0
    else:
        assert accuracy["entropy"].item() == close(expected["accuracy_entropy"])
        assert filled(predicted) == expected["pred_bins"]


@each_pair
def test_spectral_entropy(pair):
    found = spectral_entropy([usable(pair["pred"])], [usable(pair["true"])])
    assert [value.item() for value in found] == close([pair["ms_entropy"][name] for name in ("weighted", "unweighted")])


@pytest.mark.parametrize("ranking", GOLDEN["rankings"], ids=lambda ranking: ranking["name"])
def test_rankings(ranking):
    scores, derived = np.array(ranking["scores"]), ranking["derived"]
    is_true = np.isin(np.arange(len(scores)), ranking["true_indices"])
    exact, jittered = standing(scores, is_true), standing(scores, is_true, jitter=1e-5)
    assert (exact.best, exact.worst) == (derived["optimistic_rank"], derived["pessimistic_rank"])
    # A stable sort and torchmetrics let the order of the list pick one of the tied ranks.
    assert ranking["ms_pred_stable_rank"] == (exact.best if is_true[0] else exact.worst)
    for k in (1, 5, 20):
        assert exact.hits[k - 1] == close(derived["expected_hit_rate"][str(k)])
        assert jittered.hits[k - 1] == pytest.approx(ranking["massspecgym_jittered_mean_hit_rate"][str(k)], abs=0.03)
        assert ranking["torchmetrics_hit_rate"][str(k)] in (exact.best <= k, exact.worst <= k)


@pytest.mark.parametrize("similarity", ["cosine", "entropy"])
def test_weighting_over_energies(similarity):
    case = GOLDEN["multi_energy"]
    score = PaperScore(case["num_bins"], similarity)
    measured = score.measured([query(peaks, case["precursor_mz"]) for peaks in case["true"].values()])
    predictions = [roots(*(candidate.get(energy, []) for energy in case["true"])) for candidate in case["candidates"]]
    scores = torch.stack([score.compare(score.predicted(peaks), measured, None) for peaks in predictions], 1)
    means = weighted_means(scores.numpy()[..., None], score.weights(measured).numpy()[:, None])
    assert (1 - means[:, 0]).tolist() == close(case[f"{similarity}_distance"])


def test_bootstrap():
    case = GOLDEN["bootstrap"]
    assert case["resamples"] == RESAMPLES
    [interval] = bca_intervals(np.array(case["values"], dtype=float)[:, None], case["confidence"])
    assert interval.tolist() == pytest.approx(case["ci"], abs=0.01)
