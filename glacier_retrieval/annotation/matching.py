"""Score a block of features against their candidates, predicting each ion once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from candidates.parallel import batched
from glacier_retrieval.annotation.features import Feature
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.shortlists import Entry, Shortlist
from glacier_retrieval.core.adducts import Adduct
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.prediction.engine import Engine, Fragmented
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks
from glacier_retrieval.scoring.similarity import Alignment, align, align_bins, soften

MEASURES = ("score", "cosine", "entropy", "explained_intensity", "matched_peaks", "likelihood", "observed")
SCORED_PEAKS = 64
EXPLAINING_SHARE = 1e-4  # of the predicted intensity; with less on it, a measured peak is not explained
_PAIRS_PER_STEP = 4096


@dataclass
class Block:
    """Features that are ranked together because they may share candidates."""

    features: list[Feature] = field(default_factory=list)
    shortlists: list[Shortlist] = field(default_factory=list)
    members: list[np.ndarray] = field(default_factory=list)  # for each feature, the number of each entry's ion
    numbers: dict[tuple[str, Adduct], int] = field(default_factory=dict)
    ions: list[Entry] = field(default_factory=list)
    pairs: int = 0  # of spectrum and ion

    def add(self, feature: Feature, shortlist: Shortlist) -> None:
        members = []
        for position, entry in enumerate(shortlist.entries):
            number = self.numbers.setdefault(entry.ion, len(self.ions))
            if number == len(self.ions):
                self.ions.append(entry)
            elif entry == self.ions[number]:
                shortlist.entries[position] = self.ions[number]  # one copy in memory
            members.append(number)
        self.features.append(feature)
        self.shortlists.append(shortlist)
        self.members.append(np.array(members, dtype=np.int64))
        self.pairs += len(members) * len(feature.spectra)


@dataclass
class Fit:
    """How one feature's candidates fit it."""

    measures: np.ndarray  # [entries, MEASURES] means over its spectra; NaN where there is no prediction
    problems: dict[int, str]  # why, by entry


def fit_block(block: Block, engine: Engine, settings: Settings, advance: Callable[[float], None]) -> list[Fit]:
    """`advance` hears what share of the block is done."""
    pairs = _Pairs(block, engine.device)
    totals = np.zeros((sum(map(len, block.members)), len(MEASURES)))
    problems: dict[int, str] = {}
    first = 0
    for ions in engine.prepare((entry.candidate.structure, [entry.adduct.monomer]) for entry in block.ions):
        problems |= {first + position: ion for position, ion in enumerate(ions) if isinstance(ion, str)}
        for entries, measures in engine.map(partial(pairs.measure, first=first, settings=settings), ions):
            np.add.at(totals, entries, measures)
        first += len(ions)
        advance(first / len(block.ions))
    fits = []
    by_feature = np.split(totals, np.cumsum([len(members) for members in block.members])[:-1])
    for feature, members, total in zip(block.features, block.members, by_feature, strict=True):
        failed = {entry: problems[ion] for entry, ion in enumerate(members.tolist()) if ion in problems}
        total[list(failed)] = np.nan
        fits.append(Fit(total / max(len(feature.spectra), 1), failed))
    return fits


def measure(predicted: Peaks, measured: Peaks, settings: Settings, precursor_mz: Tensor) -> Tensor:
    """[rows, MEASURES] from square-root intensities and each row's measured precursor m/z.

    In float64, so that equal fits stay exactly tied.
    """
    predicted, measured = (Peaks(peaks.mz, peaks.intensity.double()) for peaks in (predicted, measured))
    fit = _align(predicted, measured, settings)
    softened = _align(soften(predicted, precursor_mz), soften(measured, precursor_mz), settings)
    explained, linear = (fit.matched > EXPLAINING_SHARE) & (fit.measured > 0), fit.measured.square()
    values = {
        "cosine": fit.cosine,
        "entropy": fit.entropy,
        "explained_intensity": (linear * explained).sum(1) / linear.sum(1).clamp(min=1e-30),
        "matched_peaks": explained.sum(1),
        "likelihood": softened.likelihood(),
        "observed": softened.matched.sum(1),  # the share of the prediction; stray peaks leave it alone
    }
    return torch.stack([values[settings.similarity if name == "score" else name] for name in MEASURES], 1)


def _align(predicted: Peaks, measured: Peaks, settings: Settings) -> Alignment:
    if settings.bin_width:
        return align_bins(predicted.binned(settings.bin_width), measured.binned(settings.bin_width))
    return align(predicted, measured, settings.fragment_tolerance)


class _Pairs:
    """Every measured spectrum of a block with every ion of its feature, sorted by ion."""

    def __init__(self, block: Block, device: torch.device) -> None:
        spectra = [spectrum for feature in block.features for spectrum in feature.spectra]
        self.measured = stack_peaks([spectrum.roots(SCORED_PEAKS) for spectrum in spectra]).to(device)
        self.precursor_mz = self.measured.mz.new_tensor([f.monomer_mz for f in block.features for _ in f.spectra])
        numbers: dict[Condition, int] = {}
        self.condition = np.array([numbers.setdefault(spectrum.condition, len(numbers)) for spectrum in spectra])
        self.conditions = list(numbers)
        columns, first_entry, spectrum = [np.empty((3, 0), dtype=np.int64)], 0, 0
        for feature, members in zip(block.features, block.members, strict=True):
            for _ in feature.spectra:
                columns.append(
                    np.stack([members, first_entry + np.arange(len(members)), np.full(len(members), spectrum)])
                )
                spectrum += 1
            first_entry += len(members)
        table = np.concatenate(columns, 1)
        ion, self.entry, self.spectrum = table[:, np.argsort(table[0], kind="stable")]
        self.starts = np.searchsorted(ion, np.arange(len(block.ions) + 1))

    def measure(self, batch: Fragmented, first: int, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """The entries that a batch's ions stand for, once for each spectrum, and their [pairs, MEASURES]."""
        ranges: Sequence[np.ndarray] = [np.arange(*self.starts[first + p : first + p + 2]) for p in batch.positions]
        pairs, rows = np.concatenate(ranges), np.repeat(np.arange(len(ranges)), [len(r) for r in ranges])
        measures = []
        for step in batched(range(len(pairs)), _PAIRS_PER_STEP):
            spectra = self.spectrum[pairs[step]]
            wanted, which = np.unique(rows[step] * len(self.conditions) + self.condition[spectra], return_inverse=True)
            ions, conditions = np.divmod(wanted, len(self.conditions))
            predicted = batch.spectra(ions.tolist(), [self.conditions[index] for index in conditions])
            measures.append(
                measure(predicted.rows(which), self.measured.rows(spectra), settings, self.precursor_mz[spectra])
            )
        return self.entry[pairs], torch.cat(measures).cpu().numpy()
