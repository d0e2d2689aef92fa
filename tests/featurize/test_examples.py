import numpy as np
import pytest

from candidates.errors import InputError
from glacier_retrieval.core.packed import load_examples, save_examples
from glacier_retrieval.featurize.examples import read_examples
from tests.molecules import CAFFEINE, PARACETAMOL, TRYPTOPHAN, respelled


def record(smiles, mz, fold="train", adduct="[M+H]+", energy="20 eV"):
    fields = f"SMILES={smiles}\nPEPMASS={mz}\nADDUCT={adduct}\nFOLD={fold}\nCOLLISION_ENERGY={energy}"
    return f"BEGIN IONS\n{fields}\n110.06 40\n{mz} 10\nEND IONS\n"


def read(tmp_path, *records):
    (tmp_path / "a.mgf").write_text("".join(records))
    lines = []
    return read_examples([tmp_path / "a.mgf"], lines.append), lines


def test_spectra_of_one_ion_make_one_example_that_survives_packing(tmp_path):
    records = record(CAFFEINE, 195.088), record(respelled(CAFFEINE, 0), 195.088, energy="20,40,60 eV")
    (example,), _ = read(tmp_path, *records)
    save_examples(tmp_path / "packed", [example])
    (copy,) = load_examples(tmp_path / "packed")
    assert [m.condition.energies for m in copy.measurements] == [(20,), (20, 40, 60)]
    assert (copy.skeleton, copy.ion.adduct, copy.ion.mz) == ("RYYVLZVUVIJVGH", example.ion.adduct, example.ion.mz)
    assert np.array_equal(copy.ion.graph.bonds, example.ion.graph.bonds)
    assert copy.measurements[1].intensity.tolist() == [1, 0.25]


def test_a_bad_record_costs_only_itself(tmp_path):
    bad = record("C1CC", 100), record(CAFFEINE, 300), record(CAFFEINE, 195.088, adduct="[M+Li]+"), record("", 195)
    examples, lines = read(tmp_path, *bad, record(PARACETAMOL, 152.07))
    assert len(examples) == 1
    for number, (line, reason) in enumerate(zip(lines, ("SMILES", "precursor", "Li", "no SMILES"), strict=True), 1):
        assert f"record {number}:" in line
        assert reason in line


def test_held_out_molecules_are_never_trained_on(tmp_path):
    records = record(CAFFEINE, 195.088), record(CAFFEINE, 195.088, "test"), record(TRYPTOPHAN, 205.097, "val")
    examples, lines = read(tmp_path, *records, record(PARACETAMOL, 152.07))
    assert [(example.fold, round(example.ion.mz)) for example in examples] == [
        ("test", 195),
        ("val", 205),
        ("train", 152),
    ]
    assert "left out of train" in lines[0]
    with pytest.raises(InputError, match="in the val or test fold"):
        read(tmp_path, *records)
