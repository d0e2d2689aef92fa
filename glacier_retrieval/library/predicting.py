"""The shard function: structures in, the bytes of a shard out. Every kind of worker runs this and nothing else."""

import zlib
from typing import NamedTuple

import numpy as np

from candidates.candidate import Candidate
from glacier_retrieval.core.adducts import Adduct, parse_adduct
from glacier_retrieval.core.ion import CATION, PROTONATED
from glacier_retrieval.library.manifest import ShardFacts
from glacier_retrieval.library.recipe import Recipe
from glacier_retrieval.library.shards import StoredIon, compact, encode_shard
from glacier_retrieval.model.checkpoint import TrainedModel
from glacier_retrieval.model.devices import choose_device
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.prediction.preparation import prepare_all


class Job(NamedTuple):
    number: int
    structures: list[tuple[Candidate, str]]  # each with its origin, ascending in mass
    recipe: Recipe


Done = tuple[ShardFacts, bytes]


def predict_shard(job: Job, model: TrainedModel, device: str) -> Done:
    """Batches never reach across shards, so the result does not depend on who predicts which."""
    recipe, engine = job.recipe, Engine(model, choose_device(device))
    requests = [(found.structure, _adducts(found, recipe)) for found, _ in job.structures]
    prepared = prepare_all(requests, model.network.config)
    no_peaks = np.zeros(recipe.peaks, "<u4"), np.zeros((len(recipe.energies), recipe.peaks), np.uint8)
    ions = [
        StoredIon(found, origin, adduct.name, adduct.mz(structure.mass), "", *no_peaks)
        for (found, origin), (structure, adducts) in zip(job.structures, requests, strict=True)
        for adduct in adducts
    ]

    def fill(batch: Fragmented) -> None:
        conditions = [c for position in batch.positions for c in recipe.conditions(ions[position].precursor_mz)]
        rows = [row for row in range(len(batch.positions)) for _ in recipe.energies]
        shape = (len(batch.positions), len(recipe.energies), -1)
        all_mz, all_roots = (values.cpu().numpy().reshape(shape) for values in batch.spectra(rows, conditions))
        for position, mz, roots in zip(batch.positions, all_mz, all_roots, strict=True):
            stored_mz, levels = compact(mz, roots, recipe.peaks)
            ions[position] = ions[position]._replace(mz=stored_mz, levels=levels)

    engine.map(fill, prepared)
    failures = {position: reason for position, reason in enumerate(prepared) if isinstance(reason, str)}
    for position, reason in failures.items():
        ions[position] = ions[position]._replace(problem=reason)
    content = encode_shard(ions, recipe)
    masses, counts = (requests[0][0].mass, requests[-1][0].mass), (len(ions) - len(failures), len(failures))
    return ShardFacts(job.number, *masses, *counts, len(content), zlib.crc32(content)), content


def _adducts(found: Candidate, recipe: Recipe) -> list[Adduct]:
    """A permanent cation's [M]+ stands in for its [M+H]+."""
    adducts = map(parse_adduct, recipe.adducts)
    return list(dict.fromkeys(CATION if found.structure.charge == 1 and a == PROTONATED else a for a in adducts))
