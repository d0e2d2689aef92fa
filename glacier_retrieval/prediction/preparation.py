"""The part of a prediction that worker processes do: structures -> ions with their enumerated pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from candidates.errors import InputError
from candidates.standardise import Structure
from candidates.tables import StructureRow
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.ion import Ion, ionise
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.model.config import ModelConfig


class Prepared(NamedTuple):
    structure: Structure
    ion: Ion
    proposals: np.ndarray  # [pieces, 16] bit sets


def prepare(
    structure: Structure | StructureRow, adducts: Sequence[Adduct], config: ModelConfig
) -> list[Prepared | str]:
    """For each adduct, the ion or the reason why there is none."""
    try:
        structure = structure.structure() if isinstance(structure, StructureRow) else structure
        graph = molecular_graph(structure)
    except InputError as error:
        return [str(error)] * len(adducts)
    proposals, results = config.propose(graph), list[Prepared | str]()
    for adduct in adducts:
        try:
            results.append(Prepared(structure, ionise(graph, adduct), proposals))
        except InputError as error:
            results.append(str(error))
    return results


def prepare_all(
    requests: Sequence[tuple[Structure | StructureRow, Sequence[Adduct]]], config: ModelConfig
) -> list[Prepared | str]:
    return [result for structure, adducts in requests for result in prepare(structure, adducts, config)]
