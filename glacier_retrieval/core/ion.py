"""A precursor ion: what the network takes in."""

from dataclasses import dataclass

import numpy as np

from candidates.errors import InputError
from glacier_retrieval.core.adducts import Adduct, parse_adduct, require_supported
from glacier_retrieval.core.elements import HYDROGEN, MASSES
from glacier_retrieval.core.graph import CHARGE, MAX_MZ, Graph

PROTONATED, CATION = parse_adduct("[M+H]+"), parse_adduct("[M]+")


@dataclass(frozen=True, slots=True)
class Ion:
    graph: Graph
    adduct: Adduct

    @property
    def formula(self) -> np.ndarray:
        """[elements]"""
        return self.graph.composition.sum(0) + self.adduct.change

    @property
    def mz(self) -> float:
        return self.adduct.mz(float(self.graph.composition.sum(0) @ MASSES))


def ionise(graph: Graph, adduct: Adduct) -> Ion:
    """Refuse, with the reason, an ion that cannot exist or that the model does not cover.

    A permanent cation needs no proton: asked for as [M+H]+, it gives its [M]+ ion.
    """
    charge = int(graph.atoms[:, CHARGE].sum())
    ion = Ion(graph, CATION if charge and adduct == PROTONATED else require_supported(adduct))
    if charge not in (0, 1):
        raise InputError(f"It has a permanent charge of {charge:+}; only neutral molecules and cations are supported.")
    if charge and ion.adduct != CATION:
        raise InputError(f"It is a permanent cation, which is seen as [M]+, not as {adduct}.")
    formula = ion.formula
    if formula.min() < 0 or formula.sum() == formula[HYDROGEN]:
        raise InputError(f"It lacks the atoms to form {adduct}.")
    if ion.mz > MAX_MZ:
        raise InputError(f"Its {adduct} ion has m/z {ion.mz:.1f}; the limit is {MAX_MZ:.0f}.")
    return ion
