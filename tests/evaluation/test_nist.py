from collections import Counter

import pytest
from rdkit import Chem

from candidates.errors import InputError
from candidates.progress import no_progress
from candidates.sources import open_sources
from glacier_retrieval.evaluation import lists, nist
from glacier_retrieval.evaluation.benchmark import Case
from glacier_retrieval.evaluation.nist_export import Entry, Record, read_export
from glacier_retrieval.evaluation.splits import draw_split, read_split
from tests.evaluation.data import ISOMERS, nist_record, nist_records, spectrum, write_export, write_rows

LEUCINE = ISOMERS[2][0]
ITS_PEAKS = (LEUCINE, "[M+H]+", 30)


@pytest.fixture
def read(tmp_path, lines):
    return lambda *records: read_export(write_export(tmp_path / "export.SDF", records), lines.append, no_progress)


@pytest.fixture
def load(tmp_path, lines):
    """The benchmark on a split with these entries in test."""

    def load(tested, structures=(*ISOMERS[0], *ISOMERS[1], *ISOMERS[2]), **options):
        (tmp_path / "db.smi").write_text("\n".join(structures))
        split = write_rows(tmp_path / "split.tsv", [{"spec": f"nist_{n}", "Fold_0": "test"} for n in tested])
        export = write_export(tmp_path / "export.SDF", nist_records())
        return nist.load(export, str(split), db=[tmp_path / "db.smi"], report=lines.append, **options)

    return load


def test_filters(read, lines):
    changes = [{"instrument_type": "Q-TOF"}, {"precursor_type": "[2M+H]+"}, {"collision_energy": "high"}]
    changes += [{"exact_mass": ""}, {"exact_mass": 1500.1}, {"spectrum_type": "MS3"}]
    records = [nist_record(number, LEUCINE, **change) for number, change in enumerate(changes)]
    [entry], left_out = read(*records, nist_record(9, "C[Sn](C)(C)C", peaks_of=ITS_PEAKS))
    assert (entry.nistnos, sorted(left_out.values()), lines) == (["5"], [1, 1, 1, 1, 2], [])


@pytest.mark.parametrize(("text", "energy"), [("NCE=25% 9eV", 9), ("NCE=35%", 35), ("20", 20), ("12.6 eV", 13)])
def test_the_energy_is_the_last_number(read, text, energy):
    [entry], _ = read(nist_record(1, LEUCINE, collision_energy=text))
    assert list(entry.by_energy) == [energy]


def test_entries(read):
    entries, _ = read(
        *(nist_record(number, LEUCINE, energy=energy) for number, energy in [(1, 30), (2, 20), (3, 30)]),
        nist_record(4, LEUCINE, "[M-H]-"),
        nist_record(5, "CC(C)C[C@@H](N)C(=O)O"),
    )
    assert [entry.identifiers[0] for entry in entries] == ["nist_3", "nist_4", "nist_5"]
    assert {energy: record.nistno for energy, record in entries[0].by_energy.items()} == {30: "3", 20: "2"}
    mzs = list(map(float, entries[0].by_energy[30].mzs.split(",")))
    assert mzs == pytest.approx(spectrum(*ITS_PEAKS)[1][:, 0].tolist())


@pytest.mark.parametrize("ending", ["", "\n", "M  END\n", "M  END\n\n"])
def test_a_drawing_may_lack_its_last_line(read, ending):
    cation = "C[N+](C)(C)CCO"
    [entry], _ = read(nist_record(1, cation, "[M]+").replace(">  <NAME>", f"{ending}>  <NAME>"))
    assert Chem.CanonSmiles(entry.smiles) == cation


def test_a_bad_record_costs_only_itself(read, lines):
    good = nist_record(1, LEUCINE)
    bad = [nist_record(2, LEUCINE, nistno=""), nist_record(3, LEUCINE, mass_spectral_peaks="x y")]
    [entry], left_out = read(*bad, good.replace(" C ", " F "), good, good[:-90])
    assert (entry.nistnos, left_out) == (["1"], {"unreadable": 4})
    assert [line.split("record ")[1][0] for line in lines] == list("1235")
    with pytest.raises(InputError, match="not HCD: 1"):
        read("Name: an MSP record\n")


def entries_of(structures):
    return [Entry(smiles, "[M+H]+", {20: Record(str(n), 20, "", "", "")}) for n, smiles in enumerate(structures)]


