"""Run the network over many ions: in batches of one size, on every core or on a GPU."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from candidates.parallel import batched, parallel_map
from candidates.standardise import Structure
from candidates.tables import StructureRow
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.model.batch import batch_conditions, batch_ions
from glacier_retrieval.model.checkpoint import TrainedModel, load_model
from glacier_retrieval.model.devices import choose_device, mixed_precision, send
from glacier_retrieval.model.glacier import Fragmentation, Glacier
from glacier_retrieval.prediction.preparation import Prepared, prepare_all
from glacier_retrieval.scoring.peaks import Peaks

STRONGEST_IONS = 256  # of a prediction, before ions of one formula are merged
ATOMS_PER_BATCH = {"cpu": 1024, "cuda": 65536}
SPECTRA_PER_BATCH = {"cpu": 64, "cuda": 4096}
IONS_PER_ROUND = 4096  # sorted by size together; this bounds the memory of a run
_STRUCTURES_PER_TASK = 128
_FEW_STRUCTURES = 1024  # are prepared sooner than workers start
# On a CPU the workers and the network take turns, as side by side they evict each other from the caches.
_STRUCTURES_PER_TURN = {"cpu": IONS_PER_ROUND, "cuda": 16 * IONS_PER_ROUND}
_GPU_THREADS = 2  # one builds a batch or reads its results while the GPU works on the other's

Result = TypeVar("Result")


@dataclass
class Fragmented:
    """A batch of ions after the network's one pass, ready to give spectra under any conditions."""

    network: Glacier
    fragmentation: Fragmentation
    positions: list[int]  # of its ions in the sequence given to `Engine.map`

    @property
    def device(self) -> torch.device:
        return self.fragmentation.tokens.device

    def intensities(self, rows: Sequence[int], conditions: Sequence[Condition]) -> torch.Tensor:
        """[S, F * C] for the ions at `rows` of this batch."""
        with mixed_precision(self.device):
            return self.network.intensities(self.fragmentation, batch_conditions(rows, conditions, self.device))

    def spectra(self, rows: Sequence[int], conditions: Sequence[Condition], strongest: int = STRONGEST_IONS) -> Peaks:
        """Square-root intensities at distinct m/z, for the ions at `rows` of this batch."""
        mz, parts = self.fragmentation.mz, []
        for part in batched(range(len(rows)), SPECTRA_PER_BATCH[self.device.type]):
            ions = [rows[i] for i in part]
            every_ion = Peaks(
                mz[send(np.array(ions), self.device)], self.intensities(ions, [conditions[i] for i in part])
            )
            parts.append(every_ion.strongest(strongest).merged())
        return Peaks(*map(torch.cat, zip(*parts, strict=True)))


class Engine:
    def __init__(self, model: TrainedModel, device: torch.device) -> None:
        self.model, self.device = model, device
        self.network = model.network.to(device).eval()

    @classmethod
    def load(cls, model: str | Path | None = None, device: str = "auto") -> "Engine":
        chosen = choose_device(device)
        return cls(load_model(model), chosen)

    def prepare(
        self, requests: Iterable[tuple[Structure | StructureRow, Sequence[Adduct]]]
    ) -> Iterator[list[Prepared | str]]:
        """For each structure and each of its adducts in turn, the ion or why there is none; a round at a time."""
        prepare = partial(prepare_all, config=self.network.config)
        results = chain.from_iterable(
            parallel_map(prepare, batched(turn, _STRUCTURES_PER_TASK), 1 if len(turn) <= _FEW_STRUCTURES else None)
            for turn in batched(requests, _STRUCTURES_PER_TURN[self.device.type])
        )
        return batched(chain.from_iterable(results), IONS_PER_ROUND)

    def map(self, work: Callable[[Fragmented], Result], ions: Sequence[Prepared | str]) -> list[Result]:
        """Fragment every ion once, and call `work` on each batch. Reasons in place of ions are passed over.

        Each thread takes whole batches: the matrices are too small to share, and the result is then the same
        on any number of cores.
        """
        by_size: dict[int, list[tuple[int, Prepared]]] = defaultdict(list)
        for position, prepared in enumerate(ions):
            if isinstance(prepared, Prepared):
                by_size[prepared.ion.graph.size].append((position, prepared))
        budget, threads = ATOMS_PER_BATCH[self.device.type], torch.get_num_threads()
        batches = [batch for size in sorted(by_size)[::-1] for batch in batched(by_size[size], max(1, budget // size))]
        workers = threads if self.device.type == "cpu" else min(threads, _GPU_THREADS)
        pool = ThreadPoolExecutor(workers, "glacier", torch.set_num_threads, (1,))
        try:
            return list(chain.from_iterable(pool.map(partial(self._run, work), batches)))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)

    def _run(self, work: Callable[[Fragmented], Result], batch: list[tuple[int, Prepared]]) -> list[Result]:
        """A batch that the GPU cannot hold is halved."""
        try:
            with torch.inference_mode():
                ions, proposals = [p.ion for _, p in batch], [p.proposals for _, p in batch]
                with mixed_precision(self.device):
                    fragmentation = self.network(batch_ions(ions, proposals, self.network.config, self.device))
                return [work(Fragmented(self.network, fragmentation, [position for position, _ in batch]))]
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
        return self._run(work, batch[: len(batch) // 2]) + self._run(work, batch[len(batch) // 2 :])
