from itertools import combinations

import numpy as np
from hypothesis import given, settings

from glacier_retrieval.core.graph import SYMMETRY_CLASS
from glacier_retrieval.core.pieces import list_pieces, unpack_pieces
from tests.molecules import CAFFEINE, components, graph_of, smiles


def atom_sets(graph, limit):
    masks = unpack_pieces(list_pieces(graph, limit), len(graph.atoms))
    return [frozenset(np.flatnonzero(mask).tolist()) for mask in masks]


@settings(max_examples=30)
@given(smiles(most_links=4))
def test_lists_what_removing_up_to_three_atoms_sets_free(text):
    graph = graph_of(text)
    removals = (atoms for count in range(4) for atoms in combinations(range(len(graph.atoms)), count))
    expected = set().union(*(components(graph, removed) for removed in removals))
    listed = atom_sets(graph, 100_000)

    def up_to_symmetry(piece):
        return tuple(sorted(graph.atoms[list(piece), SYMMETRY_CLASS]))

    assert set(listed) <= expected
    assert sorted(map(up_to_symmetry, listed)) == sorted(set(map(up_to_symmetry, expected)))


def test_a_limit_keeps_the_whole_molecule_and_the_cheapest_pieces():
    graph = graph_of(CAFFEINE)
    few, every = atom_sets(graph, 10), atom_sets(graph, 100_000)
    assert len(few[0]) == 14
    assert few == every[:10]


def test_pieces_reach_past_the_first_word_of_the_bit_set():
    graph = graph_of("O" + "C" * 126 + "N")
    listed = atom_sets(graph, 200)
    assert listed[0] == frozenset(range(128))
    assert all(components(graph, set(range(128)) - piece) == {piece} for piece in listed)