def test_a_random_split_keeps_a_skeleton_together():
    entries = entries_of(f"N[C{mark}H](O){'C' * n}" for n in range(1, 101) for mark in ("@", "@@"))
    folds = draw_split(entries, "random", 0)
    assert Counter(folds.values()) == {"test": 20, "val": 18, "train": 162}
    assert all(folds[f"nist_{n}"] == folds[f"nist_{n + 1}"] for n in range(0, 200, 2))
    assert draw_split(entries[::-1], "random", 0) == folds != draw_split(entries, "random", 1)


def test_a_scaffold_split_holds_out_the_smallest_generic_groups():
    common = [f"{atom}c1ccccc1" for atom in ("C", "N", "O", "F", "Cl", "Br")] + ["O=C1CCCCC1"]
    folds = draw_split(entries_of([*common, "CCc1ccccc1", "NCC1CCCCC1", "FS(F)(F)(F)(F)C"]), "scaffold", 0)
    assert [folds[f"nist_{n}"] for n in range(10)] == ["train"] * 7 + ["val", "val", "test"]


@pytest.mark.parametrize(("folds", "message"), [(["test", "train"], "two folds"), (["holdout"], "'holdout'")])
def test_a_faulty_split_is_refused(tmp_path, folds, message):
    with pytest.raises(InputError, match=message):
        read_split(write_rows(tmp_path / "split.tsv", [{"spec": "nist_1", "Fold_0": fold} for fold in folds]))


def test_the_nearest_isomers(tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "NEAREST_ISOMERS", 1)
    (tmp_path / "db.smi").write_text("\n".join([*ISOMERS[2], "CCC(C)C(N)C(=O)O", "CC(C)CC(N)C(N)=O"]))
    nearest = lists.NearestIsomers(open_sources([tmp_path / "db.smi"]))
    assert nearest(Case("", LEUCINE, [])) == [LEUCINE, "CCC(C)C(N)C(=O)O"]
    assert nearest(Case("", "CCO", [])) == []


def test_end_to_end(load, figures):
    result = figures(load([100 * molecule + ion for molecule in range(1, 13) for ion in (0, 10)]))
    assert (result["queries"], result["spectra"]) == (24, 48)
    assert result["hit_rate"] == dict.fromkeys(map(str, [*range(1, 11), 20]), 1)
    assert result["controls"]["chance"]["hit_rate"]["1"] == 0.25
    assert min(result["similarity"][name] for name in ("cosine", "entropy", "coverage")) > 0.9
    assert {name: g["queries"] for name, g in result["groups"].items()} == {
        "[M+H]+": 12,
        "positive": 12,
        "negative": 12,
    }
    assert result["published"] == []


def test_a_split_may_name_any_record_of_an_entry(load, lines):
    benchmark = load([101, 5])
    assert [(case.identifier, len(case.spectra)) for case in benchmark.cases] == [("nist_101", 2)]
    assert (benchmark.data["entries_not_exported"], len(lines)) == (1, 1)
    with pytest.raises(InputError, match="names no entry"):
        load([5])


def test_an_entry_without_isomers_counts_only_in_the_similarities(load, figures, lines):
    result = figures(load([100, 1000], ISOMERS[0]))
    assert (result["queries"], result["spectra"], result["counts"]["no_list"]) == (1, 4, 1)
    assert result["similarity"]["cosine"] > 0.9
    assert lines == ["nist_1000 is not ranked. It has no candidates."]


def test_given_lists_count_a_skeleton_once(load, figures, tmp_path):
    rows = [{"spec": "nist_1000", "smiles": s} for s in (*ISOMERS[2], "CC(C)CC(N)C(=O)O", "OC(=O)CCCCCN")]
    table = write_rows(tmp_path / "lists.tsv", rows)
    assert figures(load([1000], candidates=table))["counts"]["median_candidates"] == 3
    with pytest.raises(InputError, match="no candidates for nist_100;"):
        load([100], candidates=table)


def test_published_rows_need_a_published_split_that_the_export_covers(load, figures, monkeypatch):
    monkeypatch.setitem(nist.PUBLISHED_SPLITS, (0, 0, 2), "scaffold")
    assert load([100, 200]).published[0].figures["1"] == 0.460
    assert set(figures(load([100, 200]))["published"][0]["figures"]) == {"cosine", "entropy", "coverage"}  # short lists
    assert load([100, 5]).published == []
