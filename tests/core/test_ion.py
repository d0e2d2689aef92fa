import pytest
from hypothesis import given
from rdkit import Chem
from rdkit.Chem.Descriptors import ExactMolWt

from candidates.errors import InputError
from tests.molecules import CAFFEINE, CHOLINE, ion_of, smiles


@pytest.mark.parametrize(
    ("text", "adduct", "mz"),
    [(CAFFEINE, "[M+H]+", 195.08765), (CAFFEINE, "[M+Na]+", 217.06960), (CAFFEINE, "[M-H]-", 193.07310)],
)
def test_mz_counts_the_electron(text, adduct, mz):
    assert ion_of(text, adduct).mz == pytest.approx(mz, abs=1e-5)


@given(smiles())
def test_mz_agrees_with_rdkit(text):
    assert ion_of(text).mz == pytest.approx(ExactMolWt(Chem.MolFromSmiles(f"{text}.[H+]")), abs=2e-5)


def test_a_permanent_cation_takes_no_proton():
    ion = ion_of(CHOLINE)
    assert (ion.adduct.name, round(ion.mz, 4)) == ("[M]+", 104.107)


@pytest.mark.parametrize(
    ("text", "adduct", "reason"),
    [
        (CHOLINE, "[M-H]-", "permanent cation"),
        ("C[N+](C)(C)CC[N+](C)(C)C", "[M+H]+", r"charge of \+2"),
        ("CCCC", "[M+H-H2O]+", "lacks the atoms"),
        (CAFFEINE, "[M+2H]2+", "multiply charged"),
        (CAFFEINE, "[M+ACN+H]+", "not supported"),
        ("C" * 129, "[M+H]+", "129 heavy atoms"),
        ("C" * 120, "[M+H]+", "limit is 1500"),
        ("C[Sn](C)(C)C", "[M+H]+", "element Sn"),
    ],
)
def test_refuses_with_the_reason(text, adduct, reason):
    with pytest.raises(InputError, match=reason):
        ion_of(text, adduct)
