import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from candidates import starter
from candidates.errors import InputError
from candidates.sources import Candidate, log_prior, open_sources
from candidates.standardise import Structure, standardise, standardise_all


def test_the_starter_works_offline_and_writes_nothing(cache):
    source = open_sources([])
    assert ("caffeine", "CID:2519") in [(found.name, found.database_id) for found in source.by_mass(194.08, 194.081)]
    assert [found.name for found in source.by_formula("C5H14NO", charge=1)] == ["choline"]
    assert source.by_formula("C5H14NO") == []
    [message] = source.messages
    assert "small" in message and "glacier db fetch" in message
    assert not cache.exists()


def test_the_starter_index_finds_what_standardising_gives():
    source = starter.Starter()
    assert len(source) > 70_000
    rows = [starter._to_row(number) for number in range(0, len(source), 500)]
    outcomes = standardise_all(row.smiles for row in rows)
    structures = [s for s in outcomes if isinstance(s, Structure) and s.charge in (0, 1)]
    assert len(structures) > 100
    for s in structures:
        assert s.skeleton in [found.structure.skeleton for found in source.by_mass(s.mass, s.mass, s.charge)]


def test_several_sources_merge_by_skeleton(tmp_path):
    (tmp_path / "a.csv").write_text("smiles,name,shelf\nCC(=O)NC,ours,A1\nC1CC,bad,\n")
    (tmp_path / "b.csv").write_text("smiles,name,id,patent_count\nCC(O)=NC,theirs,7,12\nCCC(N)=O,isomer,8,0\n")
    source = open_sources([tmp_path / "a.csv", str(tmp_path / "b.csv")])
    found = {found.name: found for found in source.by_formula("C3H7NO")}
    assert found.keys() == {"ours", "isomer"}
    assert (found["ours"].database_id, found["ours"].popularity) == ("7", 12)
    assert found["ours"].extra == {"shelf": "A1", "patent_count": "12"}
    assert found["isomer"].extra == {"shelf": "", "patent_count": "0"}
    assert source.columns == ("shelf", "patent_count")
    assert source.messages == [f"{tmp_path / 'a.csv'}, row 3: The SMILES cannot be parsed."]
    assert source.fingerprint != open_sources([tmp_path / "a.csv"]).fingerprint


@pytest.mark.parametrize(("name", "message"), [("chebi", "glacier db fetch chebi"), ("hmdb", "neither a file nor")])
def test_unknown_databases(name, message):
    with pytest.raises(InputError, match=message):
        open_sources([name])


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("PubMed_Count;Patent_Count", "3;", 3),
        ("LiteratureCount;PatentCount", "3.0;4,0", 7),
        ("Linked_PubChem_Literature_Count;gpidcnt", "32,150;1.000.000", 1_032_150),
        ("pubmed count;patent count", "1\u00a0200;n/a", 1200),
        ("atom_count;patent_count", "3;-1", None),
    ],
)
def test_counts_as_exports_and_spreadsheets_write_them(tmp_path, columns, cells, expected):
    (tmp_path / "a.csv").write_text(f"smiles;{columns}\nC;{cells}\n", encoding="utf-8")
    [found] = open_sources([tmp_path / "a.csv"]).by_formula("CH4")
    assert found.popularity == expected


def test_log_prior():
    plain = Candidate(standardise("C"), "", "", {}, None)
    mixed = [replace(plain, popularity=count) for count in (0, 99, None)]
    assert np.exp(log_prior(mixed)) == pytest.approx(np.array([1, 100, 10]) / 111)
    assert np.exp(log_prior([plain, plain])) == pytest.approx([0.5, 0.5])
    assert log_prior([]).shape == (0,)


def test_the_basics_import_without_rdkit():
    script = "import sys, candidates.atomic, candidates.cache, candidates.progress; print('rdkit' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
