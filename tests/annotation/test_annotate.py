from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from candidates.progress import no_progress
from glacier_retrieval import InputError, Predictor, annotate, read_queries
from glacier_retrieval.annotation import run
from glacier_retrieval.annotation.features import Features
from glacier_retrieval.annotation.table import COLUMNS
from glacier_retrieval.spectra.overrides import Overrides
from tests.molecules import CAFFEINE, PARACETAMOL, respelled

CAFFEINE_PEAKS = "42.0338 6|69.0447 5|83.0604 7|110.0713 22|123.0427 6|138.0662 100"
PROTONATED_CAFFEINE = f"PEPMASS=195.0877|ADDUCT=[M+H]+|{CAFFEINE_PEAKS}"


def best(hits):
    return hits[hits["rank"] == 1]


@pytest.mark.parametrize(
    "options",
    [{}, {"similarity": "likelihood"}, {"similarity": "entropy"}, {"similarity": "cosine", "bin_width": 0.01}],
)
def test_names_the_examples_among_their_isomers(demo, db, options):
    hits = annotate(read_queries(demo), db=db, top=0, **options)
    assert list(hits) == [*COLUMNS, "shelf"]
    assert best(hits).name.tolist() == ["caffeine", "paracetamol", "tryptophan", "hippuric acid"]
    assert best(hits).n_candidates.tolist() == [2, 3, 2, 2] == hits.groupby("feature_id").size().tolist()
    assert hits.explained_intensity[0] > 0.9 > hits.explained_intensity[1]
    assert (hits.ppm_error.abs() < 1).all()


def test_a_prediction_fits_itself_through_matchms(db):
    spectra = Predictor.load().predict([PARACETAMOL], energy=30)
    hit = annotate(spectra, db=db, top=1).iloc[0]
    assert hit["name"] == "paracetamol"
    assert hit.cosine > 0.99


def test_every_feature_gets_a_row_and_a_status(mgf, db):
    path = mgf(
        PROTONATED_CAFFEINE,
        "PEPMASS=300.5|CHARGE=1+|100 1",
        "PEPMASS=300.5|CHARGE=2+|100 1",
        "CHARGE=1+|100 1",
        "PEPMASS=236.11|ADDUCT=[M+ACN+H]+|100 1",
        "PEPMASS=1600|CHARGE=1+|100 1",
        "PEPMASS=195.0877|CHARGE=1+|195.0877 1",
    )
    hits = annotate(path, db=db, top=1)
    assert hits.feature_id.tolist() == list("1234567")
    assert hits.status.tolist() == ["ok", "no_candidates", "skipped", "error", "skipped", "skipped", "ok"]
    reasons = ("energy", "10 ppm", "charged", "precursor", "not supported", "limit", "next to no evidence")
    assert all(reason in note for reason, note in zip(reasons, hits.note, strict=True))


@pytest.mark.parametrize(
    ("record", "name", "adduct"),
    [
        (f"PEPMASS=217.0696|CHARGE=1+|{CAFFEINE_PEAKS}", "caffeine", "[M+Na]+"),
        (f"PEPMASS=389.1680|ADDUCT=[2M+H]+|{CAFFEINE_PEAKS}|195.0877 50|389.168 9", "caffeine", "[2M+H]+"),
        ("PEPMASS=357.1092|ADDUCT=[2M-H]-|77.0397 70|134.0611 100|178.051 30", "hippuric acid", "[2M-H]-"),
        ("PEPMASS=104.1070|CHARGE=1+|45.0335 20|58.0651 30|60.0808 100", "choline", "[M]+"),
    ],
)
def test_finds_other_adducts_dimers_and_cations(mgf, db, record, name, adduct):
    hit = annotate(mgf(record), db=db).iloc[0]
    assert (hit["name"], hit.adduct) == (name, adduct)
    assert abs(hit.ppm_error) < 1


def test_asks_for_an_unknown_polarity(mgf, db):
    path = mgf(f"PEPMASS=195.0877|{CAFFEINE_PEAKS}")
    with pytest.raises(InputError, match="--ion-mode"):
        annotate(path, db=db)
    assert annotate(path, db=db, ion_mode="positive").name[0] == "caffeine"


def test_a_formula_narrows_the_search_and_a_structure_is_ignored(mgf, db):
    path = mgf(f"FORMULA=C9H10N2O3|{PROTONATED_CAFFEINE}", f"SMILES={PARACETAMOL}|{PROTONATED_CAFFEINE}")
    assert annotate(path, db=db, top=1).name.fillna("").tolist() == ["", "caffeine"]


def test_a_features_spectra_are_scored_together_each_at_its_energy(mgf, db, tmp_path):
    head = "PEPMASS=195.0877|ADDUCT=[M+H]+|COLLISION_ENERGY="
    path = mgf(f"{head}10 eV|138.0662 10|195.0877 100", f"{head}50 eV|{CAFFEINE_PEAKS}")
    apart = annotate(path, db=db, top=1)
    path.write_text(path.read_text().replace("FEATURE_ID=2", "FEATURE_ID=1"))
    together = annotate(path, db=db, top=1)
    assert together.cosine.tolist() == pytest.approx([apart.cosine.mean()], abs=2e-4)


