import json
import math
import random
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from candidates import build, merging, parallel, store
from candidates.build import build_database
from candidates.errors import InputError
from candidates.standardise import standardise
from candidates.store import Store, is_store

# Many isomers, so that equal masses straddle the row groups.
SMILES = [f"{'C' * a}{link}{'C' * b}" for link in ("O", "N", "[N+](C)(C)") for a in range(1, 8) for b in range(1, 8)]
STRUCTURES = sorted(set(map(standardise, SMILES)), key=lambda structure: (structure.mass, structure.inchikey))
MASSES = sorted({structure.mass for structure in STRUCTURES})
edges = st.builds(math.nextafter, st.sampled_from(MASSES), st.sampled_from([0, math.inf]))
limits = st.sampled_from(MASSES) | edges | st.floats(0, 300)


def built(folder, text):
    (folder / "in.csv").write_text(text)
    tally = build_database([folder / "in.csv"], folder / "db.parquet")
    return Store(folder / "db.parquet"), tally


@pytest.fixture(scope="module")
def small_groups(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "ROWS_PER_GROUP", 3)
        patch.setattr(build, "RUN_BYTES", 10_000)
        patch.setattr(build, "_BLOCK", 4)
        return built(tmp_path_factory.mktemp("db"), "\n".join(["smiles", *SMILES]))[0]


def test_sorting_on_disk_gives_each_skeleton_once(small_groups):
    assert [found.structure for found in small_groups] == STRUCTURES


@given(limits, limits, st.sampled_from([0, 1]))
def test_look_ups_equal_a_plain_scan(small_groups, one, other, charge):
    for low, high in ((one, other), (other, one), (one, one)):
        expected = [s for s in STRUCTURES if low <= s.mass <= high and s.charge == charge]
        assert [found.structure for found in small_groups.by_mass(low, high, charge)] == expected


def test_formula_look_ups_equal_a_plain_scan(small_groups):
    for formula, charge in {(s.formula, s.charge) for s in STRUCTURES}:
        expected = [s for s in STRUCTURES if s.formula == formula]
        assert [found.structure for found in small_groups.by_formula(formula, charge)] == expected


def test_workers_build_the_same_database(small_groups, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(merging, "_CHUNK", 10)
    database, tally = built(tmp_path, "\n".join(["smiles", *SMILES, "C1"]))
    assert list(database) == list(small_groups)
    assert [rejection.row for rejection in tally.rejections] == [len(SMILES) + 2]


def test_merges_and_reports_whatever_the_row_order(tmp_path):
    rows = ["C[C@H](N)C(=O)O,D-alanine,100,3", "CC(N)C(=O)O,alanine,99,3", "CC(N)C(=O)O.Cl,its salt,1,50", "*C,R,2,"]
    fingerprints = set()
    for seed in range(4):
        random.Random(seed).shuffle(rows)
        database, tally = built(tmp_path, "\n".join(["smiles,name,id,PubMed_Count", *rows]))
        [found] = database
        assert (found.name, found.database_id, found.popularity) == ("alanine", "99", 50)
        assert found.extra == {"pubmed_count": "3"}
        assert (tally.read, tally.kept, tally.merged, tally.rejected) == (4, 1, 2, 1)
        assert tally.rejections[0].row == rows.index("*C,R,2,") + 2
        fingerprints.add(database.fingerprint)
    assert len(fingerprints) == 1
    assert built(tmp_path, "smiles,name\nCC(N)C(=O)O,other")[0].fingerprint not in fingerprints


@pytest.mark.parametrize(
    ("text", "cause"),
    [("smiles\n", "no rows of data"), ("smiles,name\nethanol,CCO\n", "Row 2, 'ethanol': The SMILES cannot be parsed")],
)
def test_zero_structures_is_an_error_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        built(tmp_path, text)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_compound_in_two_files_keeps_the_columns_of_both(tmp_path):
    (tmp_path / "a.csv").write_text("smiles,name,shelf,note\nCCO,ethanol,A1,dry")
    (tmp_path / "b.csv").write_text("smiles,vendor,note\nOCC.O,Acme,wet")
    build_database([tmp_path / "b.csv", tmp_path / "a.csv"], tmp_path / "db")
    assert [found.extra for found in Store(tmp_path / "db")] == [{"shelf": "A1", "vendor": "Acme", "note": "dry"}]


def test_a_database_can_be_an_input_but_not_its_own(tmp_path):
    database, _ = built(tmp_path, "smiles,name,shelf\nCCO,ethanol,A1")
    build_database([tmp_path / "db.parquet"], tmp_path / "copy")
    assert list(Store(tmp_path / "copy")) == list(database)
    with pytest.raises(InputError, match="overwrite"):
        build_database([tmp_path / "in.csv"], tmp_path / "in.csv")


def test_a_killed_build_leaves_nothing_that_looks_whole(tmp_path):
    script = """
import os, signal, sys
from candidates import build, store
store.ROWS_PER_GROUP = 2
def kill(stage, done, total):
    if stage.startswith("Merging"):
        os.kill(os.getpid(), signal.SIGKILL)
build.build_database([sys.argv[1]], sys.argv[2], kill)
"""
    (tmp_path / "in.smi").write_text("\n".join(SMILES))
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "in.smi", tmp_path / "db.parquet"])
    assert result.returncode == -9
    assert not (tmp_path / "db.parquet").exists()
    assert not any(map(is_store, tmp_path.iterdir()))


def test_damage_is_noticed(tmp_path):
    built(tmp_path, "smiles\nCCO")
    path = tmp_path / "db.parquet"
    path.write_bytes(path.read_bytes().replace(b"LFQSCW", b"XXXXXX"))
    with pytest.raises(InputError, match="damaged"):
        Store(path).by_mass(0, 100)


def test_a_later_format_is_refused(tmp_path):
    table = pq.read_table(Path(__file__).with_name("format_1.parquet"))
    later = table.replace_schema_metadata({"glacier.database": json.dumps({"version": store.FORMAT_VERSION + 1})})
    pq.write_table(later, tmp_path / "later.parquet")
    with pytest.raises(InputError, match="upgrade"):
        Store(tmp_path / "later.parquet")


def test_format_1_still_opens():
    [found] = Store(Path(__file__).with_name("format_1.parquet")).by_formula("C2H6O")
    assert (found.structure.smiles, found.name, found.database_id, found.popularity) == ("CCO", "ethanol", "1", 7)
    assert found.extra == {"patent_count": "7"}
