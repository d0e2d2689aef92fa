"""A molecule as two small integer tables: all that the network needs, without RDKit."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from glacier_retrieval.core.elements import ELEMENTS, HYDROGEN

MAX_HEAVY_ATOMS = 128
MAX_MZ = 1500.0

# Columns of `Graph.atoms` and `Graph.bonds`. Packed data depends on this order.
RING_COUNT, RING_SIZES = 0, 1  # in both tables; bit i of the sizes is a ring of i + 3 atoms
ELEMENT, HYDROGENS, CHARGE, HYBRIDISATION, AROMATIC, PARTIAL_CHARGE, SYMMETRY_CLASS = range(2, 9)
BEGIN, END, BOND_TYPE, CONJUGATED = range(2, 6)
ATOM_COLUMNS, BOND_COLUMNS = 9, 6
PARTIAL_CHARGE_UNIT = 1e-4
BOND_ORDERS = np.array([1.0, 2.0, 3.0, 1.5, 1.0])  # single, double, triple, aromatic, other
_ONE_ATOM = np.eye(len(ELEMENTS), dtype=np.int64)

# Summed over a fragment's atoms, these identify it up to symmetry. 44 bits keep the sums exact in float64.
SYMMETRY_KEYS = np.random.RandomState(0).randint(1, 1 << 44, MAX_HEAVY_ATOMS, dtype=np.int64)


@dataclass(frozen=True, slots=True)
class Graph:
    atoms: np.ndarray  # [heavy atoms, ATOM_COLUMNS] int16
    bonds: np.ndarray  # [bonds, BOND_COLUMNS] int16

    @property
    def size(self) -> int:
        """Atoms and bonds are padded to this. It depends on the molecule alone, so batch mates change nothing."""
        count = max(len(self.atoms), len(self.bonds), 8)
        step = 4 if count <= 48 else 8 if count <= 96 else 16
        return -(-count // step) * step

    @property
    def composition(self) -> np.ndarray:
        """[atoms, elements]: each heavy atom with its hydrogens."""
        counts = _ONE_ATOM[self.atoms[:, ELEMENT]]
        counts[:, HYDROGEN] += self.atoms[:, HYDROGENS]
        return counts


@njit(cache=True)
def neighbour_lists(atom_count: int, bonds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Atom i has the neighbours `atom[start[i]:start[i + 1]]`, through the same range of `bond`."""
    start = np.zeros(atom_count + 1, dtype=np.int64)
    for row in bonds:
        start[row[BEGIN] + 1] += 1
        start[row[END] + 1] += 1
    start = np.cumsum(start)
    free = start.copy()
    atom, bond = np.empty(2 * len(bonds), dtype=np.int64), np.empty(2 * len(bonds), dtype=np.int64)
    for index, row in enumerate(bonds):
        for here, there in ((row[BEGIN], row[END]), (row[END], row[BEGIN])):
            atom[free[here]], bond[free[here]] = there, index
            free[here] += 1
    return start, atom, bond
