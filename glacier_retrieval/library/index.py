"""Search ions that are held in memory: FAISS or a precursor window proposes, and the exact entropy similarity ranks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from candidates.parallel import batched
from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.library.proposals import Proposer
from glacier_retrieval.library.recipe import Recipe
from glacier_retrieval.library.scores import Probes
from glacier_retrieval.library.shards import Shard
from glacier_retrieval.scoring.similarity import Tolerance

ROWS_PER_SHARD = 1 << 32  # an ion's id is its shard's number times this, plus its row
_PEAKS = 128  # of an ion; weaker ones add next to nothing to an entropy similarity
_PAIRS_PER_STEP, _SPECTRA_PER_SCAN = 200_000, 256
_PROPOSALS = 0.14  # of each kind, over the root of ions times hits: more ions hold more that are nearly the best


class Target(NamedTuple):
    """What is searched for: the spectra of one feature, whose scores are averaged."""

    precursor_mz: float
    spectra: Sequence[Measurement]


class Hits(NamedTuple):
    """Best first. Of tied ions, the earlier in the library comes first."""

    ions: np.ndarray  # [targets, top] ids, then -1
    scores: np.ndarray  # [targets, top], then minus infinity

    @classmethod
    def none(cls, targets: int, top: int) -> "Hits":
        return cls(np.full((targets, top), -1), np.full((targets, top), -np.inf, dtype=np.float32))

    def merged(self, other: "Hits") -> "Hits":
        ions, scores = np.hstack([self.ions, other.ions]), np.hstack([self.scores, other.scores])
        best = np.lexsort((ions, -scores))[:, : self.ions.shape[1]]
        return Hits(np.take_along_axis(ions, best, 1), np.take_along_axis(scores, best, 1))


@dataclass(frozen=True)
class Method:
    tolerance: Tolerance
    peaks: int  # of each measured spectrum
    top: int
    ppm: float | None = None  # search only this near the precursor; by default, everywhere
    exact: bool = False  # score every ion instead of asking FAISS


class Index:
    """The ions of one polarity in some shards."""

    def __init__(self, shards: Iterable[tuple[int, Shard]], recipe: Recipe, polarity: int) -> None:
        parts = []
        for number, shard in shards:
            is_positive = np.strings.endswith(shard["adduct"].astype(str), "+")
            rows = np.flatnonzero((shard["problem"] == "") & (is_positive == (polarity > 0)))
            peaks = shard.mz[rows, :_PEAKS], shard.levels[rows, :, :_PEAKS]
            parts.append((number * ROWS_PER_SHARD + rows, shard["precursor_mz"][rows], *peaks))
        self._ids, precursors, self._mz, self._levels = map(np.concatenate, zip(*parts, strict=True))
        self._by_precursor = np.argsort(precursors)
        self._recipe, self._precursors = recipe, precursors[self._by_precursor]

    def search(self, targets: Sequence[Target], method: Method) -> Hits:
        hits = Hits.none(len(targets), method.top)
        if not (targets and len(self._ids)):
            return hits
        roots = [spectrum.roots(method.peaks) for target in targets for spectrum in target.spectra]
        weights = [self._recipe.weights(s.condition, target.precursor_mz) for target in targets for s in target.spectra]
        probes = Probes.of(roots, np.array(weights), method.tolerance)
        starts = np.cumsum([0, *(len(target.spectra) for target in targets)])
        proposals = self._proposals(targets, probes, starts, method)
        step, pairs = [], 0
        for done, target in enumerate(np.argsort(probes.counts[starts[:-1]]).tolist(), 1):
            step.append(target)
            pairs += len(proposals[target]) * len(targets[target].spectra)
            if pairs >= _PAIRS_PER_STEP or done == len(targets):
                self._rank(step, proposals, probes, starts.tolist(), method, hits)
                step, pairs = [], 0
        return hits

    def _proposals(
        self, targets: Sequence[Target], probes: Probes, starts: np.ndarray, method: Method
    ) -> list[np.ndarray]:
        """For each target, the ions to score."""
        if method.ppm is not None:
            spread = 1 + np.array([-1e-6, 1e-6]) * method.ppm
            windows = self._precursors.searchsorted(np.outer([target.precursor_mz for target in targets], spread))
            return [self._by_precursor[low:high] for low, high in windows.tolist()]
        count = 2 * method.top + math.ceil(_PROPOSALS * math.sqrt(len(self._ids) * method.top))
        if method.exact or 2 * count >= len(self._ids):
            return [np.arange(len(self._ids))] * len(targets)
        owners, nearest = np.repeat(np.arange(len(targets)), np.diff(starts)), probes.weights.argmax(1)
        found: list[list[np.ndarray]] = [[] for _ in targets]
        for energy in np.unique(nearest).tolist():
            for spectra in map(np.array, batched(np.flatnonzero(nearest == energy), _SPECTRA_PER_SCAN)):
                askers, firsts = np.unique(owners[spectra], return_index=True)
                proposed = self._proposer.propose(probes, spectra, np.append(firsts, len(spectra)), energy, count)
                for target, ions in zip(askers.tolist(), proposed, strict=True):
                    found[target].append(ions)
        return [_distinct(np.concatenate(lists)) for lists in found]

    def _rank(
        self,
        step: list[int],
        proposals: list[np.ndarray],
        probes: Probes,
        starts: list[int],
        method: Method,
        hits: Hits,
    ) -> None:
        lists = [(spectrum, proposals[t]) for t in step for spectrum in range(starts[t], starts[t + 1])]
        spectra = np.repeat([spectrum for spectrum, _ in lists], [len(ions) for _, ions in lists])
        ions = np.concatenate([ions for _, ions in lists])
        scores, end = probes.entropies(spectra, ions, self._mz, self._levels), 0
        for target in step:
            ions, count = proposals[target], starts[target + 1] - starts[target]
            own, end = scores[end : end + count * len(ions)], end + count * len(ions)
            own = own if count == 1 else own.reshape(count, -1).mean(0)
            if len(own) > 4 * method.top:
                contenders = np.flatnonzero(own >= np.partition(own, -method.top)[-method.top])
                ions, own = ions[contenders], own[contenders]
            best = np.lexsort((ions, -own))[: method.top]
            hits.ions[target, : len(best)], hits.scores[target, : len(best)] = self._ids[ions[best]], own[best]

    @cached_property
    def _proposer(self) -> Proposer:
        return Proposer(self._mz, self._levels)


def _distinct(ions: np.ndarray) -> np.ndarray:
    """Several times quicker than np.unique on short lists."""
    ions.sort()
    return ions[np.append(True, ions[1:] > ions[:-1])]
