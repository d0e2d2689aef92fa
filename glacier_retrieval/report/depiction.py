"""Structures laid out in the plane. The page strokes them, which takes a tenth of the bytes of finished pictures."""

from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

BOND_LENGTH = 30  # in the units of the page's drawings
_RDKIT_BOND_LENGTH = 1.5


def depict(smiles: str) -> dict[str, Any]:
    """Atoms keep the order of the SMILES.

    A label is [atom, element, hydrogens, charge]. A bond is [atom, atom, order, side], where side is 1 or -1 for
    a double bond whose second line belongs inside a ring.
    """
    mol = Chem.MolFromSmiles(smiles)
    Chem.Kekulize(mol)
    rdDepictor.Compute2DCoords(mol, useRingTemplates=True)
    rdDepictor.StraightenDepiction(mol)
    points = mol.GetConformer().GetPositions()[:, :2] * (1, -1) * BOND_LENGTH / _RDKIT_BOND_LENGTH
    rings = sorted(mol.GetRingInfo().AtomRings(), key=lambda ring: abs(len(ring) - 6))
    labels = [
        [atom.GetIdx(), atom.GetSymbol(), atom.GetTotalNumHs(), atom.GetFormalCharge()]
        for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
        if atom.GetAtomicNum() != 6 or atom.GetFormalCharge() or not atom.GetDegree()
    ]
    bonds = []
    for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
        begin, end, order = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondTypeAsDouble())
        bonds.append([begin, end, order, _ring_side(mol, points, rings, begin, end) if order == 2 else 0])
    return {"points": np.rint(points - points.min(0)).astype(int).tolist(), "labels": labels, "bonds": bonds}


def _ring_side(mol: Chem.Mol, points: np.ndarray, rings: list[tuple[int, ...]], begin: int, end: int) -> int:
    shared = [ring for ring in rings if begin in ring and end in ring]
    if not shared:
        return 0
    ring = shared[0]
    if len(shared) > 1:  # of fused rings, the aromatic one
        ring = max(shared, key=lambda ring: all(mol.GetAtomWithIdx(atom).GetIsAromatic() for atom in ring))
    (x, y), (centre_x, centre_y) = points[end] - points[begin], points[list(ring)].sum(0) / len(ring) - points[begin]
    return 1 if x * centre_y > y * centre_x else -1


def depict_all(smiles: list[str]) -> list[dict[str, Any]]:
    return [depict(text) for text in smiles]
