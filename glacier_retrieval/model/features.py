"""The paper's atom and bond features, and the shortest paths, from a graph's tables.

Stereo marks are stripped from every structure, so the paper's chirality and E/Z features would be constant.
"""

import numpy as np
from numba import njit

from glacier_retrieval.core import graph as column
from glacier_retrieval.core.elements import ELEMENTS, HYDROGEN
from glacier_retrieval.core.graph import BEGIN, BOND_ORDERS, BOND_TYPE, END, neighbour_lists

_GROUPS = ("H", "Na K", "B", "N P As", "C Si", "O S Se", "F Cl Br I", "Fe Co")
_GROUP_OF = np.array([next(i for i, group in enumerate(_GROUPS) if element in group.split()) for element in ELEMENTS])
_RING_FEATURES = 8
_WALK_STEPS = 14
# One-hot widths: element, element group, degree, charge, hybridisation, hydrogens.
_ATOM_CLASSES = np.array([len(ELEMENTS), len(_GROUPS), 7, 5, 6, 6])
ATOM_FEATURES = int(_ATOM_CLASSES.sum()) + 2 + _RING_FEATURES + _WALK_STEPS
BOND_FEATURES = len(BOND_ORDERS) + 1 + _RING_FEATURES
MAX_DISTANCE = 20


@njit(cache=True, nogil=True)
def padded_features(
    all_atoms: np.ndarray, all_bonds: np.ndarray, ends: np.ndarray, size: int, steps: int
) -> tuple[np.ndarray, ...]:
    """The first fields of an IonBatch, from graphs laid end to end. Other threads run meanwhile."""
    count = len(ends) - 1
    atom_features = np.zeros((count, size, ATOM_FEATURES), dtype=np.float32)
    composition = np.zeros((count, size, len(ELEMENTS)), dtype=np.float32)
    symmetry_keys = np.zeros((count, size))
    bond_features = np.zeros((count, size, BOND_FEATURES), dtype=np.float32)
    bond_atoms = np.zeros((count, size, 2), dtype=np.int64)
    bond_order = np.zeros((count, size), dtype=np.float32)
    distance = np.zeros((count, size, size), dtype=np.int32)
    paths = np.zeros((count, size, size, steps), dtype=np.int32)
    for row in range(count):
        atoms, bonds = all_atoms[ends[row, 0] : ends[row + 1, 0]], all_bonds[ends[row, 1] : ends[row + 1, 1]]
        _write_atom_features(atoms, bonds, atom_features[row])
        _write_bond_features(bonds, bond_features[row])
        _write_shortest_paths(len(atoms), bonds, distance[row], paths[row])
        for index, atom in enumerate(atoms):
            composition[row, index, atom[column.ELEMENT]] = 1
            composition[row, index, HYDROGEN] += atom[column.HYDROGENS]
            symmetry_keys[row, index] = column.SYMMETRY_KEYS[atom[column.SYMMETRY_CLASS]]
        for index, bond in enumerate(bonds):
            bond_atoms[row, index] = bond[BEGIN], bond[END]
            bond_order[row, index] = BOND_ORDERS[bond[BOND_TYPE]]
    return atom_features, composition, symmetry_keys, bond_features, bond_atoms, bond_order, distance, paths


@njit(cache=True)
def _write_atom_features(atoms: np.ndarray, bonds: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` [atoms, ATOM_FEATURES]."""
    start = neighbour_lists(len(atoms), bonds)[0]
    returns = _return_probabilities(len(atoms), bonds)
    for index, atom in enumerate(atoms):
        element, degree = atom[column.ELEMENT], start[index + 1] - start[index]
        charge, hybridisation, hydrogens = atom[column.CHARGE], atom[column.HYBRIDISATION], atom[column.HYDROGENS]
        classes = np.array((element, _GROUP_OF[element], degree, charge + 2, hybridisation, hydrogens))
        offset = 0
        for kind, width in enumerate(_ATOM_CLASSES):
            out[index, offset + min(max(classes[kind], 0), width - 1)] = 1
            offset += width
        out[index, offset] = atom[column.AROMATIC]
        out[index, offset + 1] = 4 * atom[column.PARTIAL_CHARGE] * column.PARTIAL_CHARGE_UNIT
        _write_ring_features(atom, out[index, offset + 2 :])
        out[index, -_WALK_STEPS:] = returns[index]


@njit(cache=True)
def _write_bond_features(bonds: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` [bonds, BOND_FEATURES]."""
    for index, bond in enumerate(bonds):
        out[index, bond[BOND_TYPE]] = 1
        out[index, len(BOND_ORDERS)] = bond[column.CONJUGATED]
        _write_ring_features(bond, out[index, len(BOND_ORDERS) + 1 :])


@njit(cache=True)
def _write_shortest_paths(atom_count: int, bonds: np.ndarray, distance: np.ndarray, paths: np.ndarray) -> None:
    """Fill `distance` [atoms, atoms], and `paths` [atoms, atoms, steps] with each path's first bonds, from 1."""
    start, neighbour, bond = neighbour_lists(atom_count, bonds)
    queue = np.empty(atom_count, dtype=np.int64)
    for origin in range(atom_count):
        queue[0], length = origin, 1
        for position in range(atom_count):
            atom = queue[position]
            steps = distance[origin, atom]
            for index in range(start[atom], start[atom + 1]):
                other = neighbour[index]
                if other != origin and distance[origin, other] == 0:
                    queue[length] = other
                    length += 1
                    distance[origin, other] = min(steps + 1, MAX_DISTANCE)
                    for step in range(paths.shape[2]):
                        paths[origin, other, step] = bond[index] + 1 if step == steps else paths[origin, atom, step]


@njit(cache=True)
def _write_ring_features(row: np.ndarray, out: np.ndarray) -> None:
    out[0], out[1] = row[column.RING_COUNT] > 0, row[column.RING_COUNT] > 1
    for size in range(_RING_FEATURES - 2):
        out[2 + size] = (row[column.RING_SIZES] >> size) & 1


@njit(cache=True)
def _return_probabilities(atom_count: int, bonds: np.ndarray) -> np.ndarray:
    """[atoms, steps] chance that a random walk, weighted by bond order, is back where it began."""
    valence = np.zeros(atom_count)
    for bond in bonds:
        valence[bond[BEGIN]] += BOND_ORDERS[bond[BOND_TYPE]]
        valence[bond[END]] += BOND_ORDERS[bond[BOND_TYPE]]
    returns = np.empty((atom_count, _WALK_STEPS))
    walkers = np.eye(atom_count)  # [where, origin]
    for step in range(_WALK_STEPS):
        moved = np.zeros_like(walkers)
        for bond in bonds:
            for here, there in ((bond[BEGIN], bond[END]), (bond[END], bond[BEGIN])):
                chance = BOND_ORDERS[bond[BOND_TYPE]] / valence[here]
                for origin in range(atom_count):
                    moved[there, origin] += chance * walkers[here, origin]
        walkers = moved
        returns[:, step] = np.diag(walkers)
    return returns
