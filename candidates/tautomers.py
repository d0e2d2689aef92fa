"""One place for every mobile hydrogen.

Standard InChI says which hydrogens are mobile and between which atoms, and it numbers the atoms alike in all
tautomers. Moving each hydrogen to the best atom of its group thus gives one form a skeleton, with no enumeration.
All molecules here are in Kekulé form.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rdkit import Chem
from rdkit.Chem import rdinchi

_LONGEST_PATH = 14  # bonds; bounds the search in large fused ring systems
_SINGLE, _DOUBLE = Chem.BondType.SINGLE, Chem.BondType.DOUBLE
_MOBILE_GROUP = re.compile(r"\(H\d*-?\d*,([\d,]+)\)")
_NUMBERING = re.compile(r"/N:([\d,]+)")
_AMIDE_LIKE = Chem.MolFromSmarts("[#7]~[#6;X3]~[#7,#8&D1,#16&D1]")
_DELOCALISED_CATION = Chem.MolFromSmarts("[#7+;D3;!$(*~[-])]=*")
_TERTIARY_AMINE = Chem.MolFromSmarts("[#7+0;D3;X3;!$(*-*=[O,S])]")


@dataclass(frozen=True)
class Inchi:
    text: str
    auxiliary: str

    @classmethod
    def of(cls, mol: Chem.Mol) -> "Inchi":
        text, _, _, _, auxiliary = rdinchi.MolToInchi(mol, "-SNon")
        return cls(text, auxiliary)

    @cached_property
    def order(self) -> list[int]:
        """The atom indices in InChI's canonical order."""
        # InChI splits a metal complex into its ligands, and each counts from one; these are left as drawn.
        numbering = None if "." in self.text else _NUMBERING.search(self.auxiliary)
        return [int(number) - 1 for number in numbering[1].split(",")] if numbering else []

    @property
    def mobile_groups(self) -> list[list[int]]:
        """For each set of mobile hydrogens, the atoms that can hold them, in canonical order."""
        groups = _MOBILE_GROUP.findall(self.text)
        return [[self.order[int(number) - 1] for number in group.split(",")] for group in groups if self.order]


def settle_hydrogens(mol: Chem.Mol, inchi: Inchi) -> bool:
    """Move mobile hydrogens, and a delocalised charge, to their usual atoms. Says whether anything moved."""
    moved = False
    for group in [*inchi.mobile_groups, *_hidden_groups(mol, inchi)]:
        atoms = [atom for atom in map(mol.GetAtomWithIdx, group) if not atom.GetFormalCharge()]
        if not _is_plain(atoms):
            atoms.sort(key=_reluctance)
            while _improve(atoms):
                moved = True
    return _settle_charge(mol, inchi) or moved


def _hidden_groups(mol: Chem.Mol, inchi: Inchi) -> list[list[int]]:
    """InChI takes a proton off a cation, and with it may go the only hydrogen of a group."""
    if "/p+" not in inchi.text or not inchi.order:
        return []
    pairs = sorted(sorted(map(inchi.order.index, (a, b))) for a, _, b in mol.GetSubstructMatches(_AMIDE_LIKE))
    return [[inchi.order[number] for number in pair] for pair in pairs]


def _is_plain(atoms: Sequence[Chem.Atom]) -> bool:
    """An amide, urea, imide or oxo acid as it is usually drawn: the common case, with nothing to do."""
    oxygens = [atom for atom in atoms if atom.GetAtomicNum() == 8]
    if len(oxygens) == len(atoms):
        return len({atom.GetNeighbors()[0].GetIdx() for atom in oxygens}) == 1
    return all(atom.GetTotalDegree() == (3 if atom.GetAtomicNum() == 7 else 1) for atom in atoms)


