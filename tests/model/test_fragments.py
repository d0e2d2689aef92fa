import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.fragments import connected_pieces, fill_slots
from tests.molecules import batch_of, components, ion_of, smiles


def as_sets(masks):
    return [frozenset(mask.nonzero().flatten().tolist()) for mask in masks if mask.any()]


@given(st.lists(smiles(), min_size=1, max_size=3), st.integers(0, 1000))
def test_pieces_equal_a_plain_graph_search(texts, seed):
    rng, ions = np.random.default_rng(seed), [ion_of(text) for text in texts]
    batch = batch_of(ions, ModelConfig())
    size, queries = batch.atom_mask.shape[1], 4
    breakpoints = torch.zeros(len(ions), queries, size, dtype=torch.bool)
    for row, ion in enumerate(ions):
        for query in range(queries):
            breakpoints[row, query, rng.permutation(len(ion.graph.atoms))[:query]] = True
    pieces = connected_pieces(breakpoints, batch).unflatten(1, (queries, size))
    for row, ion in enumerate(ions):
        for query in range(queries):
            removed = breakpoints[row, query].nonzero().flatten().tolist()
            assert set(as_sets(pieces[row, query])) == components(ion.graph, removed)


def test_the_longest_chain_stays_whole_in_bfloat16():
    batch = batch_of([ion_of("C" * 100)], ModelConfig())
    with torch.autocast("cpu", torch.bfloat16):
        pieces = connected_pieces(torch.zeros_like(batch.atom_mask[:, None]), batch)
    assert set(as_sets(pieces[0])) == {frozenset(range(100))}


def test_slots_take_the_first_fragments_that_differ_up_to_symmetry():
    batch = batch_of([ion_of("OCCO")], ModelConfig())
    ranked = torch.zeros(1, 6, 8, dtype=torch.bool)
    for row, atoms in enumerate([[0, 1], [], [2, 3], [0], [0, 1], [1, 2]]):
        ranked[0, row, atoms] = True
    assert as_sets(fill_slots(ranked, batch, 5)[0]) == [{0, 1}, {0}, {1, 2}]
    assert as_sets(fill_slots(ranked, batch, 2)[0]) == [{0, 1}, {0}]
