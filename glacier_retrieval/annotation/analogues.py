"""The open search of a library: for each feature, the most similar spectra whatever their precursor."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from candidates.errors import InputError
from candidates.parallel import batched
from candidates.progress import Progress, no_progress
from candidates.writing import further_columns
from glacier_retrieval.annotation.features import Feature, Features
from glacier_retrieval.annotation.matching import MEASURES, SCORED_PEAKS, Fit
from glacier_retrieval.annotation.options import parse_overrides
from glacier_retrieval.annotation.run import summarise
from glacier_retrieval.annotation.settings import Settings, parse_tolerance
from glacier_retrieval.annotation.shortlists import Entry, Shortlist
from glacier_retrieval.annotation.stored import energy_notes, measure_stored
from glacier_retrieval.annotation.table import COLUMNS, Row, feature_rows
from glacier_retrieval.library.index import Hits, Method, Target
from glacier_retrieval.library.reading import Library, StoredIons
from glacier_retrieval.spectra.query import Query

MAX_TOP = 1000
_HITS_PER_STEP = 100_000  # the library is read once for so many
# They speak of being the very structure, which an analogue is not meant to be.
_LEFT_OUT = ("confidence", "ppm_error", "n_candidates")
_OWN_COLUMNS = {"library_precursor_mz": float, "mass_difference": float}


class AnalogueSearch:
    def __init__(
        self,
        library: str | Path | Library,
        queries: Iterable[Query],
        *,
        adduct: str | Sequence[str] = (),
        ion_mode: str | None = None,
        energy: float | str | None = None,
        fragment_tolerance: float | str | None = None,
        top: int = Settings.top,
        exact: bool = False,
        progress: Progress = no_progress,
    ) -> None:
        if not 1 <= top <= MAX_TOP:
            raise InputError(f"The number of hits must be from 1 to {MAX_TOP:,}, not {top}.")
        self._library, self._progress = Library.of(library), progress
        # Unlike the likelihood, entropy similarity means the same from one feature to the next, so it can be filtered.
        self._settings = settings = Settings(Settings.ppm, parse_tolerance(fragment_tolerance), top, "entropy")
        self._method = Method(settings.fragment_tolerance, SCORED_PEAKS, top, exact=exact)
        self._features = Features(queries, parse_overrides(adduct, ion_mode, None, energy, None), progress)
        fixed = {column: kind for column, kind in COLUMNS.items() if column not in _LEFT_OUT} | _OWN_COLUMNS
        self._further = further_columns(COLUMNS | fixed, self._library.columns)
        self.columns = fixed | dict.fromkeys(self._further.values(), str)
        self.statuses = Counter[str]()  # of features

    def table(self) -> Iterator[list[object]]:
        """Search, and yield the rows in the order of the input. This can be done once."""
        with closing(self._features):
            total = len(self._features)
            for features in batched(self._features.in_order(), _HITS_PER_STEP // max(self._settings.top, 10)):
                for feature, found in zip(features, self._search(features), strict=True):
                    rows = self._rows(feature, found)
                    self.statuses[rows[0]["status"]] += 1
                    self._progress("Searching features", self.statuses.total(), total)
                    yield from ([row.get(column) for column in self.columns] for row in rows)

    def summary(self) -> str:
        return summarise(self.statuses)

    def _search(self, features: list[Feature]) -> Iterator[StoredIons]:
        hits = Hits.none(len(features), self._settings.top)
        for polarity in (1, -1):
            asking = [n for n, f in enumerate(features) if f.status == "ok" and polarity in _polarities(f)]
            targets = [Target(features[n].monomer_mz, features[n].spectra) for n in asking]
            found = self._library.search(targets, polarity, self._method, self._progress)
            hits.ions[asking], hits.scores[asking] = Hits(hits.ions[asking], hits.scores[asking]).merged(found)
        ids = np.unique(hits.ions[hits.ions >= 0])
        ions = self._library.take(ids)
        return (ions.rows(ids.searchsorted(own[own >= 0])) for own in hits.ions)

    def _rows(self, feature: Feature, found: StoredIons) -> list[Row]:
        shortlist, fit = Shortlist(), Fit(np.empty(0), {})
        feature.notes = [
            note for note in feature.notes if not note.startswith(("adduct unknown", "formula ", "instrument"))
        ]
        if found.candidates:
            measures = measure_stored(feature, found.mz, found.levels, self._library.recipe, self._settings)
            sharing = np.flatnonzero(measures[:, MEASURES.index("matched_peaks")] > 0)
            shortlist.entries = [Entry(found.candidates[row], found.adducts[row]) for row in sharing]
            shortlist.notes, fit = energy_notes(feature, self._library.recipe), Fit(measures[sharing], {})
        if feature.status == "ok" and not shortlist.entries:
            shortlist.notes = ["no spectrum of this polarity in the library shares a peak"]
        rows = feature_rows(feature, shortlist, fit, self._settings, lambda _: None)
        entries = {entry.key: entry for entry in shortlist.entries}
        for row in rows[: len(entries)]:
            entry = entries[row["inchikey"], row["adduct"]]
            mz = entry.adduct.mz(entry.candidate.structure.mass)
            row |= {self._further[column]: cell for column, cell in entry.candidate.extra.items()}
            row |= {"library_precursor_mz": round(mz, 5), "mass_difference": round(feature.monomer_mz - mz, 5) + 0.0}
        return rows


def _polarities(feature: Feature) -> set[int]:
    return {adduct.charge for adduct in feature.adducts}
