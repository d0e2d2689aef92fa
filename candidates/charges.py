"""Take off every charge that adding or removing protons can. All molecules here are in Kekulé form."""

from itertools import pairwise

from rdkit import Chem

from candidates.tautomers import Inchi, adjust, matching_atoms, shift_bonds

_pattern = Chem.MolFromSmarts
_CHARGED = _pattern("[!+0]")
# Chains along which a negative charge moves from the first atom to the last, and the bond orders that result.
_SPELLINGS = (
    (_pattern("[#8,#16,#7;-]-[#16,#15,#34,#33;+,+2]"), (2,)),  # sulfoxide, phosphine oxide
    (_pattern("[#6,#7;-]-[#7+]#[#7]"), (2, 2)),  # diazo group, azide
    (_pattern("[#8-]-[#6]=[#6]-[#7+]#[#7]"), (2, 1, 2, 2)),  # diazo ketone
)
_PROTONATED = _pattern("[#7,#8,#15,#16;+;!H0;!$(*=*~[-]);!$(*(=*)~[-])]")
_ANION = _pattern("[#6,#7,#8,#9,#16,#17,#34,#35,#53;-;!$(*~[+,+2,+3])]")
_OXIDE = _pattern("[#8-]")
_ONIUM = _pattern("[#7,#8,#16;+;!$(*~[-])]=*")
_AMIDINIUM = _pattern("[#7,#8,#16;+0;!H0]~[#6]~[$([#7+;X3]),$([#8+]);!$(*~[#8])]")
# Strongest first. An N-hydroxy cation is a protonated N-oxide.
_ACIDS = tuple(map(_pattern, ("[OH]-[#7+]", "[OH]-[#16+0]=O", "[OH]-[#15+0]=O", "[OH]-[#6]=O")))


def neutralise(mol: Chem.Mol) -> None:
    """A permanent cation keeps its charge, unless it has an acid group: then it becomes the inner salt."""
    if not mol.HasSubstructMatch(_CHARGED):
        return
    _respell(mol)
    for atom in matching_atoms(mol, _PROTONATED):
        adjust(atom, hydrogens=-1, charge=-1)
    _cancel_conjugated_charges(mol)
    anions = matching_atoms(mol, _ANION)
    for atom in anions:
        adjust(atom, hydrogens=1, charge=1)
    if charge := Chem.GetFormalCharge(mol):
        _balance(mol, charge, anions)


def _respell(mol: Chem.Mol) -> None:
    for pattern, bonds in _SPELLINGS:
        while match := mol.GetSubstructMatch(pattern):
            for pair, order in zip(pairwise(match), bonds, strict=True):
                mol.GetBondBetweenAtoms(*pair).SetBondType(Chem.BondType.values[order])
            adjust(mol.GetAtomWithIdx(match[0]), charge=1)
            adjust(mol.GetAtomWithIdx(match[-1]), charge=-1)


def _cancel_conjugated_charges(mol: Chem.Mol) -> None:
    """Mend ions that are only a resonance form of a neutral molecule, or of a protonated amidine or amide."""
    for anion in matching_atoms(mol, _ANION):
        if onium := shift_bonds(anion, [atom.GetIdx() for atom in matching_atoms(mol, _ONIUM)]):
            adjust(anion, charge=1)
            adjust(onium, charge=-1)
    for index, _, partner in mol.GetSubstructMatches(_AMIDINIUM):
        amine = mol.GetAtomWithIdx(index)
        still_an_ion = amine.GetTotalNumHs() and mol.GetAtomWithIdx(partner).GetFormalCharge()
        if still_an_ion and (onium := shift_bonds(amine, [partner])):
            adjust(amine, hydrogens=-1)
            adjust(onium, charge=-1)


def _balance(mol: Chem.Mol, charge: int, former_anions: list[Chem.Atom]) -> None:
    """Offset what charge is left: at the strongest acids, then where the input had it, as in a mesoionic ring."""
    sites = [*(matching_atoms(mol, acid) for acid in _ACIDS), former_anions]
    if charge < 0:
        sites = [matching_atoms(mol, _OXIDE)]
    if not any(sites):
        return
    rank = {index: n for n, index in enumerate(Inchi.of(mol).order)} or dict(enumerate(Chem.CanonicalRankAtoms(mol)))
    ordered = (index for atoms in sites for index in sorted(map(Chem.Atom.GetIdx, atoms), key=rank.__getitem__))
    step = 1 if charge < 0 else -1
    for index in list(dict.fromkeys(ordered))[: abs(charge)]:
        adjust(mol.GetAtomWithIdx(index), hydrogens=step, charge=step)
