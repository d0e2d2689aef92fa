"""The one standardiser, through which every structure enters."""

import re
from dataclasses import dataclass

from rdkit import Chem, rdBase
from rdkit.Chem import rdinchi, rdMolDescriptors

from candidates.charges import neutralise
from candidates.errors import InputError
from candidates.formulas import formula_mass, hill_formula
from candidates.tautomers import Inchi, adjust, settle_hydrogens

MAX_SMILES_LENGTH = 2000
MAX_HEAVY_ATOMS = 500
_MAX_ROUNDS = 6
# Isotopes, atom maps and stereo marks. Dropping them from the text spares RDKit all stereo perception.
_LABELS = re.compile(r"(?<=\[)\d+|:\d+(?=\])|@(?:TH|AL|SP|TB|OH)\d+|[@/\\]")
_CARBON = Chem.MolFromSmarts("[#6]")
_SALT_BOND = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba;+0;!$([Mg]~[#6,#7])]-[#7,#8,#16;+0]")
_ALL_BUT_AROMATICITY = Chem.SANITIZE_ALL ^ Chem.SANITIZE_SETAROMATICITY


class StructureError(InputError):
    """The text is not one definite molecule."""


@dataclass(frozen=True, slots=True)
class Structure:
    smiles: str  # canonical
    inchikey: str
    formula: str  # Hill order, without a charge sign
    mass: float  # monoisotopic mass of the atoms; an ion's electrons are not accounted for
    charge: int
    heavy_atoms: int

    @property
    def skeleton(self) -> str:
        return self.inchikey[:14]


def standardise(smiles: str) -> Structure:
    """The largest organic component: neutral if it can be, without stereo or isotopes, as its usual tautomer.

    A permanent cation with an acid group, such as carnitine, becomes its inner salt. The ion that is
    written [M]+ for the cation is therefore [M+H]+ of the result, whose charge is 0.
    """
    text = _plain_text(smiles)
    with rdBase.BlockLogs():
        try:
            structures = [_describe(component) for component in _largest_components(_parse(text))]
        except Chem.MolSanitizeException as error:
            raise StructureError(f"The SMILES is not a valid molecule ({str(error).rstrip('.')}).") from None
    return max(structures, key=lambda structure: (structure.mass, structure.smiles))


def _plain_text(smiles: str) -> str:
    text = smiles.strip()
    if not text:
        raise StructureError("The SMILES is empty.")
    if len(text) > MAX_SMILES_LENGTH:
        raise StructureError(f"The SMILES is longer than {MAX_SMILES_LENGTH} characters.")
    # RDKit would stop reading at such a character and return the first part.
    if not re.fullmatch(r"[!-~]+", text):
        raise StructureError("The SMILES contains a space or a character that SMILES does not use.")
    if re.search(r"\*|\[(R\d*|#0)\]", text):
        raise StructureError("The structure has an R-group or a wildcard atom.")
    return _LABELS.sub("", text)


def _parse(text: str) -> Chem.RWMol:
    """Read a SMILES into Kekulé form, with hydrogens as counts and salts taken apart."""
    mol = Chem.MolFromSmiles(text, sanitize=False)
    if mol is None or not mol.GetNumAtoms():
        raise StructureError("The SMILES cannot be parsed.")
    if mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
        raise StructureError(f"The structure has more than {MAX_HEAVY_ATOMS} heavy atoms.")
    if mol.GetNumAtoms() > mol.GetNumHeavyAtoms():
        Chem.SanitizeMol(mol, _ALL_BUT_AROMATICITY)
        mol = Chem.RemoveAllHs(mol, sanitize=False)
    mol = Chem.RWMol(mol)
    Chem.SanitizeMol(mol, _ALL_BUT_AROMATICITY)
    for metal, ligand in mol.GetSubstructMatches(_SALT_BOND):
        mol.RemoveBond(metal, ligand)
        adjust(mol.GetAtomWithIdx(metal), charge=1)
        adjust(mol.GetAtomWithIdx(ligand), charge=-1)
    return mol


def _largest_components(mol: Chem.RWMol) -> list[Chem.RWMol]:
    if not mol.GetNumHeavyAtoms():
        raise StructureError("The structure has no atom but hydrogen.")
    if len(Chem.GetMolFrags(mol)) == 1:
        return [mol]
    components = [Chem.RWMol(component) for component in Chem.GetMolFrags(mol, asMols=True, sanitizeFrags=False)]
    sizes = [(component.HasSubstructMatch(_CARBON), component.GetNumHeavyAtoms()) for component in components]
    largest = [component for component, size in zip(components, sizes, strict=True) if size == max(sizes)]
    for component in largest:
        Chem.SanitizeMol(component, _ALL_BUT_AROMATICITY)
    return largest


def _describe(mol: Chem.RWMol) -> Structure:
    neutralise(mol)
    inchi = Inchi.of(mol)
    for _ in range(_MAX_ROUNDS):
        if not settle_hydrogens(mol, inchi):
            break
        inchi = Inchi.of(mol)
    if not inchi.text:
        raise StructureError("The structure has no InChI.")
    Chem.SanitizeMol(mol)
    formula = hill_formula(re.sub(r"[+-]\d*$", "", rdMolDescriptors.CalcMolFormula(mol)))
    return Structure(
        smiles=Chem.MolToSmiles(mol, isomericSmiles=False),
        inchikey=rdinchi.InchiToInchiKey(inchi.text),
        formula=formula,
        mass=formula_mass(formula),
        charge=Chem.GetFormalCharge(mol),
        heavy_atoms=mol.GetNumHeavyAtoms(),
    )
