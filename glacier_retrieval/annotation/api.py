"""`annotate`, and the set-up that it shares with the command."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from candidates.sources import open_sources
from glacier_retrieval.annotation.features import Features
from glacier_retrieval.annotation.listed import ListSearch
from glacier_retrieval.annotation.run import Run
from glacier_retrieval.annotation.settings import Settings, parse_tolerance
from glacier_retrieval.annotation.shortlists import DatabaseSearch, Search
from glacier_retrieval.core.adducts import parse_adduct
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.spectra.matchms import read_matchms
from glacier_retrieval.spectra.overrides import Overrides
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.reading import read_queries

if TYPE_CHECKING:
    from matchms import Spectrum
    from pandas import DataFrame

POLARITIES = {None: 0, "positive": 1, "negative": -1}
_DTYPES = {str: "string", int: "Int64", float: "float64"}
_WARNED_LINES = 20


def annotate(queries: "Iterable[Query] | Iterable[Spectrum] | Spectrum | str | Path", **options: Any) -> "DataFrame":
    """Rank candidate structures for each feature, and return the result table.

    `queries` come from `read_queries`, are matchms spectra, or are a file's path. The options are those of
    `start_run`, named as on the command line. Rejected candidates are reported in one warning.
    """
    from pandas import DataFrame

    lines: list[str] = []
    with closing(start_run(_as_queries(queries), report=lines.append, **options)) as run:
        hits = DataFrame(run.table(), columns=list(run.columns))
        if lines := lines + run.search.messages:
            more = [f"... and {len(lines) - _WARNED_LINES:,} more."] * (len(lines) > _WARNED_LINES)
            warnings.warn("\n".join(lines[:_WARNED_LINES] + more), stacklevel=2)
        return hits.astype({column: _DTYPES[kind] for column, kind in run.columns.items()})


def start_run(
    queries: Iterable[Query],
    *,
    db: str | Path | Sequence[str | Path] = (),
    candidates: str | Path | None = None,
    adduct: str | Sequence[str] = (),
    ion_mode: str | None = None,
    formula: str | None = None,
    energy: float | str | None = None,
    instrument: str | None = None,
    ppm: float = Settings.ppm,
    fragment_tolerance: float | str | None = None,
    top: int = Settings.top,
    similarity: str = Settings.similarity,
    bin_width: float | None = None,
    popularity_prior: bool = False,
    model: str | Path | None = None,
    device: str = "auto",
    journal: Path | None = None,
    progress: Progress = no_progress,
    report: Callable[[str], None],
) -> Run:
    """Check every option, then read and rank. The run that is returned holds the results until it is closed."""
    if db and candidates:
        raise InputError("Give either --db or --candidates, not both.")
    if ion_mode not in POLARITIES:
        raise InputError(f"The ion mode must be positive or negative, not '{ion_mode}'.")
    polarity = POLARITIES[ion_mode]
    adducts = tuple(parse_adduct(text, polarity) for text in ([adduct] if isinstance(adduct, str) else adduct or ()))
    overrides = Overrides(adducts, polarity, formula or "", "" if energy is None else str(energy), instrument or "")
    settings = Settings(ppm, parse_tolerance(fragment_tolerance), top, similarity, bin_width, popularity_prior)
    engine, features = Engine.load(model, device), Features(queries, overrides, progress)
    search: Search
    if candidates:
        search = ListSearch(candidates, report, progress)
    else:
        search = DatabaseSearch(open_sources([db] if isinstance(db, str | Path) else db, progress), ppm)
    run = Run(features, search, engine, settings, journal)
    run.rank(progress, report)
    return run


def _as_queries(given: Any) -> Iterator[Query]:
    if isinstance(given, str | Path):
        return read_queries(given)
    items = iter([given] if hasattr(given, "peaks") or isinstance(given, Query) else given)
    first = next(items, None)
    if first is None:
        raise InputError("There are no queries; note that the iterator of read_queries can be used only once.")
    return chain([first], items) if isinstance(first, Query) else read_matchms(chain([first], items))
