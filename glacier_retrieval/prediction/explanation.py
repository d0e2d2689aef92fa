"""The formula and the atoms behind each predicted peak."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from candidates.parallel import batched
from candidates.standardise import Structure
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import HYDROGEN
from glacier_retrieval.core.ion import Ion
from glacier_retrieval.model.batch import batch_ions
from glacier_retrieval.prediction.engine import SPECTRA_PER_BATCH, STRONGEST_IONS, Engine, Fragmented
from glacier_retrieval.prediction.preparation import Prepared


class ExplainedPeaks(NamedTuple):
    """Where several fragments give one formula, the peak is their sum and the strongest of them explains it."""

    mz: np.ndarray  # [peaks] ascending
    roots: np.ndarray  # [peaks] square-root intensities, as they are scored
    formulas: np.ndarray  # [peaks, elements] of the product ion
    atoms: np.ndarray  # [peaks, heavy atoms] bool: the fragment, in the order of the structure's SMILES
    losses: np.ndarray  # [peaks] the small molecule that the fragment then loses, or ""
    gains: np.ndarray  # [peaks] the one that it picks up, or ""


class Explanation(NamedTuple):
    ion: Ion
    spectra: dict[Condition, ExplainedPeaks]


Request = tuple[Structure, Adduct]  # the adduct is that of the monomer


def explain(engine: Engine, requests: Mapping[Request, Collection[Condition]]) -> dict[Request, Explanation | str]:
    """Each ion's spectra under its own conditions, or the reason why there are none."""
    rounds = engine.prepare((structure, [adduct]) for structure, adduct in requests)
    prepared = dict(zip(requests, (ion for ions in rounds for ion in ions), strict=True))
    ions = {request: ion for request, ion in prepared.items() if isinstance(ion, Prepared)}
    explanations = {request: Explanation(ion.ion, {}) for request, ion in ions.items()}
    jobs = [_Job(ion, requests[request], explanations[request].spectra) for request, ion in ions.items()]
    engine.map(partial(_explain_batch, jobs=jobs), [job.prepared for job in jobs])
    return {request: ion if isinstance(ion, str) else explanations[request] for request, ion in prepared.items()}


class _Job(NamedTuple):
    prepared: Prepared
    conditions: Collection[Condition]
    spectra: dict[Condition, ExplainedPeaks]  # to fill


def _explain_batch(batch: Fragmented, jobs: list[_Job]) -> None:
    jobs = [jobs[position] for position in batch.positions]
    products = _Products(batch, [job.prepared for job in jobs])
    wanted = [(row, condition) for row, job in enumerate(jobs) for condition in job.conditions]
    for part in batched(wanted, SPECTRA_PER_BATCH[batch.device.type]):
        intensities = batch.intensities([row for row, _ in part], [condition for _, condition in part])
        roots, numbers = (values.cpu().numpy() for values in intensities.topk(min(STRONGEST_IONS, products.count)))
        for (row, condition), ion_roots, ion_numbers in zip(part, roots, numbers, strict=True):
            jobs[row].spectra[condition] = products.peaks(row, ion_numbers[ion_roots > 0], ion_roots[ion_roots > 0])


class _Products:
    """Traces the product ions of a batch, numbered fragment * channels + channel, back to what they are made of."""

    def __init__(self, batch: Fragmented, prepared: list[Prepared]) -> None:
        config, channels = batch.network.config, batch.network.channels
        ions = batch_ions([p.ion for p in prepared], [p.proposals for p in prepared], config, batch.device)
        changes = channels.offsets(ions)[:, channels.group] + channels.gains  # [B, C, E]
        changes[..., HYDROGEN] += channels.shift
        fragments = batch.fragmentation.fragments
        self.sizes = [len(p.ion.graph.atoms) for p in prepared]
        self.losses, self.gains = np.array([channels.lost, channels.gained])[:, channels.group.tolist()]
        self.mz, self.fragments = batch.fragmentation.mz.cpu().numpy(), fragments.cpu().numpy()
        self.formulas = (fragments.float() @ ions.composition).to("cpu", torch.int16).numpy()
        self.changes = changes.to("cpu", torch.int16).numpy()
        self.count = self.mz.shape[1]

    def peaks(self, row: int, numbers: np.ndarray, roots: np.ndarray) -> ExplainedPeaks:
        """`numbers` are ordered strongest first."""
        mz, strongest, peak = np.unique(self.mz[row, numbers], return_index=True, return_inverse=True)
        fragment, channel = np.divmod(numbers[strongest], len(self.losses))
        formulas = self.formulas[row, fragment] + self.changes[row, channel]
        atoms = self.fragments[row, fragment, : self.sizes[row]]
        return ExplainedPeaks(mz, np.bincount(peak, roots), formulas, atoms, self.losses[channel], self.gains[channel])
