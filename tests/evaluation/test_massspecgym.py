import json
import random
from collections import Counter
from dataclasses import replace

import pytest
import torch
from rdkit import Chem

from candidates.errors import InputError
from candidates.standardise import standardise
from glacier_retrieval import annotate
from glacier_retrieval.evaluation import massspecgym, run
from glacier_retrieval.evaluation.scores import MassSpecGymScore
from glacier_retrieval.evaluation.summary import summarise
from glacier_retrieval.evaluation.table import format_summary
from glacier_retrieval.prediction.engine import Engine
from tests.evaluation.data import ISOMERS, engine, massspecgym_lists, massspecgym_rows, write_rows

PARACETAMOL, PHENYLALANINE, LEUCINE = (isomers[0] for isomers in ISOMERS)
CHANCE = (3 / 5 + 1 / 4 + 1 / 3) / 5


def crossed_rows():
    """Spectra that fit badly, so that the figures are neither 0 nor 1."""
    rows = massspecgym_rows()[:5]
    return [
        row | {"mzs": other["mzs"], "intensities": other["intensities"]}
        for row, other in zip(rows, rows[::-1], strict=True)
    ]


@pytest.fixture
def predicted(monkeypatch):
    """How often each ion went through the network."""
    counts, map_ions = Counter(), Engine.map
    massspecgym_rows()

    def counting(self, work, ions):
        counts.update((ion.structure.smiles, ion.ion.adduct) for ion in ions)
        return map_ions(self, work, ions)

    monkeypatch.setattr(Engine, "map", counting)
    return counts


@pytest.mark.parametrize("protocol", ["official", "paper"])
def test_a_model_finds_its_own_predictions(gym, figures, protocol):
    result = figures(gym(protocol=protocol))
    assert result["queries"] == 5
    assert result["hit_rate"] == result["default_score"]["hit_rate"] == {"1": 1, "5": 1, "20": 1}
    assert result["default_score"]["outside_the_protocol"]
    assert result["similarity"]["cosine"] > 0.9
    for control in ("chance", "precursor_only"):
        assert result["controls"][control]["hit_rate"]["1"] == pytest.approx(CHANCE, abs=1e-6)
    assert result["controls"]["shuffled_spectra"]["hit_rate"]["1"] < 1
    assert result["published"] == []


def test_subsets_and_folds(gym):
    def names(**options):
        return [case.identifier for case in gym(**options).cases]

    assert names() == ["A20", "A30", "A50", "B", "C"]
    assert names(subset="all") == [*names(), "sodium"]
    assert names(fold="val") == ["held"]
    assert len({case.smiles for case in gym(molecules=2).cases}) == 2


def test_decimal_commas(gym):
    [case] = gym([massspecgym_rows()[0] | {"precursor_mz": "152,0706", "collision_energy": "20,25"}]).cases
    assert (case.spectra[0].precursor_mz, case.spectra[0].condition.energies) == (152.0706, (20.25,))


def test_shuffling_and_respelling_change_no_figure(gym, figures):
    def respell(smiles):
        return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=7)[0]

    lists = {smiles: [other for isomers in ISOMERS for other in isomers] for smiles in massspecgym_lists()}
    changed = {respell(key): random.Random(0).sample([*map(respell, lists[key])], 12) for key in reversed(lists)}
    assert not changed.keys() & lists.keys()
    result = figures(gym(crossed_rows(), lists))
    assert 0 < result["hit_rate"]["1"] < 1
    assert figures(gym(crossed_rows(), changed)) == result


def test_a_constant_scorer_gets_chance(gym, figures, monkeypatch):
    monkeypatch.setattr(MassSpecGymScore, "compare", lambda self, predicted, measured, mz: torch.ones_like(mz))
    result = figures(gym())
    assert result["hit_rate"] == result["controls"]["chance"]["hit_rate"]
    assert result["hit_rate"]["1"] == pytest.approx(CHANCE, abs=1e-6)
    assert result["per_molecule"]["hit_rate"]["1"] == pytest.approx((1 / 5 + 1 / 4 + 1 / 3) / 3, abs=1e-6)
    assert result["worst_case"]["hit_rate"] == {"1": 0, "5": 1, "20": 1}


@pytest.mark.parametrize(("twin", "hits"), [("CC(C)C[C@@H](N)C(=O)O", 1), (f"{LEUCINE}.Cl", 0.5)])
def test_only_the_same_inchikey_block_is_a_hit(gym, figures, twin, hits):
    assert figures(gym(massspecgym_rows()[4:5], {LEUCINE: [LEUCINE, twin]}))["hit_rate"]["1"] == hits


def test_what_cannot_be_ranked_is_a_miss_and_is_named(gym, figures, lines):
    rows, lists = massspecgym_rows(), massspecgym_lists()
    rows[0]["mzs"] = "91.05,oops"
    rows[1]["smiles"], rows[2]["smiles"] = "C[Sn](C)(C)C", "C1CC"
    lists |= {"C[Sn](C)(C)C": ["C[Sn](C)(C)C"], "C1CC": ["C1CC"], PHENYLALANINE: ISOMERS[1][1:]}
    lists[LEUCINE] += ["not a structure", "CC[Hg]CC"]
    result = figures(gym(rows, lists))
    assert result["hit_rate"] == result["worst_case"]["hit_rate"] == {"1": 0.2, "5": 0.2, "20": 0.2}
    assert result["similarity"]["cosine"] == pytest.approx(0.4, abs=0.01)
    assert [result["counts"][n] for n in ("unpredicted", "truth_not_listed", "unpredicted_candidates")] == [3, 1, 2]
    assert [line.split()[0] for line in lines] == ["A20", "A30", "A50", "B"]
    assert "Sn" in lines[1]


