import numpy as np
import pytest
from rdkit import Chem

from glacier_retrieval.annotation.api import start_run
from glacier_retrieval.report.depiction import BOND_LENGTH, depict
from glacier_retrieval.report.evidence import gather_evidence
from glacier_retrieval.spectra.reading import read_queries


def ranked(run):
    return [(feature, rows) for feature, rows in run.results() if rows[0]["status"] == "ok"]


@pytest.mark.parametrize("options", [{}, {"fragment_tolerance": "1ppm"}, {"bin_width": 1.0}], ids=str)
def test_the_plot_matches_the_peaks_that_the_table_counts(inputs, options):
    run = start_run(read_queries(inputs[0]), db=inputs[1], device="cpu", warn=print, **options)
    features = gather_evidence(ranked(run), run.engine, run.settings)["features"]
    hits = [hit for feature in features for hit in feature["hits"]]
    drawn = [sum(len(set(prediction["partners"]) - {-1}) for prediction in hit["predictions"]) for hit in hits]
    assert drawn == [hit["matched_peaks"] for hit in hits]
    assert sum(drawn) > 5
    run.close()


def test_a_hit_that_this_model_cannot_predict_keeps_its_row(run):
    feature, rows = ranked(run)[0]
    [hit] = gather_evidence([(feature, [rows[0] | {"smiles": "C[Hg]C"}])], run.engine, run.settings)["features"][0][
        "hits"
    ]
    assert hit["score"] == rows[0]["score"]
    assert "Hg" in hit["problem"]


@pytest.mark.parametrize(
    "smiles", ["C", "N#Cc1ccc2[nH]ccc2c1[N+](=O)[O-]", "C[N+](C)(C)CC=CS(N)(=O)=O", "c1ccc2CCCCc2c1"]
)
def test_a_depiction_spells_its_molecule(smiles):
    layout, mol = depict(smiles), Chem.RWMol()
    labels = {atom: label for atom, *label in layout["labels"]}
    for index in range(len(layout["points"])):
        element, hydrogens, charge = labels.get(index, ("C", 0, 0))
        mol.AddAtom(Chem.AtomFromSmiles(f"[{element}H{hydrogens}{charge:+}]" if index in labels else "C"))
    points = np.array(layout["points"])
    for begin, end, order, _ in layout["bonds"]:
        mol.AddBond(begin, end, Chem.BondType.values[order])
        assert np.linalg.norm(points[begin] - points[end]) == pytest.approx(BOND_LENGTH, abs=2)
    assert Chem.CanonSmiles(Chem.MolToSmiles(mol)) == Chem.CanonSmiles(smiles)


def test_a_double_bond_between_two_rings_lies_in_the_aromatic_one():
    layout = depict("C1CCCc2c1cc[nH]2")
    points = np.array(layout["points"])
    [(begin, end, _, side)] = [bond for bond in layout["bonds"] if {4, 5} == set(bond[:2]) and bond[2] == 2]
    x, y = points[end] - points[begin]
    assert side * np.dot((-y, x), points[4:].mean(0) - points[begin]) > 0
