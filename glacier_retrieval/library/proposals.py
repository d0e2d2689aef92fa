"""Which ions are worth an exact score in an open search: those that share most of a query's common peaks, by a
FAISS scan, and those that share most of its rare ones, from lists by m/z.

A scan cannot afford a dimension for every m/z, and hashing the rare ones into it drowns them in collisions.
"""

import math

import numpy as np
from numba import njit

from glacier_retrieval.library.scans import STEPS, Scan
from glacier_retrieval.library.scores import Probes

_COMMON = 192  # bins
_BIN, _FINE = 10_000, 1_000  # stored m/z units
_SHARES = np.geomspace(0.0008, 0.5, STEPS - 1)  # of a spectrum's intensity, for each step but 0, which is no peak
_STEPS_PER_LOG = 1 / math.log(_SHARES[1] / _SHARES[0])
_HEIGHTS = _STEPS_PER_LOG * np.log(np.arange(256).clip(1) ** 2)  # of each level, in steps
_GRADES = 1024


class Proposer:
    def __init__(self, mz: np.ndarray, levels: np.ndarray) -> None:
        self._mz, self._levels = mz, levels
        fine = _histogram(mz)
        self._below, counts = np.append(0, fine.cumsum()), fine.reshape(-1, _BIN // _FINE).sum(1)
        common = np.argsort(-counts, kind="stable")[:_COMMON]
        self._cells = np.full(len(counts), -1, dtype=np.int16)  # of each bin in the scan
        self._cells[common], counts[common] = np.arange(len(common)), 0
        self._starts = np.append(0, counts.cumsum())
        self._rare = _list_by_bin(mz, self._cells, self._starts)  # ion * peaks + peak
        self._rare_mz, self._rare_ions = mz.ravel()[self._rare], (self._rare // mz.shape[1]).astype(np.int32)
        self._by_energy: dict[int, tuple[Scan, np.ndarray]] = {}

    def propose(self, probes: Probes, spectra: np.ndarray, starts: np.ndarray, energy: int, count: int) -> np.ndarray:
        """[groups, 2 * count] ions, some twice, for groups of `spectra` that begin at `starts`."""
        scan, rare_steps = self._prepared(energy)
        peaks = (spectra, starts, probes.shares, probes.edges, probes.counts)
        common = scan.best(_tables(*peaks, self._cells, self._below), count)
        rare = _best_rare(*peaks, self._starts, self._rare_mz, self._rare_ions, rare_steps, len(self._mz), count)
        return np.hstack([common, rare])

    def _prepared(self, energy: int) -> tuple[Scan, np.ndarray]:
        if energy not in self._by_energy:
            # A GPU has room for one at a time.
            self._by_energy = {other: kept for other, kept in self._by_energy.items() if not kept[0].is_on_gpu}
            steps, codes = _encode(self._mz, self._levels, energy, self._cells)
            self._by_energy[energy] = Scan(codes), steps.ravel()[self._rare]
        return self._by_energy[energy]


@njit(cache=True, nogil=True)
def _histogram(mz: np.ndarray) -> np.ndarray:
    counts = np.zeros((mz.max() // _BIN + 1) * (_BIN // _FINE), dtype=np.int32)
    for value in mz.ravel():
        counts[value // _FINE] += value > 0
    return counts


@njit(cache=True, nogil=True)
def _list_by_bin(mz: np.ndarray, cells: np.ndarray, starts: np.ndarray) -> np.ndarray:
    peaks, ends = np.empty(starts[-1], dtype=np.int32), starts.copy()
    for peak, value in enumerate(mz.ravel()):
        if value > 0 and cells[value // _BIN] < 0:
            peaks[ends[value // _BIN]] = peak
            ends[value // _BIN] += 1
    return peaks


@njit(cache=True, nogil=True)
def _encode(mz: np.ndarray, levels: np.ndarray, energy: int, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[ions, peaks] the step of each peak, and [ions, _COMMON] that of each common bin."""
    steps, codes = np.zeros(mz.shape, dtype=np.uint8), np.zeros((len(mz), _COMMON), dtype=np.uint8)
    for ion in range(len(mz)):
        total = 1
        for level in levels[ion, energy]:
            total += int(level) * int(level)
        offset = 1.5 - _STEPS_PER_LOG * math.log(total * _SHARES[0])
        for peak in range(mz.shape[1]):
            level, cell = levels[ion, energy, peak], cells[mz[ion, peak] // _BIN]
            step = min(max(int(_HEIGHTS[level] + offset), 1), STEPS - 1) * (level > 0)
            steps[ion, peak] = step
            if cell >= 0 and step > codes[ion, cell]:
                codes[ion, cell] = step
    return steps, codes


@njit(cache=True, fastmath=True)
def _fill_gains(share: float, gains: np.ndarray) -> None:
    """[STEPS] in proportion to what a peak of each step adds to the entropy similarity under a measured one."""
    for step, stored in enumerate(_SHARES):
        gains[step + 1] = share * math.log(1 + stored / share) + stored * math.log(1 + share / stored)


@njit(cache=True, nogil=True)
def _tables(
    spectra: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    edges: np.ndarray,
    counts: np.ndarray,
    cells: np.ndarray,
    below: np.ndarray,
) -> np.ndarray:
    """[groups, _COMMON, STEPS] what each step of each common bin is expected to add."""
    tables, gains = np.zeros((len(groups) - 1, _COMMON, STEPS), dtype=np.float32), np.zeros(STEPS, dtype=np.float32)
    for group in range(len(tables)):
        for spectrum in spectra[groups[group] : groups[group + 1]]:
            for peak in range(counts[spectrum]):
                low, high = edges[spectrum, peak, 0], edges[spectrum, peak, 1]
                for number in range(low // _BIN, min(high // _BIN + 1, len(cells))):
                    start, stop = number * (_BIN // _FINE), (number + 1) * (_BIN // _FINE)
                    within = below[min(stop, high // _FINE + 1)] - below[max(start, low // _FINE)]
                    if cells[number] >= 0 and within > 0:
                        _fill_gains(shares[spectrum, peak], gains)
                        for step in range(STEPS):
                            tables[group, cells[number], step] += gains[step] * within / (below[stop] - below[start])
    return tables


@njit(cache=True, nogil=True)
def _best_rare(
    spectra: np.ndarray,
    groups: np.ndarray,
    shares: np.ndarray,
    edges: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    mz: np.ndarray,
    ions: np.ndarray,
    steps: np.ndarray,
    ion_count: int,
    count: int,
) -> np.ndarray:
    """[groups, count] the ions to which rare peaks add most; ion 0 where there are too few."""
    best, gains = np.zeros((len(groups) - 1, count), dtype=np.int64), np.zeros(STEPS, dtype=np.float32)
    sums, touched, last = (
        np.zeros(ion_count, dtype=np.float32),
        np.empty(ion_count + 1, dtype=np.int32),
        len(starts) - 1,
    )
    for group in range(len(best)):
        found = 0
        for spectrum in spectra[groups[group] : groups[group + 1]]:
            for peak in range(counts[spectrum]):
                low, high = edges[spectrum, peak, 0], edges[spectrum, peak, 1]
                _fill_gains(shares[spectrum, peak], gains)
                for entry in range(starts[min(low // _BIN, last)], starts[min(high // _BIN + 1, last)]):
                    ion, gain = ions[entry], gains[steps[entry]] * ((low <= mz[entry]) & (mz[entry] < high))
                    touched[found] = ion
                    found += (sums[ion] == 0) & (gain > 0)
                    sums[ion] += gain
        _take_highest(touched[:found], sums, best[group])
    return best


@njit(cache=True)
def _take_highest(ions: np.ndarray, sums: np.ndarray, best: np.ndarray) -> None:
    """Fill `best` by a counting sort over coarse grades, and clear the sums."""
    highest, places = 0.0, np.zeros(_GRADES + 2, dtype=np.int64)
    for ion in ions:
        highest = max(highest, sums[ion])
    for ion in ions:
        places[_GRADES + 1 - int(sums[ion] / highest * _GRADES)] += 1
    for grade in range(_GRADES):
        places[grade + 1] += places[grade]
    for ion in ions:
        grade = _GRADES - int(sums[ion] / highest * _GRADES)
        if places[grade] < len(best):
            best[places[grade]] = ion
            places[grade] += 1
        sums[ion] = 0
