"""A finished library: look up structures by mass, read their spectra, export them."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from candidates.candidate import Candidate, Source
from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from candidates.standardise import Structure
from glacier_retrieval.core.adducts import Adduct, parse_adduct
from glacier_retrieval.library.index import ROWS_PER_SHARD, Hits, Index, Method, Target
from glacier_retrieval.library.manifest import Manifest
from glacier_retrieval.library.rejections import REJECTED
from glacier_retrieval.library.shards import MZ_UNIT, TOP_LEVEL, Shard
from glacier_retrieval.prediction.predictor import WEAKEST_PEAK
from glacier_retrieval.spectra.writers import PredictedSpectrum, write_spectra

IONS_PER_PART = 200_000  # in memory during an open search
_CACHED_SHARDS = 16  # features come by m/z, so each adduct moves slowly through the shards


class StoredIons(NamedTuple):
    candidates: list[Candidate]
    adducts: list[Adduct]
    mz: np.ndarray  # [ions, peaks]
    levels: np.ndarray  # [ions, energies, peaks]

    def rows(self, rows: np.ndarray) -> "StoredIons":
        candidates, adducts = [self.candidates[row] for row in rows], [self.adducts[row] for row in rows]
        return StoredIons(candidates, adducts, self.mz[rows], self.levels[rows])


class Library(Source):
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.manifest = Manifest.load(self.folder)
        if not self.manifest.complete:
            raise InputError(f"{folder} is not complete; run the same `glacier library build` again to finish it.")
        self.recipe, self.columns = self.manifest.recipe, tuple(self.manifest.columns)
        self._facts = sorted(self.manifest.shards.values())
        self.fingerprint = hashlib.sha256(repr((self.recipe, self._facts)).encode()).hexdigest()
        self._lowest = [facts.lowest_mass for facts in self._facts]
        self._highest = [facts.highest_mass for facts in self._facts]
        self.shard = lru_cache(_CACHED_SHARDS)(self.read_shard)
        self._index = lru_cache(2)(self._read_index)

    @classmethod
    def of(cls, library: "str | Path | Library") -> "Library":
        return library if isinstance(library, Library) else cls(library)

    def __len__(self) -> int:
        """The number of spectra."""
        return self.info()["spectra"]

    def read_shard(self, number: int) -> Shard:
        return Shard(self._facts[number].read(self.folder))

    def window(self, low: float, high: float) -> Iterator[tuple[Shard, np.ndarray]]:
        """The rows of the structures with low <= mass <= high. No other shard is read."""
        for number in range(bisect_left(self._highest, low), bisect_right(self._lowest, high)):
            shard = self.shard(number)
            yield shard, np.arange(shard["mass"].searchsorted(low), shard["mass"].searchsorted(high, "right"))

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        found = []
        for shard, rows in self.window(low, high):
            one_a_structure = {shard["inchikey"][row]: row for row in rows[shard["charge"][rows] == charge]}
            found += shard.candidates(np.array(list(one_a_structure.values()), dtype=np.int64))
        return found

    def locate(self, structures: Iterable[Structure]) -> dict[tuple[str, str], tuple[Shard, int]]:
        """The shard and row of the structures' ions, by InChIKey and adduct."""
        return {
            (shard["inchikey"][row], shard["adduct"][row]): (shard, row)
            for mass in sorted({structure.mass for structure in structures})
            for shard, rows in self.window(mass, mass)
            for row in rows.tolist()
        }

    def search(
        self, targets: Sequence[Target], polarity: int, method: Method, progress: Progress = no_progress
    ) -> Hits:
        """A large library is searched part by part. The index of a small one is kept for the next search."""
        hits = Hits.none(len(targets), method.top)
        step = max(1, IONS_PER_PART // (self.manifest.shard_size * len(self.recipe.adducts)))
        for start in range(0, len(self._facts) if targets else 0, step):
            progress("Searching shards", start, len(self._facts))
            part = range(start, min(start + step, len(self._facts)))
            hits = hits.merged(self._index(part, polarity).search(targets, method))
        return hits

    def take(self, ids: np.ndarray) -> StoredIons:
        """The ions of `Hits`, by their ids in ascending order."""
        shape = (len(ids), len(self.recipe.energies), self.recipe.peaks)
        ions = StoredIons([], [], np.empty(shape[::2], np.uint32), np.empty(shape, np.uint8))
        numbers, rows = np.divmod(ids, ROWS_PER_SHARD)
        for number in np.unique(numbers).tolist():
            shard, own = self.shard(number), numbers == number
            ions.candidates.extend(shard.candidates(rows[own]))
            ions.adducts.extend(map(parse_adduct, shard["adduct"][rows[own]]))
            ions.mz[own], ions.levels[own] = shard.mz[rows[own]], shard.levels[rows[own]]
        return ions

    def spectra(self, progress: Progress = no_progress) -> Iterator[PredictedSpectrum]:
        """By mass, adduct and energy, with linear intensities."""
        model = self.recipe.model[:12]
        for number in range(len(self._facts)):
            shard = self.read_shard(number)
            rows = np.flatnonzero(shard["problem"] == "")
            for row, found in zip(rows, shard.candidates(rows), strict=True):
                structure, precursor_mz = found.structure, float(shard["precursor_mz"][row])
                identity = (found.name, structure.smiles, structure.inchikey, structure.formula, found.database_id)
                ion, by_mz = (parse_adduct(shard["adduct"][row]), precursor_mz), shard.mz[row].argsort()
                mz = shard.mz[row, by_mz] * MZ_UNIT
                linear = np.square(np.square(shard.levels[row][:, by_mz] / TOP_LEVEL))
                for condition, intensity in zip(self.recipe.conditions(precursor_mz), linear, strict=True):
                    kept = intensity >= WEAKEST_PEAK
                    yield PredictedSpectrum(*identity, *ion, condition, model, mz[kept], intensity[kept])
            progress("Reading shards", number + 1, len(self._facts))

    def export(self, output: str | Path, progress: Progress = no_progress) -> int:
        """Write an .msp or .mgf file, and return the number of spectra."""
        return write_spectra(output, self.spectra(progress))

    def info(self) -> dict[str, Any]:
        return self.manifest.info()

    def summary(self) -> list[str]:
        lines = [
            "Read {rows_read:,} rows: {structures:,} structures, {rows_merged:,} merged, {rows_rejected:,} rejected.",
            "The library holds {spectra:,} spectra; {ions_rejected:,} ions could not be predicted.",
        ]
        info = self.info()
        listed = [f"Rows and reasons are in {self.folder / REJECTED}."] * bool(
            info["rows_rejected"] + info["ions_rejected"]
        )
        return [line.format(**info) for line in lines] + listed

    def _read_index(self, numbers: range, polarity: int) -> Index:
        return Index(((number, self.read_shard(number)) for number in numbers), self.recipe, polarity)
