"""Molecules for tests: some well-known ones, and random ones."""

import torch
from hypothesis import strategies as st
from rdkit import Chem

from candidates.standardise import standardise
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.ion import ionise
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.model.batch import batch_ions

CAFFEINE = "CN1C=NC2=C1C(=O)N(C)C(=O)N2C"
PARACETAMOL = "CC(=O)Nc1ccc(O)cc1"
TRYPTOPHAN = "NC(Cc1c[nH]c2ccccc12)C(=O)O"
HIPPURIC_ACID = "OC(=O)CNC(=O)c1ccccc1"
CHOLINE = "C[N+](C)(C)CCO"
TRISTEARIN = "CCCCCCCCCCCCCCCCCC(=O)OCC(COC(=O)CCCCCCCCCCCCCCCCC)OC(=O)CCCCCCCCCCCCCCCCC"
CPU = torch.device("cpu")

# Each links to the next through its first and last atoms, so any sequence is a molecule.
_LINKS = ("C", "CC", "C(C)", "N", "O", "C(=O)", "C(O)", "C=C", "S(=O)(=O)", "C(Cl)", "C(F)(F)", "P(=O)(O)")
_RINGS = ("c1ccc(cc1)", "c1ncc(cn1)", "C1CCN(CC1)", "C1OC(C(O)C1O)", "c1sc(cc1)", "C1CC2CCC1C2")


def smiles(most_links=7):
    return st.lists(st.sampled_from(_LINKS + _RINGS), min_size=1, max_size=most_links).map(
        lambda links: f"C{''.join(links)}C"
    )


def respelled(text, seed):
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, randomSeed=seed + 1, kekuleSmiles=True)[0]


def graph_of(text):
    return molecular_graph(standardise(text))


def ion_of(text, adduct="[M+H]+"):
    return ionise(graph_of(text), parse_adduct(adduct))


def batch_of(ions, config, device=CPU):
    return batch_ions(ions, [config.propose(ion.graph) for ion in ions], config, device)


def components(graph, removed):
    """The plain graph search that the fast code is checked against."""
    neighbours = {atom: set() for atom in range(len(graph.atoms))}
    for begin, end in graph.bonds[:, 2:4].tolist():
        neighbours[begin].add(end)
        neighbours[end].add(begin)
    left, found = set(neighbours) - set(removed), set()
    while left:
        piece, stack = set(), [left.pop()]
        while stack:
            piece.add(atom := stack.pop())
            stack += neighbours[atom] & left
            left -= neighbours[atom]
        found.add(frozenset(piece))
    return found
