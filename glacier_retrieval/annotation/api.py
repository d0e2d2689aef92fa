"""`annotate`, and the set-up that it shares with the command."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from candidates.sources import open_sources
from glacier_retrieval.annotation.analogues import AnalogueSearch
from glacier_retrieval.annotation.features import Features
from glacier_retrieval.annotation.listed import ListSearch
from glacier_retrieval.annotation.options import parse_overrides
from glacier_retrieval.annotation.run import Run
from glacier_retrieval.annotation.settings import Settings, parse_tolerance
from glacier_retrieval.annotation.shortlists import DatabaseSearch, Search
from glacier_retrieval.annotation.stored import LibrarySearch
from glacier_retrieval.library.reading import Library
from glacier_retrieval.prediction.engine import Engine
from glacier_retrieval.spectra.matchms import read_matchms
from glacier_retrieval.spectra.query import Query
from glacier_retrieval.spectra.reading import read_queries

if TYPE_CHECKING:
    from matchms import Spectrum
    from pandas import DataFrame

    Queries: TypeAlias = Iterable[Query] | Iterable[Spectrum] | Iterable[str | Path] | Spectrum | str | Path

_DTYPES = {str: "string", int: "Int64", float: "float64"}
_WARNED_LINES = 20


def annotate(queries: "Queries", *, precursor_mz: float | None = None, **options: Any) -> "DataFrame":
    """Rank candidate structures for each feature, and return the result table.

    `queries` come from `read_queries`, are matchms spectra, or are the paths of files. The options are those of
    `start_run`, named as on the command line. Rejected candidates are reported in one warning.
    """
    lines: list[str] = []
    with closing(start_run(as_queries(queries, precursor_mz), warn=lines.append, **options)) as run:
        hits = _frame(run.columns, run.table())
        if lines := lines + run.search.messages:
            more = [f"... and {len(lines) - _WARNED_LINES:,} more."] * (len(lines) > _WARNED_LINES)
            warnings.warn("\n".join(lines[:_WARNED_LINES] + more), stacklevel=2)
        return hits


def search_library(
    library: str | Path | Library, queries: "Queries", *, precursor_mz: float | None = None, **options: Any
) -> "DataFrame":
    """Find each feature's analogues: the library's most similar spectra, whatever their precursor.

    `queries` are as for `annotate`. The options are those of `AnalogueSearch`, named as on the command line.
    """
    run = AnalogueSearch(library, as_queries(queries, precursor_mz), **options)
    return _frame(run.columns, run.table())


def start_run(
    queries: Iterable[Query],
    *,
    db: str | Path | Sequence[str | Path] | None = None,
    candidates: str | Path | None = None,
    library: str | Path | Library | None = None,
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
    warn: Callable[[str], None],
) -> Run:
    """Check every option, then read and rank. The run that is returned holds the results until it is closed."""
    if not isinstance(candidates, str | Path | None) or not isinstance(db, str | Path | Sequence | None):
        raise InputError("db and candidates take names or paths; save a table first, as with DataFrame.to_parquet.")
    if bool(db) + bool(candidates) + (library is not None) > 1:
        raise InputError("Give only one of --db, --candidates and --library.")
    overrides = parse_overrides(adduct, ion_mode, formula, energy, instrument)
    settings = Settings(ppm, parse_tolerance(fragment_tolerance), top, similarity, bin_width, popularity_prior)
    engine, stored = Engine.load(model, device), None if library is None else Library.of(library)
    if stored is not None and model and stored.recipe.model != engine.model.sha256:
        raise InputError(f"{stored.folder} was not predicted by the model {model}; leave out --model.")
    features = Features(queries, overrides, progress)
    search: Search
    if stored is not None:
        search = LibrarySearch(stored, settings, engine.model.sha256)
    elif candidates:
        search = ListSearch(candidates, features.ids(), warn, progress)
    else:
        search = DatabaseSearch(open_sources([db] if isinstance(db, str | Path) else db or (), progress), ppm)
    run = Run(features, search, engine, settings, journal)
    run.rank(progress, warn)
    return run


def _frame(columns: Mapping[str, type], rows: Iterable[list[object]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows, columns=list(columns)).astype({column: _DTYPES[kind] for column, kind in columns.items()})


def as_queries(given: Any, precursor_mz: float | None = None) -> Iterator[Query]:
    items = iter([given] if hasattr(given, "peaks") or isinstance(given, Query | str | Path) else given)
    first = next(items, None)
    if first is None:
        raise InputError("There are no queries; note that the iterator of read_queries can be used only once.")
    if isinstance(first, str | Path):
        return read_queries(first, *items, precursor_mz=precursor_mz)
    return chain([first], items) if isinstance(first, Query) else read_matchms(chain([first], items))