def test_a_run_in_which_nothing_can_be_predicted(gym, figures):
    result = figures(gym([massspecgym_rows()[0] | {"adduct": "[M+Fe]+"}]))
    assert (result["hit_rate"]["20"], result["counts"]["unpredicted"]) == (0, 1)


def test_skeletons_of_the_training_set_are_counted(gym):
    benchmark, model = gym(), replace(engine().model, skeletons={standardise(LEUCINE).skeleton, "OTHER"})
    counts = summarise(benchmark, run.evaluate(benchmark, engine(), report=print), model)["counts"]
    assert (counts["molecules"], counts["molecules_trained_on"]) == (3, 1)


def test_the_default_score_ranks_as_annotate_does(gym, tmp_path):
    benchmark = gym(crossed_rows())
    rows = [{"feature_id": c.identifier, "smiles": s} for c in benchmark.cases for s in benchmark.candidates(c)]
    table = write_rows(tmp_path / "lists.tsv", rows)
    hits = annotate([case.spectra[0] for case in benchmark.cases], candidates=table, top=0, device="cpu")
    ranks = hits.set_index(["feature_id", "smiles"])["rank"]
    for case, outcome in run.evaluate(benchmark, engine(), report=print).items():
        assert outcome["standings"]["default_score"][0] == ranks[case.identifier, standardise(case.smiles).smiles]


def test_each_ion_is_predicted_once(gym, figures, predicted, monkeypatch):
    monkeypatch.setattr(run, "ENOUGH_STRUCTURES", 1)
    figures(gym(lists=massspecgym_lists() | {PARACETAMOL: ISOMERS[0] + ISOMERS[1]}, subset="all"))
    assert list(predicted.values()) == [1] * (12 + 9)


def test_full_blocks_change_no_rank(gym, figures, monkeypatch):
    whole = figures(gym())
    monkeypatch.setattr(run, "MAX_SPECTRA", 2)
    assert figures(gym())["hit_rate"] == whole["hit_rate"]


def test_an_interrupted_run_resumes(gym, figures, predicted, lines, tmp_path, monkeypatch):
    def interrupt(stage, done, total):
        if done > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "ENOUGH_STRUCTURES", 1)
    whole, journal = figures(gym(crossed_rows())), tmp_path / "journal"
    with pytest.raises(KeyboardInterrupt):
        figures(gym(crossed_rows()), journal=journal, progress=interrupt)
    predicted.clear()
    assert figures(gym(crossed_rows()), journal=journal) == whole
    assert (predicted.total(), lines) == (9, ["1 of 5 queries are taken from an interrupted run."])
    for other in (gym(), gym(crossed_rows(), protocol="paper")):
        figures(other, journal=journal)
    assert len(lines) == 1


@pytest.mark.parametrize("column", ["mzs", "smiles", "collision_energy", "fold", "simulation_challenge"])
def test_a_missing_column_is_named(gym, column):
    with pytest.raises(InputError, match=f"no column '{column}'"):
        gym([{name: cell for name, cell in row.items() if name != column} for row in massspecgym_rows()])


@pytest.mark.parametrize("column", ["fold", "simulation_challenge"])
def test_no_row_drops_out_unseen(gym, column):
    with pytest.raises(InputError, match=r"row 2.*'WAHR'"):
        gym([row | {column: "WAHR"} for row in massspecgym_rows()])


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({PARACETAMOL: [PARACETAMOL], LEUCINE: []}, "no candidates for B, C;"),
        ([PARACETAMOL], "not a JSON object"),
        ({"CCO": "CCO"}, "candidates of CCO are not a list"),
    ],
)
def test_faulty_lists_are_named(gym, lists, message):
    with pytest.raises(InputError, match=message):
        gym(lists=lists)


def test_published_rows_need_the_released_table_and_lists(gym, figures, monkeypatch):
    monkeypatch.setitem(massspecgym.TEST_SPECTRA, "simulation", 5)
    assert gym().published == []
    monkeypatch.setitem(massspecgym.FULL_LISTS, "formula", 1)
    lists = massspecgym_lists() | {"C": ["C"] * 256}
    assert gym(lists=lists, molecules=2).published == []
    assert gym(lists=lists, protocol="paper").published[0].figures["1"] == 0.4988
    text = format_summary(figures(gym(lists=lists)) | {"data": {}})
    assert "ICEBERG (MassSpecGym leaderboard) 45.95 75.43 91.69 0.580 0.480" in " ".join(text.split())


def test_massspecgyms_own_example(shared, figures):
    folder = shared / "files" / "massspecgym_example"
    lists = folder / "example_5_spectra_candidates.json"
    benchmark = massspecgym.load("mass", folder / "example_5_spectra.mgf", lists)
    assert [case.spectra[0].condition.energies for case in benchmark.cases] == [(60,), (60,), (30,), (20,), (60,)]
    assert [benchmark.candidates(case) for case in benchmark.cases] == list(json.loads(lists.read_text()).values())
    result = figures(replace(benchmark, cases=benchmark.cases[1:2]))
    assert result["controls"]["chance"]["hit_rate"]["1"] == pytest.approx(1 / 26, abs=1e-6)
    assert result["counts"]["unpredicted"] == 0
