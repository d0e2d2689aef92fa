"""One annotation run, from queries to ranked rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from candidates.candidate import SourceUnavailable
from candidates.progress import Progress
from candidates.writing import further_columns
from glacier_retrieval.annotation.features import Feature, Features
from glacier_retrieval.annotation.journal import Journal
from glacier_retrieval.annotation.matching import Block, fit_block
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.annotation.shortlists import Entry, Search, Shortlist
from glacier_retrieval.annotation.stored import LibrarySearch
from glacier_retrieval.annotation.table import COLUMNS, Row, feature_rows
from glacier_retrieval.prediction.engine import Engine

# A block ends once it is worth a round of prediction and the next feature shares none of its ions.
ENOUGH_IONS = 8192
# Past these it ends regardless, to bound memory; only then is an ion predicted a second time.
MAX_IONS, MAX_FEATURES, MAX_PAIRS = 200_000, 20_000, 2_000_000


class Run:
    def __init__(
        self, features: Features, search: Search, engine: Engine, settings: Settings, journal: Path | None = None
    ) -> None:
        self.features, self.search, self.engine, self.settings = features, search, engine, settings
        self.columns = COLUMNS | dict.fromkeys(further_columns(COLUMNS, search.columns).values(), str)
        self.statuses = Counter[str]()  # of features
        self.resumed = self.unanswered = 0  # features taken from the journal; features whose database was unreachable
        self._journal = Journal(journal, f"{settings} {search.fingerprint} {engine.model.sha256} {engine.device.type}")

    def rank(self, progress: Progress, report: Callable[[str], None]) -> None:
        """Rank every feature that the journal does not hold yet."""
        total = len(self.features)
        for block in self._blocks():
            done = self.statuses.total()

            def advance(share: float, done: int = done, size: int = len(block.features)) -> None:
                progress("Ranking features", done + int(share * size), total)

            advance(0)
            if isinstance(self.search, LibrarySearch):
                fits = self.search.fits(block)
            else:
                fits = fit_block(block, self.engine, self.settings, advance)
            self._journal.record(
                (feature, self._counted(feature_rows(feature, shortlist, fit, self.settings, report)))
                for feature, shortlist, fit in zip(block.features, block.shortlists, fits, strict=True)
            )

    def results(self) -> Iterator[tuple[Feature, list[Row]]]:
        """After `rank`: every feature with its rows, in the order of the input."""
        return ((feature, self._journal[feature]) for feature in self.features.in_order())

    def table(self) -> Iterator[list[object]]:
        return ([row.get(column) for column in self.columns] for _, rows in self.results() for row in rows)

    def summary(self) -> str:
        resumed = f" {self.resumed:,} were taken from an interrupted run." if self.resumed else ""
        return summarise(self.statuses) + resumed

    def close(self) -> None:
        self._journal.close()
        self.features.close()

    def _blocks(self) -> Iterator[Block]:
        block = Block()
        for feature in self.features.by_mz():
            if feature in self._journal:
                self._counted(self._journal[feature])
                self.resumed += 1
                continue
            shortlist = self._shortlist(feature)
            if _is_full(block, shortlist.entries):
                yield block
                block = Block()
            block.add(feature, shortlist)
        if block.features:
            yield block

    def _shortlist(self, feature: Feature) -> Shortlist:
        if feature.status != "ok":
            return Shortlist()
        try:
            return self.search.shortlist(feature)
        except SourceUnavailable as error:
            self.unanswered += 1
            return Shortlist(notes=[str(error).rstrip(".")], status="error")

    def _counted(self, rows: list[Row]) -> list[Row]:
        self.statuses[rows[0]["status"]] += 1
        return rows


def summarise(statuses: Counter[str]) -> str:
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in ("ok", "no_candidates", "skipped", "error"))
    return f"{statuses.total():,} feature{'s' * (statuses.total() != 1)}: {counts}."


def _is_full(block: Block, coming: Iterable[Entry]) -> bool:
    if len(block.ions) >= MAX_IONS or len(block.features) >= MAX_FEATURES or block.pairs >= MAX_PAIRS:
        return True
    ions = [entry.ion for entry in coming]
    return len(block.ions) >= ENOUGH_IONS and bool(ions) and block.numbers.keys().isdisjoint(ions)
