"""Score a block of cases against their candidates, predicting each ion once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
import torch

from candidates.standardise import Structure
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.ion import CATION, PROTONATED
from glacier_retrieval.evaluation.benchmark import Case
from glacier_retrieval.evaluation.lineups import Lineup
from glacier_retrieval.evaluation.scores import DefaultScore, Score, precursors
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.prediction.preparation import Prepared
from glacier_retrieval.scoring.peaks import Peaks
from glacier_retrieval.scoring.spectral_entropy import Spectrum

RANKINGS = ("protocol", "default_score", "precursor_only", "shuffled_spectra")
NO_SPECTRUM: Spectrum = (np.empty(0), np.empty(0))
_PAIRS_PER_STEP = 1024


@dataclass
class Fit:
    scores: np.ndarray  # [structures of the lineup, RANKINGS]; NaN where there is no prediction
    roots: list[Spectrum]  # the truth's prediction for each spectrum of the case
    problem: str  # why the truth has none


class Block:
    """Every spectrum of some usable cases with every ion of its lineup. `strangers` lend the shuffled spectra."""

    def __init__(self, lineups: Mapping[Case, Lineup], strangers: Mapping[Case, Case], score: Score) -> None:
        self._lineups, self._score, self._default = lineups, score, DefaultScore()
        self._queries = [query for case in lineups for query in case.spectra]
        lent = [strangers.get(case, case).spectra for case in lineups]
        self._borrowed = [
            spectra[index % len(spectra)]
            for case, spectra in zip(lineups, lent, strict=True)
            for index in range(len(case.spectra))
        ]
        numbers: dict[tuple[Structure, Adduct], int] = {}
        known: dict[tuple[int, Adduct], np.ndarray] = {}
        self._members = []  # for each case, the number of each structure's ion
        for case, lineup in lineups.items():
            if (key := (id(lineup), _adduct(case, lineup))) not in known:
                known[key] = np.array([numbers.setdefault((s, key[1]), len(numbers)) for s in lineup.structures])
            self._members.append(known[key])
        self._ions = list(numbers)
        self._case = np.repeat(np.arange(len(lineups)), [len(case.spectra) for case in lineups])  # [spectra]
        truths = [members[lineup.truth] for members, lineup in zip(self._members, lineups.values(), strict=True)]
        self._truth = np.array(truths)[self._case]  # [spectra]
        # Pairs are laid out spectrum by spectrum, and visited ion by ion.
        self._ion = np.concatenate([self._members[case] for case in self._case])
        self._spectrum = np.repeat(np.arange(len(self._case)), [len(self._members[case]) for case in self._case])
        self._by_ion = np.argsort(self._ion, kind="stable")
        self._starts = np.searchsorted(self._ion[self._by_ion], np.arange(len(self._ions) + 1))
        self._conditions = list(dict.fromkeys(query.condition for query in self._queries))
        position = {condition: index for index, condition in enumerate(self._conditions)}
        self._condition = np.array([position[query.condition] for query in self._queries])

    def fit(self, engine: Engine, advance: Callable[[float], None]) -> dict[Case, Fit]:
        """`advance` hears what share of the block is done."""
        own, score = self._score.measured(self._queries), self._score
        measured = [own, self._default.measured(self._queries), own, score.measured(self._borrowed)]  # by RANKINGS
        weights = [s.weights(m) for s, m in zip((score, self._default, score, score), measured, strict=True)]
        self._measured = [peaks.to(engine.device) for peaks in measured]
        self._precursor_mz = precursors(self._queries).to(engine.device)
        self._scores = np.full((len(self._ion), len(RANKINGS)), np.nan)
        self._roots = [NO_SPECTRUM] * len(self._queries)
        problems, first = dict[int, str](), 0
        for ions in engine.prepare((structure, [adduct]) for structure, adduct in self._ions):
            problems |= {first + position: ion for position, ion in enumerate(ions) if isinstance(ion, str)}
            engine.map(partial(self._score_batch, ions=ions, first=first), ions)
            first += len(ions)
            advance(first / len(self._ions))
        fits, pair, spectrum = {}, 0, 0
        for (case, lineup), members in zip(self._lineups.items(), self._members, strict=True):
            spectra = slice(spectrum, spectrum := spectrum + len(case.spectra))
            scores = self._scores[pair : (pair := pair + len(case.spectra) * len(members))]
            weight = torch.stack([column[spectra] for column in weights], 1).numpy()
            means = weighted_means(scores.reshape(len(case.spectra), len(members), -1), weight)
            fits[case] = Fit(means, self._roots[spectra], problems.get(members[lineup.truth], ""))
        return fits

    def _score_batch(self, batch: Fragmented, ions: Sequence[Prepared | str], first: int) -> None:
        """Batches share no pair, so threads may write their results side by side."""
        ranges = [self._by_ion[slice(*self._starts[first + p : first + p + 2])] for p in batch.positions]
        pairs, rows = np.concatenate(ranges), np.repeat(np.arange(len(ranges)), [len(r) for r in ranges])
        ion_mz = self._precursor_mz.new_tensor([[cast(Prepared, ions[p]).ion.mz] for p in batch.positions])
        unbroken = self._score.predicted(Peaks(ion_mz, torch.ones_like(ion_mz)))
        for start in range(0, len(pairs), _PAIRS_PER_STEP):
            step, row = pairs[start : start + _PAIRS_PER_STEP], rows[start : start + _PAIRS_PER_STEP]
            spectra = self._spectrum[step]
            wanted, which = np.unique(np.stack([row, self._condition[spectra]]), axis=1, return_inverse=True)
            roots = batch.spectra(wanted[0].tolist(), [self._conditions[index] for index in wanted[1]])
            self._scores[step] = self._compare(roots, which, unbroken.rows(row), spectra)
            for pair in np.flatnonzero(self._ion[step] == self._truth[spectra]):
                mz, intensity = (values[which[pair]].cpu().double().numpy() for values in roots)
                self._roots[spectra[pair]] = (mz[intensity > 0], intensity[intensity > 0])

    def _compare(self, roots: Peaks, which: np.ndarray, unbroken: Peaks, spectra: np.ndarray) -> np.ndarray:
        """[pairs, RANKINGS]"""
        predicted, score = self._score.predicted(roots).rows(which), self._score
        sides = [(score, predicted), (self._default, roots.rows(which)), (score, unbroken), (score, predicted)]
        mz = self._precursor_mz[spectra]
        columns = [s.compare(peaks, m.rows(spectra), mz) for (s, peaks), m in zip(sides, self._measured, strict=True)]
        return torch.stack(columns, 1).cpu().numpy()


def weighted_means(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[spectra, structures, rankings] and [spectra, rankings] -> [structures, rankings]"""
    return (scores * weights[:, None]).sum(0) / np.maximum(weights.sum(0), 1)


def _adduct(case: Case, lineup: Lineup) -> Adduct:
    """The stated one, unless the standardiser took a proton off a cation."""
    query, mass = case.spectra[0], lineup.structures[lineup.truth].mass
    assert query.adduct and query.precursor_mz
    was_neutralised = query.adduct == CATION and abs(PROTONATED.mz(mass) - query.precursor_mz) < 0.5
    return PROTONATED if was_neutralised else query.adduct.monomer
