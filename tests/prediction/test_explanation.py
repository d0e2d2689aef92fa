import numpy as np
import pytest
from rdkit import Chem

from candidates.standardise import standardise
from candidates.tables import StructureRow
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import ELECTRON_MASS, ELEMENTS, HYDROGEN, MASSES, parse_formula
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.prediction.explanation import explain
from glacier_retrieval.prediction.predictor import Predictor


def request(smiles, adduct):
    return standardise(smiles), parse_adduct(adduct)


LOW, HIGH = Condition((10.0,)), Condition((60.0,))
CAFFEINE = request("CN1C=NC2=C1C(=O)N(C)C(=O)N2C", "[M+H]+")
IONS = [
    CAFFEINE,
    request("OC(=O)CNC(=O)c1ccccc1", "[M-H]-"),
    request("NS(=O)(=O)c1cc(C(=O)O)c(NCc2ccco2)cc1Cl", "[M+Na]+"),
    request("OCC1OC(O)C(O)C(O)C1O", "[M+HCOO]-"),
    request("C[N+](C)(C)CCO", "[M]+"),
    request("C", "[M+H]+"),
]


@pytest.fixture(scope="module")
def engine():
    return Engine.load(device="cpu")


@pytest.fixture(scope="module")
def explanations(engine):
    return explain(engine, {ion: [LOW, HIGH] for ion in IONS})


@pytest.mark.parametrize("ion", IONS, ids=lambda ion: ion[0].formula)
def test_formulas_weigh_what_the_peaks_do_and_fit_in_the_precursor(explanations, ion):
    peaks = explanations[ion].spectra[HIGH]
    assert np.all(np.diff(peaks.mz) > 0)
    assert peaks.formulas @ MASSES - ion[1].charge * ELECTRON_MASS == pytest.approx(peaks.mz, abs=2e-5)
    assert np.all((peaks.formulas >= 0) & (peaks.formulas <= explanations[ion].ion.formula))


@pytest.mark.parametrize("ion", IONS, ids=lambda ion: ion[0].formula)
def test_the_atoms_of_the_smiles_less_the_loss_are_the_formula(explanations, ion):
    explanation = explanations[ion]
    atoms = Chem.MolFromSmiles(ion[0].smiles).GetAtoms()
    elements = np.eye(len(ELEMENTS), dtype=int)[[ELEMENTS.index(atom.GetSymbol()) for atom in atoms]]
    peaks = explanation.spectra[HIGH]
    carriers = [np.delete(carrier, HYDROGEN).tolist() for carrier in (ion[1].change, [0] * len(ELEMENTS))]
    for formula, fragment, loss in zip(peaks.formulas, peaks.atoms, peaks.losses, strict=True):
        rest = formula - elements[fragment].sum(0) + (parse_formula(loss) if loss else 0)
        assert np.delete(rest, HYDROGEN).tolist() in carriers


@pytest.mark.parametrize("condition", [LOW, HIGH])
def test_peaks_are_those_of_the_predictor(engine, explanations, condition):
    [spectrum] = Predictor(engine).stream([StructureRow(1, CAFFEINE[0].smiles)], energies=condition.energies)
    peaks = explanations[CAFFEINE].spectra[condition]
    kept = np.isin(peaks.mz, spectrum.mz)
    assert (peaks.roots[kept] / peaks.roots.max()) ** 2 == pytest.approx(spectrum.intensity, rel=1e-3)


def test_an_ion_without_a_prediction_gives_its_reason_and_spares_the_others(engine):
    foreign, impossible = request("C[Hg]C", "[M+H]+"), request("CCCC", "[M+H-H2O]+")
    found = explain(engine, {foreign: [LOW], CAFFEINE: [HIGH], impossible: [LOW]})
    assert "Hg" in found[foreign]
    assert "lacks the atoms" in found[impossible]
    assert list(found[CAFFEINE].spectra) == [HIGH]
    assert explain(engine, {}) == {}


def test_only_an_orbitrap_adds_water_or_nitrogen(engine):
    ion = request("O=C(c1ccccc1)c1ccccc1", "[M+H]+")
    conditions = [Condition((60.0,), instrument) for instrument in ("orbitrap", "qtof", "unknown")]
    explanation = explain(engine, {ion: conditions})[ion]
    orbitrap, *others = (explanation.spectra[condition] for condition in conditions)
    assert all(set(peaks.gains) == {""} for peaks in others)
    assert set(orbitrap.gains) == {"", "H2O", "N2"}
    assert orbitrap.gains[abs(orbitrap.mz - 105.0447) < 1e-4].tolist() == ["N2"]  # on the phenyl cation
    assert orbitrap.formulas @ MASSES - ELECTRON_MASS == pytest.approx(orbitrap.mz, abs=2e-5)
    before = orbitrap.formulas - [parse_formula(gain or "H0") for gain in orbitrap.gains]
    assert np.all((before >= 0) & (before <= explanation.ion.formula))
    assert orbitrap.mz.max() < explanation.ion.mz + 1e-4