def _reluctance(atom: Chem.Atom) -> tuple[int, ...]:
    """Lower holds a hydrogen first. Looks only at what all tautomers share, so never at bond orders."""
    index, rings = atom.GetIdx(), atom.GetOwningMol().GetRingInfo()
    neighbours = atom.GetNeighbors()
    beyond = [far for near in neighbours for far in near.GetNeighbors() if far.GetIdx() != index]
    return (
        {7: 0, 8: 2}.get(atom.GetAtomicNum(), 1),  # amide, thioamide, thioic S-acid
        len(neighbours),  # amino before imino
        atom.IsInRing(),  # 2-anilinopyridine
        not any(far.GetAtomicNum() in (8, 16) and far.GetDegree() == 1 for far in beyond),  # lactam
        not atom.IsInRingSize(5),  # 7-azaindole
        not any(rings.NumAtomRings(near.GetIdx()) > 1 for near in neighbours),  # 1H-indazole
        sum(near.GetAtomicNum() != 6 for near in neighbours),  # 1H-tetrazole
        sum(far.GetAtomicNum() == 7 for far in beyond),  # cytosine, 4-hydroxy-2-quinolone
    )


def _improve(atoms: Sequence[Chem.Atom]) -> bool:
    """Move one hydrogen to an atom earlier in the list. A state with no such move is the best of all states."""
    indices = [atom.GetIdx() for atom in atoms]
    for position in range(len(atoms) - 1, 0, -1):
        donor = atoms[position]
        if donor.GetTotalNumHs() and (acceptor := shift_bonds(donor, indices[:position])):
            adjust(donor, hydrogens=-1)
            adjust(acceptor, hydrogens=1)
            return True
    return False


def _settle_charge(mol: Chem.Mol, inchi: Inchi) -> bool:
    """Choose one of the resonance forms of an imidazolium or a cyanine."""
    if "/q" not in inchi.text or not inchi.order:
        return False

    def preference(atom: Chem.Atom) -> tuple[bool, bool, int]:
        return not atom.IsInRing(), not atom.IsInRingSize(6), inchi.order.index(atom.GetIdx())

    for amine in sorted(matching_atoms(mol, _TERTIARY_AMINE), key=preference):
        worse = [a.GetIdx() for a in matching_atoms(mol, _DELOCALISED_CATION) if preference(a) > preference(amine)]
        if cation := shift_bonds(amine, worse):
            adjust(amine, charge=1)
            adjust(cation, charge=-1)
            return True
    return False


def matching_atoms(mol: Chem.Mol, pattern: Chem.Mol) -> list[Chem.Atom]:
    """The atoms that match the first atom of a pattern."""
    return [mol.GetAtomWithIdx(index) for index in sorted({match[0] for match in mol.GetSubstructMatches(pattern)})]


def adjust(atom: Chem.Atom, hydrogens: int = 0, charge: int = 0) -> None:
    atom.SetNumExplicitHs(atom.GetTotalNumHs() + hydrogens)
    atom.SetNoImplicit(True)
    atom.SetFormalCharge(atom.GetFormalCharge() + charge)
    atom.UpdatePropertyCache(strict=False)


def shift_bonds(donor: Chem.Atom, acceptors: Collection[int]) -> Chem.Atom | None:
    """Turn D-a=b-c=A into D=a-b=c-A for some acceptor A, and return it. The caller mends both ends."""
    mol = donor.GetOwningMol()
    path = _alternating_path(mol, [donor.GetIdx()], acceptors) if acceptors else None
    if path is None:
        return None
    for step, (begin, end) in enumerate(pairwise(path)):
        mol.GetBondBetweenAtoms(begin, end).SetBondType(_SINGLE if step % 2 else _DOUBLE)
    return mol.GetAtomWithIdx(path[-1])


def _alternating_path(mol: Chem.Mol, path: list[int], ends: Collection[int]) -> list[int] | None:
    wanted = _SINGLE if len(path) % 2 else _DOUBLE
    if wanted == _SINGLE and path[-1] in ends:
        return path
    if len(path) > _LONGEST_PATH:
        return None
    for bond in mol.GetAtomWithIdx(path[-1]).GetBonds():
        step = bond.GetOtherAtomIdx(path[-1])
        if bond.GetBondType() == wanted and step not in path and (found := _alternating_path(mol, [*path, step], ends)):
            return found
    return None
