"""Structures laid out in the plane. The page strokes them, as coordinates are far smaller than finished pictures."""

from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

BOND_LENGTH = 30  # in the units of the page's drawings
_RDKIT_BOND_LENGTH = 1.5
_LABELLED, _AROMATIC = Chem.MolFromSmarts("[!#6,!+0,D0]"), Chem.MolFromSmarts("a")


def depict(smiles: str) -> dict[str, Any]:
    """Atoms keep the order of the SMILES.

    A label is [atom, element, hydrogens, charge]. A bond is [atom, atom, order, side], where side is 1 or -1 for
    a double bond whose second line belongs inside a ring.
    """
    mol = Chem.MolFromSmiles(smiles)
    Chem.Kekulize(mol)
    rdDepictor.Compute2DCoords(mol, useRingTemplates=True)
    rdDepictor.StraightenDepiction(mol)
    positions = mol.GetConformer().GetPositions()[:, :2] * (1, -1) * BOND_LENGTH / _RDKIT_BOND_LENGTH
    points = np.rint(positions - positions.min(0)).astype(int).tolist()
    labels = [
        [atom.GetIdx(), atom.GetSymbol(), atom.GetTotalNumHs(), atom.GetFormalCharge()]
        for atom in map(mol.GetAtomWithIdx, _matches(mol, _LABELLED))
    ]
    # Where rings share a double bond, it belongs in an aromatic and six-membered one.
    aromatic = set(_matches(mol, _AROMATIC))
    rings = sorted(mol.GetRingInfo().AtomRings(), key=lambda ring: (not aromatic.issuperset(ring), abs(len(ring) - 6)))
    bonds = []
    for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
        begin, end, order = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondTypeAsDouble())
        bonds.append([begin, end, order, _ring_side(points, rings, begin, end) if order == 2 else 0])
    return {"points": points, "labels": labels, "bonds": bonds}


def _matches(mol: Chem.Mol, atom_pattern: Chem.Mol) -> list[int]:
    return [atom for (atom,) in mol.GetSubstructMatches(atom_pattern)]


def _ring_side(points: list[list[int]], rings: list[tuple[int, ...]], begin: int, end: int) -> int:
    ring = next((ring for ring in rings if begin in ring and end in ring), None)
    if not ring:
        return 0
    (x0, y0), (x1, y1) = points[begin], points[end]
    turn = sum((x1 - x0) * (points[atom][1] - y0) - (y1 - y0) * (points[atom][0] - x0) for atom in ring)
    return 1 if turn > 0 else -1


def depict_all(smiles: list[str]) -> list[dict[str, Any]]:
    return [depict(text) for text in smiles]
