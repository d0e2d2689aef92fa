"""The one standardiser, through which every structure enters."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem import rdinchi, rdMolDescriptors

from candidates.charges import neutralise
from candidates.counter_ions import without_counter_ions
from candidates.errors import InputError
from candidates.formulas import formula_mass, hill_formula
from candidates.parallel import batched
from candidates.tautomers import Inchi, adjust, matching_atoms, settle_hydrogens

MAX_SMILES_LENGTH = 2000
MAX_HEAVY_ATOMS = 500
_MAX_ROUNDS = 6
# Isotopes, atom maps and stereo marks. Dropping them from the text spares RDKit all stereo perception.
_LABELS = re.compile(r"(?<=\[)\d+|:\d+(?=\])|@(?:TH|AL|SP|TB|OH)\d+|[@/\\]")
_CARBON = Chem.MolFromSmarts("[#6]")
_LONE_CATION = Chem.MolFromSmarts("[+;!$(*~[-])]")
_BRIDGING_HYDROGEN = Chem.MolFromSmarts("*~[#1]~*")
_RING_HYDROGEN = Chem.MolFromSmarts("[!#6;!H0;R]")
_SALT_BOND = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba;+0;!$([Mg]~[#6,#7])]-[#7,#8,#16;+0]")
_KEKULE_FORM = (
    Chem.SANITIZE_CLEANUP
    | Chem.SANITIZE_CLEANUP_ORGANOMETALLICS
    | Chem.SANITIZE_PROPERTIES
    | Chem.SANITIZE_SYMMRINGS
    | Chem.SANITIZE_KEKULIZE
    | Chem.SANITIZE_FINDRADICALS
)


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

    @property
    def is_inner_salt(self) -> bool:
        """A permanent cation less an acid's proton, such as carnitine. Nitro groups and N-oxides do not count."""
        return not self.charge and "+" in self.smiles and _parse(self.smiles).HasSubstructMatch(_LONE_CATION)


def standardise(smiles: str) -> Structure:
    """The largest organic component: neutral if it can be, without stereo or isotopes, as its usual tautomer.

    A permanent cation with an acid group, such as carnitine, becomes its inner salt. The ion that is
    written [M]+ for the cation is therefore [M+H]+ of the result, whose charge is 0.
    """
    [outcome] = standardise_all([smiles])
    if isinstance(outcome, StructureError):
        raise outcome
    return outcome


def standardise_all(smiles: Iterable[str]) -> list[Structure | StructureError]:
    """Standardise many, returning errors in place of raising them."""
    outcomes: list[Structure | StructureError] = []
    with rdBase.BlockLogs():
        # Each step is a large body of code. Running it on a batch keeps it in the processor's cache: a fifth faster.
        for batch in batched(smiles, 64):
            states: list[Any] = batch
            for step in (_plain_text, _components, _identify, _heaviest):
                states = [_attempt(step, state) for state in states]
            outcomes += states
    return outcomes


def _attempt(step: Callable[[Any], Any], state: Any) -> Any:
    try:
        return state if isinstance(state, StructureError) else step(state)
    except StructureError as error:
        return error
    except (Chem.MolSanitizeException, RuntimeError) as error:  # the latter for a broken invariant of RDKit's
        detail = str(error).partition("\n")[0].rstrip(".")
        return StructureError(f"The SMILES is not a valid molecule ({detail}).")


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


def _parse(text: str) -> Chem.Mol:
    """Read a SMILES into Kekulé form, with hydrogens as counts."""
    mol = Chem.MolFromSmiles(text, sanitize=False)
    if mol is None or not mol.GetNumAtoms():
        raise StructureError("The SMILES cannot be parsed.")
    if not (heavy_atoms := mol.GetNumHeavyAtoms()):
        raise StructureError("The structure has no atom but hydrogen.")
    if heavy_atoms > MAX_HEAVY_ATOMS:
        raise StructureError(f"The structure has more than {MAX_HEAVY_ATOMS} heavy atoms.")
    if mol.GetNumAtoms() > heavy_atoms:
        if mol.HasSubstructMatch(_BRIDGING_HYDROGEN):
            raise StructureError("The structure has a hydrogen atom with several bonds.")
        Chem.SanitizeMol(mol, _KEKULE_FORM)
        mol = Chem.RemoveAllHs(mol, sanitize=False)
    Chem.SanitizeMol(mol, _KEKULE_FORM)
    return mol


def _components(text: str) -> list[Chem.Mol]:
    """The largest organic component, or all that tie for it."""
    mol = _parse(text)
    salt_bonds = mol.GetSubstructMatches(_SALT_BOND) if "[" in text else ()
    if "." not in text and not salt_bonds:
        return [mol]
    mol = Chem.RWMol(mol)
    for metal, ligand in salt_bonds:
        mol.RemoveBond(metal, ligand)
        adjust(mol.GetAtomWithIdx(metal), charge=1)
        adjust(mol.GetAtomWithIdx(ligand), charge=-1)
    components = without_counter_ions(list(Chem.GetMolFrags(mol, asMols=True, sanitizeFrags=False)))
    sizes = [(component.HasSubstructMatch(_CARBON), component.GetNumHeavyAtoms()) for component in components]
    greatest = max(sizes)
    largest = [component for component, size in zip(components, sizes, strict=True) if size == greatest]
    for component in largest:
        Chem.SanitizeMol(component, _KEKULE_FORM)
    return largest


def _identify(components: list[Chem.Mol]) -> list[tuple[Chem.Mol, str]]:
    """Bring each component into its standard form, and give its InChI."""
    return [(mol, _settle(mol)) for mol in components]


def _settle(mol: Chem.Mol) -> str:
    neutralise(mol)
    inchi = Inchi.of(mol)
    for _ in range(_MAX_ROUNDS):
        if not settle_hydrogens(mol, inchi):
            break
        inchi = Inchi.of(mol)
    if not inchi.text:
        raise StructureError("The structure has no InChI.")
    return inchi.text


def _heaviest(components: list[tuple[Chem.Mol, str]]) -> Structure:
    return max((_describe(*component) for component in components), key=lambda found: (found.mass, found.smiles))


def _describe(mol: Chem.Mol, inchi: str) -> Structure:
    for atom in matching_atoms(mol, _RING_HYDROGEN):
        adjust(atom)  # pins the hydrogen, which an aromatic atom would otherwise lose
    Chem.SetAromaticity(mol)
    formula = hill_formula(re.sub(r"[+-]\d*$", "", rdMolDescriptors.CalcMolFormula(mol)))
    return Structure(
        smiles=Chem.MolToSmiles(mol, isomericSmiles=False),
        inchikey=rdinchi.InchiToInchiKey(inchi),
        formula=formula,
        mass=formula_mass(formula),
        charge=Chem.GetFormalCharge(mol),
        heavy_atoms=mol.GetNumHeavyAtoms(),
    )
