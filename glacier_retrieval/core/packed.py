"""A training set as plain arrays, which a machine without RDKit can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.graph import Graph
from glacier_retrieval.core.ion import Ion
from glacier_retrieval.core.storage import load_arrays, save_arrays

FORMAT_VERSION = 2
KIND = "packed data"
PREDICTED = "predicted"  # the fold of examples whose spectra come from other models
PREDICTED_PEAKS = 160


@dataclass(frozen=True, slots=True)
class Measurement:
    mz: np.ndarray  # [peaks] float32, ascending
    intensity: np.ndarray  # [peaks] float32, linear, base peak 1
    condition: Condition

    def roots(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The strongest peaks, with the square roots of their intensities: the scale that the model works on."""
        kept = np.sort(np.argsort(-self.intensity, kind="stable")[:count])
        return self.mz[kept], np.sqrt(self.intensity[kept])


@dataclass(frozen=True, slots=True)
class Example:
    ion: Ion
    skeleton: str
    fold: str  # "train", "val", "test" or PREDICTED
    measurements: list[Measurement]
    decoys: Sequence[Graph] = ()  # isomers, for contrastive training


def save_examples(path: str | Path, examples: list[Example]) -> None:
    measurements = [measurement for example in examples for measurement in example.measurements]
    graphs = [graph for example in examples for graph in (example.ion.graph, *example.decoys)]
    ragged = {
        "atoms": [graph.atoms for graph in graphs],
        "bonds": [graph.bonds for graph in graphs],
        "mz": [measurement.mz for measurement in measurements],
        "intensity": [measurement.intensity for measurement in measurements],
    }
    arrays = {name: np.concatenate(parts) for name, parts in ragged.items()}
    arrays |= {f"{name}_ends": np.cumsum([len(part) for part in parts]) for name, parts in ragged.items()}
    facts = [
        {
            "skeleton": example.skeleton,
            "adduct": example.ion.adduct.name,
            "fold": example.fold,
            "conditions": [(m.condition.energies, m.condition.instrument) for m in example.measurements],
            "decoys": len(example.decoys),
        }
        for example in examples
    ]
    save_arrays(path, KIND, FORMAT_VERSION, arrays, facts)


def load_examples(path: str | Path) -> list[Example]:
    arrays, facts = load_arrays(path, KIND, FORMAT_VERSION)
    atoms, bonds, mz, intensity = (
        iter(np.split(arrays[name], arrays[f"{name}_ends"][:-1])) for name in ("atoms", "bonds", "mz", "intensity")
    )
    return [
        Example(
            Ion(Graph(next(atoms), next(bonds)), parse_adduct(ion["adduct"])),
            ion["skeleton"],
            ion["fold"],
            [Measurement(next(mz), next(intensity), Condition(tuple(ev), kind)) for ev, kind in ion["conditions"]],
            [Graph(next(atoms), next(bonds)) for _ in range(ion["decoys"])],
        )
        for ion in facts
    ]