def test_peaks_above_the_precursor_change_nothing(mgf, db):
    scores = annotate(mgf(PROTONATED_CAFFEINE, f"{PROTONATED_CAFFEINE}|196.091 500|400 900"), db=db, top=1).score
    assert scores[0] == scores[1]


def test_a_shared_structure_is_predicted_once(mgf, db, fragmented, monkeypatch):
    monkeypatch.setattr(run, "ENOUGH_IONS", 1)
    other = "PEPMASS=152.0706|ADDUCT=[M+H]+|110.06 100"
    hits = annotate(mgf(*[PROTONATED_CAFFEINE, other] * 10), db=db, top=0)
    assert (len(hits), len(fragmented)) == (50, 5)


def test_the_popularity_prior_lifts_a_famous_structure(mgf, tmp_path):
    rows = ["name,smiles,pubmed_count", "meta,CC(=O)Nc1cccc(O)c1,{}", f"para,{PARACETAMOL},{{}}"]
    path = mgf("PEPMASS=152.0706|ADDUCT=[M+H]+|93.0335 20|110.06 100")
    for counts, famous in (((10**6, 0), "meta"), ((0, 10**6), "para")):
        (tmp_path / "db.csv").write_text("\n".join(rows).format(*counts))
        assert annotate(path, db=tmp_path / "db.csv", popularity_prior=True).name[0] == famous


def listed(tmp_path, path, rows):
    (tmp_path / "list.tsv").write_text("feature_id\tsmiles\n" + "".join(f"{id_}\t{text}\n" for id_, text in rows))
    return annotate(path, candidates=tmp_path / "list.tsv", top=0)


def test_order_and_spelling_of_a_list_change_nothing(mgf, tmp_path):
    path, texts = mgf(PROTONATED_CAFFEINE, "PEPMASS=195.0877|ADDUCT=[M+H]+|150.5 1"), [CAFFEINE, PARACETAMOL, "CCO"]
    rows = [(feature, text) for feature in (1, 2) for text in texts]
    hits = listed(tmp_path, path, rows)
    assert hits["rank"].tolist() == [1, 2, 3, 1, 1, 1]  # no mass filter; nothing explains 150.5, so all tie
    for seed in range(3):
        shuffled = [(rows[i][0], respelled(rows[i][1], seed)) for i in np.random.default_rng(seed).permutation(6)]
        pd.testing.assert_frame_equal(listed(tmp_path, path, shuffled), hits)


def test_bad_candidates_are_reported_with_row_and_reason(mgf, tmp_path):
    rows = [(1, text) for text in ("C1CC", CAFFEINE, "C[Sn](C)(C)C", "C" * 129, f"{CAFFEINE}.Cl")]
    with pytest.warns(UserWarning, match="row 2: .*SMILES") as caught:
        hits = listed(tmp_path, mgf(PROTONATED_CAFFEINE, PROTONATED_CAFFEINE), rows)
    assert "row 4: The element Sn" in str(caught[0].message)
    assert "row 5: It has 129 heavy atoms" in str(caught[0].message)
    assert list(zip(hits.status, hits.n_candidates, strict=True)) == [("ok", 1), ("no_candidates", 0)]


def test_a_candidate_table_as_pandas_saves_it(demo, tmp_path):
    (tmp_path / "lists.csv").write_text(f"FeatureID,SMILES (canonical)\n1.0,{CAFFEINE}\n77,CCO\n")
    with pytest.warns(UserWarning, match="row 3: no query has the feature_id '77'"):
        hits = annotate([demo], candidates=tmp_path / "lists.csv")
    assert hits.n_candidates.tolist() == [1, 0, 0, 0]


def test_a_precursor_far_from_its_formula_is_noted(mgf, db):
    record = "PEPMASS={}|ADDUCT=[M+H]+|FORMULA=C8H10N4O2|138.0662 100"
    near, far = annotate(mgf(record.format(195.0877), record.format(195.1)), db=db, top=1).note
    assert "ppm from" not in near
    assert "63 ppm from the stated formula" in far


def test_a_time_whose_unit_matchms_lost_is_left_out(db, tmp_path):
    from matchms.importing import load_from_msp

    path = tmp_path / "ms-dial.msp"
    path.write_text("NAME: a\nRETENTIONTIME: 2.5\nPRECURSORMZ: 195.0877\nIONMODE: Positive\nNum Peaks: 1\n138.0662 9\n")
    [hit] = annotate(load_from_msp(str(path)), db=db, top=1).itertuples()
    assert np.isnan(hit.retention_time_s)
    assert "lost its unit" in hit.note
    assert annotate(path, db=db).retention_time_s[0] == 150


def test_the_work_of_listing_features_grows_in_proportion(demo):
    def steps(count):
        [query, *_] = read_queries(demo)
        features = Features((replace(query, feature_id=str(n)) for n in range(count)), Overrides(), no_progress)
        taken = []
        features._database.set_progress_handler(lambda: taken.append(1), 100)
        assert len(list(features.by_mz())) == count
        return len(taken)

    assert steps(400) < 6 * steps(100)


def test_no_database_means_the_starter(demo):
    assert annotate(demo, db=None, top=1).name[0] == "caffeine"
