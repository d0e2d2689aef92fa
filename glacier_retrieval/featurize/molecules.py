"""Standardised structures -> graphs."""

from itertools import repeat

import numpy as np
from rdkit import Chem
from rdkit.Chem.rdPartialCharges import ComputeGasteigerCharges

from candidates.errors import InputError
from candidates.standardise import Structure, standardise_all
from glacier_retrieval.core.elements import ELEMENTS
from glacier_retrieval.core.graph import MAX_HEAVY_ATOMS, PARTIAL_CHARGE_UNIT, Graph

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
    mol = Chem.MolFromSmiles(structure.smiles, sanitize=False)
    Chem.SanitizeMol(mol)  # the parser's own clean-up would also look for stereo centres
    rings = mol.GetRingInfo()
    return Graph(_table(rings.AtomRings(), _atom_columns(mol)), _table(rings.BondRings(), _bond_columns(mol)))


def _atom_columns(mol: Chem.Mol) -> list[list[int]]:
    """RDKit has no bulk accessors; mapping one getter over all atoms is the cheapest way in."""
    ComputeGasteigerCharges(mol)
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    try:
        elements = [_ELEMENTS[symbol] for symbol in map(Chem.Atom.GetSymbol, atoms)]
    except KeyError as error:
        raise InputError(f"The element {error.args[0]} is not supported.") from None
    charges = map(Chem.Atom.GetDoubleProp, atoms, repeat("_GasteigerCharge"))
    return [
        elements,
        list(map(Chem.Atom.GetTotalNumHs, atoms)),
        list(map(Chem.Atom.GetFormalCharge, atoms)),
        [_HYBRIDISATIONS.get(kind, len(_HYBRIDISATIONS)) for kind in map(Chem.Atom.GetHybridization, atoms)],
        list(map(Chem.Atom.GetIsAromatic, atoms)),
        [round(charge / PARTIAL_CHARGE_UNIT) if abs(charge) < 3 else 0 for charge in charges],  # or not finite
        list(Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False)),
    ]


def _bond_columns(mol: Chem.Mol) -> list[list[int]]:
    bonds = list(map(mol.GetBondWithIdx, range(mol.GetNumBonds())))
    return [
        list(map(Chem.Bond.GetBeginAtomIdx, bonds)),
        list(map(Chem.Bond.GetEndAtomIdx, bonds)),
        [_BOND_TYPES.get(kind, len(_BOND_TYPES)) for kind in map(Chem.Bond.GetBondType, bonds)],
        list(map(Chem.Bond.GetIsConjugated, bonds)),
    ]


def _table(rings: tuple[tuple[int, ...], ...], columns: list[list[int]]) -> np.ndarray:
    """The columns RING_COUNT and RING_SIZES, then the given ones."""
    counts, sizes = [0] * len(columns[0]), [0] * len(columns[0])
    for ring in rings:
        size_bit = 1 << (len(ring) - 3) if len(ring) <= 8 else 0
        for member in ring:
            counts[member] += 1
            sizes[member] |= size_bit
    return np.array([counts, sizes, *columns], dtype=np.int16).T.copy()
