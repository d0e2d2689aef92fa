import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem, rdBase
from rdkit.Chem.rdMolDescriptors import CalcExactMolWt

from candidates.errors import InputError
from candidates.formulas import formula_mass, hill_formula
from candidates.standardise import Structure, StructureError, standardise, standardise_all

GROUPS = [
    *("C", "OC", "Cl", "O", "N", "C(=O)O", "C(=O)[O-]", "[NH3+]", "C(O)=NC", "C(S)=N", "NC(=N)N", "N=C(O)NC"),
    *("S(=O)(=O)NC(N)=O", "N(=O)=O", "[S+](C)[O-]", "OP(=O)(O)O", "c7ncc[nH]7", "c7cc(C)[nH]n7", "c7nn[nH]n7"),
    *("c7ccc(O)nc7", "n7cnc8c(O)nc(N)nc87", "c7nc8ccc(F)cc8[nH]7", "Nc7ccccn7", "[C@H](C)F", "/C=C/C", "[13CH3]"),
]
CORES = ["c1c({})cc({})cc1C{}", "C({})CC({})CC{}", "C1C({})OC({})C1C{}"]
molecules = st.builds(
    lambda core, groups, salt: core.format(*groups) + salt,
    st.sampled_from(CORES),
    st.lists(st.sampled_from(GROUPS), min_size=3, max_size=3),
    st.sampled_from(["", ".[Na+]", ".Cl", ".O"]),
)
ions = molecules.map(lambda smiles: "C[N+](C)(C)" + smiles)


@pytest.mark.parametrize(
    ("given_as", "expected"),
    [
        ("CC(O)=NC", "CNC(C)=O"),
        ("[H]/N=C(/C)O", "CC(N)=O"),
        ("Oc1ccncc1", "O=c1cc[nH]cc1"),
        ("Sc1ccccn1", "S=c1cccc[nH]1"),
        ("N=c1cccc[nH]1", "Nc1ccccn1"),
        ("Oc1nccc(O)n1", "O=c1cc[nH]c(=O)[nH]1"),
        ("Nc1ccnc(O)n1", "Nc1cc[nH]c(=O)n1"),
        ("c1ccc2n[nH]cc2c1", "c1ccc2[nH]ncc2c1"),
        ("CC(O)=NCC[N+](C)(C)C", "CC(=O)NCC[N+](C)(C)C"),
        ("CC(O)=CC(C)=O", "CC(O)=CC(C)=O"),
        ("CN(=O)=O", "C[N+](=O)[O-]"),
        ("C[S+](C)[O-]", "CS(C)=O"),
        ("C[N-][N+]#N", "CN=[N+]=[N-]"),
        ("CC([O-])=C[N+]#N", "CC(=O)C=[N+]=[N-]"),
        ("C[N+](C)(C)O", "C[N+](C)(C)[O-]"),
        ("C[n+]1cc([O-])on1", "C[n+]1cc([O-])on1"),
        ("C[n+]1cc[nH]c1", "Cn1ccnc1"),
        ("CC([O-])=[N+](C)C", "CC(=O)N(C)C"),
        ("[NH3+]CC([O-])=O", "NCC(=O)O"),
        ("C[N+](C)(C)CC(=O)O.[Cl-]", "C[N+](C)(C)CC(=O)[O-]"),
        ("OC(=O)CC[N+](C)(C)CCS(=O)(=O)O", "OC(=O)CC[N+](C)(C)CCS(=O)(=O)[O-]"),
        ("CC(=O)O[Na]", "CC(=O)O"),
        ("CN.OS(=O)(=O)O", "CN"),
        ("[2H]C([2H])([2H])[C@H](N)[14C](=O)[OH:3]", "CC(N)C(=O)O"),
        ("C/N=c1/ccccn1C", "CN=c1ccccn1C"),
        (" CCO\n", "CCO"),
    ],
)
def test_standard_form(given_as, expected):
    assert standardise(given_as).smiles == Chem.CanonSmiles(expected)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Cc1cnc[nH]1", "Cc1c[nH]cn1"),
        ("CNC(N)=N", "CN=C(N)N"),
        ("Nc1ncnc2[nH]cnc12", "N=c1[nH]cnc2nc[nH]c12"),
        ("CC[n+]1ccn(C)c1", "C[n+]1ccn(CC)c1"),
        ("CCO.COC", "COC.CCO"),
    ],
)
def test_one_result_for_equivalent_inputs(one, other):
    assert standardise(one) == standardise(other)


def test_inner_salts():
    texts = (
        "C[N+](C)(C)CC(=O)O",
        "C[n+]1ccccc1C(=O)O",
        "C[N+](C)(C)CCO",
        "CN(=O)=O",
        "CN=[N+]=[N-]",
        "[NH3+]CC([O-])=O",
    )
    assert [standardise(text).is_inner_salt for text in texts] == [True, True, False, False, False, False]


