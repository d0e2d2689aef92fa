"""The mean prediction of several models for unlabelled structures, as examples that one model can learn from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import torch

from candidates.errors import InputError
from candidates.parallel import batched, parallel_map
from candidates.progress import Progress, no_progress
from candidates.standardise import Structure
from candidates.tables import StructureRow, structures_of
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.ion import CATION
from glacier_retrieval.core.packed import PREDICTED, PREDICTED_PEAKS, Example, Measurement
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.prediction.predictor import Rejection
from glacier_retrieval.prediction.preparation import Prepared
from glacier_retrieval.scoring.peaks import Peaks

MAX_STRUCTURES = 200_000  # a packed file lists its examples in a header, which safetensors holds to 100 MB
SPECTRA_PER_ION = 3
_NEIGHBOURS = 64
_IONS_PER_TEACHER = 1024  # more than ranking takes, as the weak ions are where the teachers differ


def predict_examples(
    rows: Iterable[StructureRow],
    teachers: Sequence[Engine],
    measured: Sequence[Example],
    report: Callable[[str], None],
    progress: Progress = no_progress,
) -> list[Example]:
    """Each structure as an ion like `measured` ones of its mass. Held-out and repeated skeletons are passed over."""
    listed = list(islice(rows, MAX_STRUCTURES + 1))
    if len(listed) > MAX_STRUCTURES:
        raise InputError(f"There are over {MAX_STRUCTURES:,} unlabelled structures; give a sample of them.")
    passed = {example.skeleton for example in measured if example.fold != "train"}
    training = [example for example in measured if example.fold == "train"]
    # The student records the skeletons of its train fold, so what it learns from others would be a hidden leak.
    if foreign := set().union(*(teacher.model.skeletons for teacher in teachers)) - {e.skeleton for e in training}:
        raise InputError(f"The teachers know {len(foreign):,} molecules outside the train fold; train them on it.")
    setups, wanted = _Setups(training), []
    for row, found in zip(listed, chain.from_iterable(parallel_map(structures_of, batched(listed, 1024))), strict=True):
        if not isinstance(found, Structure):
            report(str(Rejection(row, str(found))))
        elif found.skeleton not in passed:
            passed.add(found.skeleton)
            adduct, drawn = setups.draw(found.mass)
            wanted.append((row, found, CATION if found.charge else adduct, drawn))
    examples: list[Example] = []
    remaining = iter(wanted)
    for ions in teachers[0].prepare((structure, [adduct]) for _, structure, adduct, _ in wanted):
        usable, conditions = [], []
        for ion, (row, _, _, drawn) in zip(ions, remaining, strict=False):
            if isinstance(ion, str):
                report(str(Rejection(row, ion)))
            else:
                usable.append(ion)
                conditions.append(drawn)
        examples += _examples(usable, conditions, teachers) if usable else []
        progress("Predicting", len(examples), len(wanted))
    return examples


class _Setups:
    """How ions of each mass are measured."""

    def __init__(self, examples: list[Example]) -> None:
        neutral = [example for example in examples if example.ion.adduct != CATION] or examples
        self._examples = sorted(neutral, key=lambda example: example.ion.mz)
        self._mz = np.array([example.ion.mz for example in self._examples])
        self._rng = np.random.default_rng(0)

    def draw(self, mass: float) -> tuple[Adduct, list[Condition]]:
        first = max(int(self._mz.searchsorted(mass)) - _NEIGHBOURS // 2, 0)
        near = self._examples[first : first + _NEIGHBOURS]
        adduct = near[self._rng.integers(len(near))].ion.adduct
        alike = [example.measurements for example in near if example.ion.adduct == adduct]
        series = (alike[index] for index in self._rng.integers(len(alike), size=SPECTRA_PER_ION))
        return adduct, [spectra[self._rng.integers(len(spectra))].condition for spectra in series]


def _examples(ions: list[Prepared], conditions: list[list[Condition]], teachers: Sequence[Engine]) -> Iterator[Example]:
    shape = (len(ions), SPECTRA_PER_ION, len(teachers), _IONS_PER_TEACHER)
    mz, roots = np.zeros(shape), np.zeros(shape, dtype=np.float32)
    for number, teacher in enumerate(teachers):

        def fill(batch: Fragmented, number: int = number) -> None:
            rows = np.repeat(range(len(batch.positions)), SPECTRA_PER_ION).tolist()
            drawn = [condition for position in batch.positions for condition in conditions[position]]
            peaks = batch.spectra(rows, drawn, _IONS_PER_TEACHER)
            place = np.s_[batch.positions, :, number, : peaks.mz.shape[1]]
            mz[place], roots[place] = (part.unflatten(0, (-1, SPECTRA_PER_ION)).cpu().numpy() for part in peaks)

        config = teacher.network.config
        is_alike = config.proposals_per_atom == teachers[0].network.config.proposals_per_atom
        teacher.map(fill, ions if is_alike else [x._replace(proposals=config.propose(x.ion.graph)) for x in ions])
    for prepared, drawn, *arrays in zip(ions, conditions, mz, roots, strict=True):
        mean = Peaks(*(torch.from_numpy(array).flatten(1) for array in arrays)).merged().strongest(PREDICTED_PEAKS)
        spectra = map(_measurement, *(part.numpy() for part in mean.merged()), drawn)
        yield Example(prepared.ion, prepared.structure.skeleton, PREDICTED, list(spectra))


def _measurement(mz: np.ndarray, roots: np.ndarray, condition: Condition) -> Measurement:
    return Measurement(mz[roots > 0].astype(np.float32), (roots[roots > 0] / roots.max()) ** 2, condition)
