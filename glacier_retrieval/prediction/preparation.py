"""The part of a prediction that worker processes do: structures -> ions with their enumerated pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from candidates.errors import InputError
from candidates.standardise import Structure
from candidates.tables import StructureRow, structures_of
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.graph import Graph
from glacier_retrieval.core.ion import Ion, ionise
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.model.config import ModelConfig


class Prepared(NamedTuple):
    structure: Structure
    ion: Ion
    proposals: np.ndarray  # [pieces, 16] bit sets


def prepare_all(
    requests: Sequence[tuple[Structure | StructureRow, Sequence[Adduct]]], config: ModelConfig
) -> list[Prepared | str]:
    """For each structure and each of its adducts in turn, the ion or the reason why there is none.

    One step at a time for all of them, which keeps its code in the processor's cache.
    """
    standardised = iter(structures_of([given for given, _ in requests if isinstance(given, StructureRow)]))
    structures = [next(standardised) if isinstance(given, StructureRow) else given for given, _ in requests]
    graphs = [_graph(structure) for structure in structures]
    results: list[Prepared | str] = []
    for structure, graph, (_, adducts) in zip(structures, graphs, requests, strict=True):
        if isinstance(structure, Structure) and isinstance(graph, Graph):
            proposals = config.propose(graph)
            results += [_ion(structure, graph, adduct, proposals) for adduct in adducts]
        else:
            results += [str(graph)] * len(adducts)
    return results


def _graph(structure: Structure | InputError) -> Graph | InputError:
    try:
        return structure if isinstance(structure, InputError) else molecular_graph(structure)
    except InputError as error:
        return error


def _ion(structure: Structure, graph: Graph, adduct: Adduct, proposals: np.ndarray) -> Prepared | str:
    try:
        return Prepared(structure, ionise(graph, adduct), proposals)
    except InputError as error:
        return str(error)
