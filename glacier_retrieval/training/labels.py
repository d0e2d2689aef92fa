"""MAGMa labels: which pieces of a molecule explain its measured peaks."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from glacier_retrieval.core.elements import ELECTRON_MASS, HYDROGEN, HYDROGEN_MASS, MASSES
from glacier_retrieval.core.graph import BEGIN, BOND_ORDERS, BOND_TYPE, END
from glacier_retrieval.core.ion import Ion
from glacier_retrieval.core.packed import PREDICTED, Example
from glacier_retrieval.core.pieces import MAX_BREAKPOINTS, cut_costs, list_pieces, unpack_pieces
from glacier_retrieval.model.channels import MAX_SHIFT

PEAKS = 50
PPM = 20.0
PIECES_PER_ATOM = 64


@dataclass(frozen=True, slots=True)
class Labels:
    """One set for all spectra of an ion, as the detector does not see the energy. The most intense come first."""

    fragments: np.ndarray  # [fragments, 16] bit sets: the input under teacher forcing
    breakpoints: np.ndarray  # [patterns, atoms] bool: the detector's targets
    proposal_group: np.ndarray  # [proposals] the observed formula that each explains, from 1; 0 for none
    group_weight: np.ndarray  # [groups] sums to 1


class Pieces:
    """Pieces of one ion, and what cutting each of them out takes."""

    def __init__(self, ion: Ion, bit_sets: np.ndarray) -> None:
        graph = ion.graph
        self.ion, self.bit_sets = ion, bit_sets
        self.atoms = unpack_pieces(bit_sets, len(graph.atoms)).astype(np.float32)  # [pieces, atoms]
        begin, end = graph.bonds[:, BEGIN], graph.bonds[:, END]
        adjacency = np.zeros((len(graph.atoms),) * 2, dtype=np.float32)
        adjacency[begin, end] = adjacency[end, begin] = 1
        self.boundary = (self.atoms @ adjacency > 0) * (1 - self.atoms)  # [pieces, atoms]
        cut = self.atoms[:, begin] != self.atoms[:, end]  # [pieces, bonds]
        self.cost, self.broken = cut @ cut_costs(graph), cut @ BOND_ORDERS[graph.bonds[:, BOND_TYPE]]
        self.formula = self.atoms @ graph.composition.astype(np.float32)  # [pieces, elements]

    def errors(self, mz: np.ndarray) -> np.ndarray:
        """[pieces, peaks] ppm between each peak and the piece's nearest ion; infinite beyond the tolerance."""
        adduct, hydrogens = self.ion.adduct, self.formula[:, HYDROGEN]
        bare = -adduct.charge * ELECTRON_MASS
        carriers = np.unique([adduct.shift, bare, bare + adduct.charge * HYDROGEN_MASS])
        limit = np.minimum(self.broken, MAX_SHIFT)
        shifts = -np.minimum(limit, hydrogens), np.minimum(limit, hydrogens.max() - hydrogens)
        return _mass_errors(self.formula @ MASSES, *shifts, carriers, mz.astype(np.float64))


def label(example: Example, proposals: np.ndarray) -> Labels:
    spectra = [measurement.roots(PEAKS) for measurement in example.measurements]
    mz = np.concatenate([mz for mz, _ in spectra])
    weight = np.concatenate([roots / roots.sum() for _, roots in spectra])
    groups = _group_proposals(Pieces(example.ion, proposals), mz, weight)
    if example.fold == PREDICTED:  # the detector learns from measured peaks alone
        return Labels(proposals[:0], np.zeros((0, 0), dtype=bool), *groups)
    pieces = Pieces(example.ion, list_pieces(example.ion.graph, PIECES_PER_ATOM * example.ion.graph.size))
    credit = _add_siblings(pieces, _add_ancestors(pieces, _assign_peaks(pieces, mz) @ weight))
    kept = np.argsort(-credit, kind="stable")[: np.count_nonzero(credit)]
    patterns = {pattern.tobytes(): pattern for pattern in pieces.boundary[kept] > 0}
    breakpoints = np.array(list(patterns.values()), dtype=bool).reshape(-1, pieces.atoms.shape[1])
    return Labels(pieces.bit_sets[kept], breakpoints, *groups)


def _assign_peaks(pieces: Pieces, mz: np.ndarray) -> np.ndarray:
    """[pieces, peaks] bool: the smallest error, then the lowest cost, keeping ties."""
    errors = pieces.errors(mz)
    costs = np.where(errors < errors.min(0) + 1e-3, pieces.cost[:, None], np.inf)
    return np.isfinite(costs) & (costs == costs.min(0))


def _add_ancestors(pieces: Pieces, credit: np.ndarray) -> np.ndarray:
    """Cover the pieces of each depth greedily with parents that have one breakpoint fewer."""
    credit, depth = credit.copy(), pieces.boundary.sum(1)
    for level in range(MAX_BREAKPOINTS, 0, -1):
        children, parents = np.flatnonzero((depth == level) & (credit > 0)), np.flatnonzero(depth == level - 1)
        covers = (pieces.boundary[parents] @ pieces.boundary[children].T == level - 1) & (
            (1 - pieces.atoms[parents]) @ pieces.atoms[children].T == 0
        )  # [parents, children]
        while covers.any():
            best = np.lexsort((pieces.cost[parents], -covers.sum(1)))[0]
            credit[parents[best]] = max(credit[parents[best]], 1e-6)
            covers &= ~covers[best]
    return credit


def _add_siblings(pieces: Pieces, credit: np.ndarray) -> np.ndarray:
    """Add the other pieces that each kept piece's breakpoints set free."""
    removed = pieces.boundary[credit > 0].T  # [atoms, kept]
    freed = (pieces.boundary @ removed == pieces.boundary.sum(1, keepdims=True)) & (pieces.atoms @ removed == 0)
    return np.maximum(credit, 1e-9 * freed.any(1))


def _group_proposals(proposals: Pieces, mz: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pieces with the same heavy atoms explain the same peaks; which of them is right is left to the model."""
    explained = np.isfinite(proposals.errors(mz)) @ weight
    explained[0] = 0  # the whole molecule always has a slot
    heavy_mass = (proposals.formula @ MASSES - proposals.formula[:, HYDROGEN] * np.float64(HYDROGEN_MASS)).round(4)
    _, group = np.unique(np.where(explained > 0, heavy_mass, 0), return_inverse=True)
    group_weight = np.zeros(group.max() + 1, dtype=np.float32)
    np.maximum.at(group_weight, group, np.sqrt(explained))  # the root, as weak peaks need their slots too
    return group.astype(np.int16), group_weight / max(group_weight.sum(), 1e-9)


@njit(cache=True)
def _mass_errors(
    masses: np.ndarray, least_shift: np.ndarray, most_shift: np.ndarray, carriers: np.ndarray, mz: np.ndarray
) -> np.ndarray:
    errors = np.full((len(masses), len(mz)), np.inf, dtype=np.float32)
    for piece, mass in enumerate(masses):
        for carrier in carriers:
            for peak in range(len(mz)):
                gap = mz[peak] - mass - carrier
                shift = np.rint(gap / HYDROGEN_MASS)
                error = abs(gap - shift * HYDROGEN_MASS) / mz[peak] * 1e6
                if error <= PPM and least_shift[piece] <= shift <= most_shift[piece]:
                    errors[piece, peak] = min(errors[piece, peak], error)
    return errors
