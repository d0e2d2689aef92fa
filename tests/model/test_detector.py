import torch

from glacier_retrieval.model.detector import TEMPERATURE, Detection, soft_top_k


def test_soft_top_k_picks_clear_winners_and_no_padding():
    affinity = TEMPERATURE * torch.tensor([9.0, -9.0, 9.0, -9.0, -torch.inf])
    assert torch.allclose(soft_top_k(affinity, torch.tensor(2)), torch.tensor([1.0, 0, 1, 0, 0]), atol=1e-3)


def test_soft_top_k_shares_out_k_among_equals():
    assert torch.allclose(soft_top_k(torch.zeros(6), torch.tensor(3)), torch.full((6,), 0.5))


def test_the_cardinality_says_how_many_atoms_break():
    affinity = torch.tensor([1.0, 4.0, 2.0, 3.0]).expand(1, 1, 4, 4)
    breakpoints = Detection(affinity, torch.eye(4)[None, None]).breakpoints()[0]
    assert breakpoints.int().tolist() == [[0, 0, 0, 0], [0, 1, 0, 0], [0, 1, 0, 1], [0, 1, 1, 1]]
