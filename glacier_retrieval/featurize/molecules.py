"""Standardised structures -> graphs."""

import math

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdPartialCharges import ComputeGasteigerCharges

from candidates.errors import InputError
from candidates.standardise import Structure, standardise_all
from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.core.graph import (
    BOND_COLUMNS,
    MAX_HEAVY_ATOMS,
    PARTIAL_CHARGE_UNIT,
    RING_COUNT,
    RING_SIZES,
    Graph,
)

_ELEMENTS = {symbol: index for index, symbol in enumerate(ELEMENTS)}
_HYBRIDISATIONS = {Chem.HybridizationType.names[n]: i for i, n in enumerate(("SP", "SP2", "SP3", "SP3D", "SP3D2"))}
_BOND_TYPES = {Chem.BondType.names[n]: i for i, n in enumerate(("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC"))}


def standardise_texts(texts: list[str]) -> list[tuple[str, Structure | str]]:
    """Each SMILES with its structure, or with the reason why it has none."""
    outcomes = (found if isinstance(found, Structure) else str(found) for found in standardise_all(texts))
    return list(zip(texts, outcomes, strict=True))


def molecular_graph(structure: Structure) -> Graph:
    """Atoms come in the order of the canonical SMILES, so the spelling of the input leaves no trace."""
    if structure.heavy_atoms > MAX_HEAVY_ATOMS:
        raise InputError(f"It has {structure.heavy_atoms} heavy atoms; the limit is {MAX_HEAVY_ATOMS}.")
    mol = Chem.MolFromSmiles(structure.smiles)
    atoms, bonds = _atom_table(mol), _bond_table(mol)
    rings = mol.GetRingInfo()
    _mark_rings(atoms, rings.AtomRings())
    _mark_rings(bonds, rings.BondRings())
    return Graph(np.array(atoms, dtype=np.int16), np.array(bonds, dtype=np.int16).reshape(-1, BOND_COLUMNS))


def _atom_table(mol: Chem.Mol) -> list[list[int]]:
    ComputeGasteigerCharges(mol)
    rows = []
    for index, symmetry_class in enumerate(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False)):
        atom = mol.GetAtomWithIdx(index)
        symbol, partial_charge = atom.GetSymbol(), atom.GetDoubleProp("_GasteigerCharge")
        if symbol not in _ELEMENTS:
            raise InputError(f"The element {symbol} is not supported.")
        rows.append(
            [
                0,
                0,
                _ELEMENTS[symbol],
                atom.GetTotalNumHs(),
                atom.GetFormalCharge(),
                _HYBRIDISATIONS.get(atom.GetHybridization(), len(_HYBRIDISATIONS)),
                atom.GetIsAromatic(),
                round(partial_charge / PARTIAL_CHARGE_UNIT) if math.fabs(partial_charge) < 3 else 0,  # or not finite
                symmetry_class,
            ]
        )
    return rows


def _bond_table(mol: Chem.Mol) -> list[list[int]]:
    return [
        [
            0,
            0,
            bond.GetBeginAtomIdx(),
            bond.GetEndAtomIdx(),
            _BOND_TYPES.get(bond.GetBondType(), len(_BOND_TYPES)),
            bond.GetIsConjugated(),
        ]
        for bond in map(mol.GetBondWithIdx, range(mol.GetNumBonds()))
    ]


def _mark_rings(table: list[list[int]], rings: tuple[tuple[int, ...], ...]) -> None:
    for ring in rings:
        size_bit = 1 << (len(ring) - 3) if len(ring) <= 8 else 0
        for member in ring:
            table[member][RING_COUNT] += 1
            table[member][RING_SIZES] |= size_bit
