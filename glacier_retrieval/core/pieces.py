"""List the connected pieces of a molecule that removing at most three atoms sets free, cheapest first."""

import numpy as np
from numba import njit

from glacier_retrieval.core.graph import (
    BEGIN,
    BOND_ORDERS,
    BOND_TYPE,
    ELEMENT,
    END,
    SYMMETRY_CLASS,
    SYMMETRY_KEYS,
    Graph,
    neighbour_lists,
)

MAX_BREAKPOINTS = 3
_CUT_PRICE = 4  # per unit of cut cost. With several breakpoints each atom adds 1, as small pieces are seen most.
_MAX_PRICE = 1023
_USUAL_PRICE = 50  # a molecule that is not small mostly has enough pieces below it, and the search is twice as quick
_SMALL = 20  # atoms


def cut_costs(graph: Graph) -> np.ndarray:
    """[bonds] MAGMa's cost of cutting each bond: its order, doubled between carbons."""
    carbon = graph.atoms[:, ELEMENT] == 0
    return BOND_ORDERS[graph.bonds[:, BOND_TYPE]] * (1 + (carbon[graph.bonds[:, BEGIN]] & carbon[graph.bonds[:, END]]))


def list_pieces(graph: Graph, limit: int) -> np.ndarray:
    """[pieces, 16] uint8 bit sets of atoms, the whole molecule first. Symmetric twins count once."""
    keys = SYMMETRY_KEYS[graph.atoms[:, SYMMETRY_CLASS]]
    prices = (cut_costs(graph) * _CUT_PRICE).astype(np.int64)
    for ceiling in (_USUAL_PRICE, _MAX_PRICE) if len(keys) > _SMALL else (_MAX_PRICE,):
        if len(pieces := _cheapest_pieces(keys, graph.bonds, prices, limit, ceiling)) == limit:
            break
    return pieces.view(np.uint8)


def unpack_pieces(pieces: np.ndarray, atom_count: int) -> np.ndarray:
    """[..., 16] bit sets -> [..., atoms] masks."""
    return np.unpackbits(pieces, axis=-1, count=atom_count, bitorder="little")


@njit(cache=True)
def _cheapest_pieces(keys: np.ndarray, bonds: np.ndarray, prices: np.ndarray, limit: int, ceiling: int) -> np.ndarray:
    """Grow each piece from its lowest atom: every atom that it reaches either joins it or is a breakpoint."""
    count = len(keys)
    start, neighbour, bond = neighbour_lists(count, bonds)
    found, seen = [], set()  # (price, low bits, high bits); symmetry keys
    # The ceiling falls as cheap pieces turn up, which keeps the search short in large molecules.
    at_price, kept = np.zeros(ceiling + 1, dtype=np.int64), 0
    reached = np.empty(count, dtype=np.int64)  # atoms in the order met
    side = np.zeros(count, dtype=np.int8)  # 0 not met, 1 undecided, 2 inside, 3 breakpoint
    # The state before each decision: atoms met, breakpoints, cut price, key, low bits, high bits.
    state = np.zeros((count + 1, 6), dtype=np.int64)
    for root in range(count):
        side[:] = 0
        reached[0], side[root], state[0, 0], depth = root, 1, 1, 0
        while depth >= 0:
            met, breaks, cut, key, low, high = state[depth]
            price = cut + (depth - breaks if breaks > 1 else 0)
            if price > ceiling or breaks > MAX_BREAKPOINTS:
                depth -= 1
                continue
            if depth == met:
                if key not in seen:
                    seen.add(key)
                    found.append((price, low, high))
                    at_price[price] += 1
                    kept += 1
                    while kept - at_price[ceiling] >= limit:
                        kept -= at_price[ceiling]
                        ceiling -= 1
                depth -= 1
                continue
            atom = reached[depth]
            if side[atom] == 1 and atom >= root:
                side[atom] = 2
                key += keys[atom]
                if atom < 64:
                    low |= 1 << atom
                else:
                    high |= 1 << (atom - 64)
            elif side[atom] < 3 and depth > 0:
                if side[atom] == 2:
                    for index in range(met, state[depth + 1, 0]):
                        side[reached[index]] = 0
                side[atom] = 3
                breaks += 1
            else:
                side[atom] = 1
                depth -= 1
                continue
            for index in range(start[atom], start[atom + 1]):
                other = neighbour[index]
                if side[atom] + side[other] == 5:
                    cut += prices[bond[index]]
                elif side[atom] == 2 and side[other] == 0:
                    reached[met], side[other] = other, 1
                    met += 1
            depth += 1
            state[depth] = met, breaks, cut, key, low, high
    pieces, next_row = np.empty((min(kept, limit), 2), dtype=np.int64), at_price.cumsum() - at_price
    for price, low, high in found:  # a counting sort
        if next_row[price] < len(pieces):
            pieces[next_row[price], 0], pieces[next_row[price], 1] = low, high
            next_row[price] += 1
    return pieces
