import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from glacier_retrieval import annotate
from glacier_retrieval.annotation.confidence import Evidence, confidences, shipped_calibration
from glacier_retrieval.annotation.matching import MEASURES

HEAD = "PEPMASS=195.0877|ADDUCT=[M+H]+|"


def test_a_lone_candidate_is_trusted_only_as_far_as_its_peaks_go(mgf, tmp_path):
    (tmp_path / "db.smi").write_text("CN1C=NC2=C1C(=O)N(C)C(=O)N2C caffeine\n")
    own = "42.0338 6|69.0447 5|83.0604 7|110.0713 22|123.0427 6|138.0662 100|195.0877 55"
    foreign = "77.0386 20|91.0542 100|105.0335 40|121.0648 30|163.039 10|195.0877 55"
    path = mgf(HEAD + own, HEAD + "195.0877 100", HEAD + foreign)
    fitting, bare, wrong = annotate(path, db=tmp_path / "db.smi").confidence
    assert 1 > fitting > 0.7 > 0.3 > max(bare, wrong)


@given(st.integers(0, 1000), st.integers(1, 3000))
def test_confidences_follow_the_likelihood_and_leave_room_for_an_absent_truth(seed, count):
    rng = np.random.default_rng(seed)
    measures = rng.uniform(0, 1, (count, 7)) * [-9, 1, 1, 1, 30, -9, 1]
    values = confidences(measures, Evidence(20, 1, 300), shipped_calibration())
    assert 0 < values.sum() < 1
    assert (np.diff(values[measures[:, MEASURES.index("likelihood")].argsort()]) >= 0).all()