def test_caffeine_and_choline():
    caffeine, choline = standardise("CN1C=NC2=C1C(=O)N(C)C(=O)N2C"), standardise("C[N+](C)(C)CCO.[Cl-]")
    assert (caffeine.skeleton, caffeine.formula, caffeine.heavy_atoms) == ("RYYVLZVUVIJVGH", "C8H10N4O2", 14)
    assert caffeine.mass == pytest.approx(194.080376, abs=1e-6)
    assert (choline.formula, choline.charge) == ("C5H14NO", 1)
    assert choline.mass == pytest.approx(104.107539, abs=1e-6)


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("", "empty"),
        ("CC CC", "space"),
        ("CC\u00a0O", "space"),
        ("CCé", "character"),
        ("*CC", "R-group"),
        ("CC[R1]", "R-group"),
        ("C1CC", "parsed"),
        ("c1cccc1", "kekulize"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("[H+]", "hydrogen"),
        ("C[H-]CC", "several bonds"),
        ("C" * 501, "500 heavy atoms"),
        ("C" * 2001, "2000 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_rejections_give_a_reason_and_no_log(smiles, reason, capfd):
    with pytest.raises(StructureError, match=reason):
        standardise(smiles)
    assert capfd.readouterr().err == ""


def test_a_long_peptide_of_imidic_acids():
    assert standardise("N" + "CC(O)=N" * 100 + "C") == standardise("N" + "CC(=O)N" * 100 + "C")


@given(molecules | ions, st.integers(1, 10_000))
def test_independent_of_spelling_and_idempotent(smiles, seed):
    structure = standardise(smiles)
    [respelt] = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 1, randomSeed=seed)
    assert standardise(respelt) == standardise(structure.smiles) == structure


@given(molecules)
def test_keeps_the_skeleton_and_survives_an_inchi_round_trip(smiles):
    structure = standardise(smiles)
    with rdBase.BlockLogs():
        assert structure.skeleton == Chem.MolToInchiKey(Chem.MolFromSmiles(smiles.split(".")[0]))[:14]
        mol = Chem.MolFromSmiles(structure.smiles)
        assert standardise(Chem.MolToSmiles(Chem.MolFromInchi(Chem.MolToInchi(mol)))) == structure
    assert structure.mass == pytest.approx(CalcExactMolWt(mol), abs=1e-7)


@given(st.lists(st.text("CNOSPHcnos[]()=#+-.12@/%:<>", max_size=12) | st.text(max_size=5), max_size=30))
def test_any_text_gives_a_structure_or_a_reason(texts):
    outcomes = standardise_all([*texts, "CCO"])
    assert all(isinstance(outcome, Structure | StructureError) for outcome in outcomes)
    assert outcomes[len(texts)].smiles == "CCO"


def test_real_structures_keep_their_skeleton(shared):
    sample = next(pq.ParquetFile(shared / "data/structures.parquet").iter_batches(300))["smiles"].to_pylist()
    for smiles, structure in zip(sample, standardise_all(sample), strict=True):
        assert standardise(structure.smiles) == structure
        assert structure.skeleton == Chem.MolToInchiKey(Chem.MolFromSmiles(smiles))[:14]


def test_formulas():
    assert [hill_formula(text) for text in ("CH3COOH", "ClCH3", "HCl", "C5H14NO+")] == [
        *("C2H4O2", "CH3Cl", "ClH", "C5H14NO")
    ]
    assert formula_mass("H2O") == pytest.approx(18.010565, abs=1e-6)


@pytest.mark.parametrize("text", ["", "c6h6", "C6H6/../x", "Xx2", "C0"])
def test_bad_formulas(text):
    with pytest.raises(InputError, match="not a formula"):
        hill_formula(text)


@pytest.mark.parametrize(
    ("salt", "kept"),
    [
        ("CC(N)Cc1ccccc1.OC(=O)[C@H](O)[C@@H](O)C(=O)O", "CC(N)Cc1ccccc1"),
        ("CN(C)C(=N)NC(N)=[NH2+].[O-]C(=O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O", "CN(C)C(=N)NC(N)=N"),
        ("Cc1ccc(cc1)S([O-])(=O)=O.C[N+](C)(C)CCO", "C[N+](C)(C)CCO"),
        ("NCCc1cnc[nH]1.Oc1c([N+](=O)[O-])cc([N+](=O)[O-])cc1[N+](=O)[O-]", "NCCc1cnc[nH]1"),
        ("OC(=O)CC(O)(CC(=O)[O-])C(=O)O.[NH4+].CCO", "OC(=O)CC(O)(CC(=O)O)C(=O)O"),
    ],
)
def test_a_base_is_kept_before_a_larger_counter_ion(salt, kept):
    assert standardise(salt) == standardise(kept)
