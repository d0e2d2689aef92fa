"""Open databases by name or path, and search several as one."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from candidates.build import build_in_memory
from candidates.cache import FETCHABLE, database_path
from candidates.candidate import Candidate, Source, SourceUnavailable, log_prior
from candidates.errors import InputError
from candidates.merging import highest_popularity
from candidates.progress import Progress, no_progress
from candidates.starter import Starter
from candidates.store import Store, is_store

__all__ = ["Candidate", "Source", "SourceUnavailable", "log_prior", "open_sources"]


def open_sources(names: Sequence[str | Path], progress: Progress = no_progress) -> Source:
    """Each name is `starter`, `pubchem-live`, a fetched database, a built database or a structure file.

    With no names, the starter database is used.
    """
    return Combined([_open(name, progress) for name in dict.fromkeys(names or ["starter"])])


def _open(name: str | Path, progress: Progress) -> Source:
    if name == "starter":
        return Starter()
    if name == "pubchem-live":
        from candidates.pubchem import PubChem  # loads the network libraries

        return PubChem(progress=progress)
    if name in FETCHABLE:
        if not database_path(str(name)).is_file():
            raise InputError(f"The database {name} has not been fetched; run `glacier db fetch {name}`.")
        return Store(database_path(str(name)))
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"'{name}' is neither a file nor one of starter, pubchem-live, {', '.join(FETCHABLE)}.")
    return Store(path) if is_store(path) else StructureFile(path, progress)


class StructureFile(Source):
    """A plain structure file, built into a database for this run only."""

    def __init__(self, path: Path, progress: Progress) -> None:
        self._store, self._tally = build_in_memory(path, progress)
        self.columns, self.fingerprint = self._store.columns, self._store.fingerprint

    @property
    def messages(self) -> list[str]:
        return self._tally.rejection_lines()

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        return self._store.by_mass(low, high, charge)


class Combined(Source):
    """Sources merged by skeleton. Where several have a value for a field, the first one's is kept."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self.columns = tuple(dict.fromkeys(column for source in sources for column in source.columns))
        self.fingerprint = hashlib.sha256("\n".join(source.fingerprint for source in sources).encode()).hexdigest()

    @property
    def messages(self) -> list[str]:
        # Beside another database, the starter's size is no news.
        speakers = [source for source in self._sources if not isinstance(source, Starter)] or self._sources
        return [message for source in speakers for message in source.messages]

    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        return self._gather(lambda source: source.by_mass(low, high, charge))

    def by_formula(self, formula: str, charge: int = 0) -> list[Candidate]:
        return self._gather(lambda source: source.by_formula(formula, charge))

    def _gather(self, look_up: Callable[[Source], list[Candidate]]) -> list[Candidate]:
        by_skeleton: dict[str, list[Candidate]] = {}
        for source in self._sources:
            for found in look_up(source):
                by_skeleton.setdefault(found.structure.skeleton, []).append(found)
        merged = map(self._combine, by_skeleton.values())
        return sorted(merged, key=lambda found: (found.structure.mass, found.structure.inchikey))

    def _combine(self, same: list[Candidate]) -> Candidate:
        if len(same) == 1 and len(same[0].extra) == len(self.columns):
            return same[0]
        return Candidate(
            structure=same[0].structure,
            name=_first([found.name for found in same]),
            database_id=_first([found.database_id for found in same]),
            extra={column: _first([found.extra.get(column, "") for found in same]) for column in self.columns},
            popularity=highest_popularity(found.popularity for found in same),
        )


def _first(values: list[str]) -> str:
    return next(filter(None, values), "")
