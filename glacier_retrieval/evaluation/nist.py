"""NIST'20 as the GLACIER paper runs it: one split of one export, for the benchmark and for training."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from candidates.errors import InputError
from candidates.progress import Progress, no_progress
from candidates.sources import open_sources
from candidates.writing import write_table
from glacier_retrieval.evaluation.benchmark import Benchmark, Case, Protocol, file_facts, require_lists
from glacier_retrieval.evaluation.lists import Lists, NearestIsomers, read_lists
from glacier_retrieval.evaluation.nist_export import Entry, read_export
from glacier_retrieval.evaluation.published import nist_rows
from glacier_retrieval.evaluation.scores import PaperScore
from glacier_retrieval.evaluation.splits import NEW_SPLITS, draw_split, read_split
from glacier_retrieval.featurize.annotated import REQUIRED_COLUMNS, table_query

PROTOCOL = Protocol("paper", PaperScore(15_000), cutoffs=(*range(1, 11), 20), confidence=0.95, distinct=True)
# The published files, by their entries in train, val and test. The random one was remade in March 2026.
PUBLISHED_SPLITS = {
    (39_409, 4_560, 5_195): "random",
    (39_807, 4_430, 4_927): "random",
    (39_331, 4_917, 4_916): "scaffold",
}
TABLE_COLUMNS = ("identifier", *REQUIRED_COLUMNS, "instrument_type", "collision_energy", "fold")


class SplitExport:
    """The entries of an export that a split places. `split` is random, scaffold or a file."""

    def __init__(
        self, export: Path, split: str, seed: int, report: Callable[[str], None], progress: Progress = no_progress
    ) -> None:
        given = None if split in NEW_SPLITS else read_split(Path(split))
        entries, left_out = read_export(export, report, progress)
        self.path, self.folds = export, draw_split(entries, split, seed) if given is None else given
        self.entries: dict[str, Entry] = {}
        for entry in entries:
            if name := next((name for name in entry.identifiers if name in self.folds), None):
                self.entries[name] = entry
        if not self.entries:
            raise InputError(f"{split} names no entry of {export}; its ids must be nist_ and a NISTNO.")
        self.absent = Counter(fold for name, fold in self.folds.items() if name not in self.entries)
        if self.absent:
            report(f"{self.absent.total():,} entries of the split ({self.absent['test']:,} in test) are not exported.")
        self.facts: dict[str, Any] = {
            "export": file_facts(export),
            "split": {"kind": split, "seed": seed} if given is None else file_facts(Path(split)),
            "records_left_out": left_out,
            "entries_outside_the_split": len(entries) - len(self.entries),
        }

    def rows(self, name: str) -> Iterator[dict[str, str]]:
        """An entry's spectra in MassSpecGym's columns, so that training and the benchmark read them alike."""
        entry = self.entries[name]
        for energy, record in sorted(entry.by_energy.items()):
            cells = (name, record.mzs, record.intensities, entry.smiles, entry.adduct, record.precursor_mz)
            yield dict(zip(TABLE_COLUMNS, (*cells, "Orbitrap", str(energy), self.folds[name]), strict=True))

    def write(self, path: Path) -> None:
        rows = (list(row.values()) for name in self.entries for row in self.rows(name))
        write_table(path, dict.fromkeys(TABLE_COLUMNS, str), rows)

    def cases(self, fold: str) -> list[Case]:
        return [
            Case(
                name,
                entry.smiles,
                [table_query(cells, str(self.path), row) for row, cells in enumerate(self.rows(name), 1)],
                ("positive", "[M+H]+") if entry.adduct == "[M+H]+" else (_mode(entry.adduct),),
            )
            for name, entry in sorted(self.entries.items())
            if self.folds[name] == fold
        ]

    @property
    def published_split(self) -> str:
        """Random or scaffold, if this is a published split with all but a hundredth of its test entries found."""
        sizes = Counter(self.folds.values())
        is_whole = "sha256" in self.facts["split"] and self.absent["test"] <= sizes["test"] / 100
        return PUBLISHED_SPLITS.get((sizes["train"], sizes["val"], sizes["test"]), "") if is_whole else ""


def load(
    export: Path,
    split: str,
    *,
    db: Sequence[str | Path] = (),
    candidates: Path | None = None,
    seed: int = 0,
    fold: str = "test",
    report: Callable[[str], None],
    progress: Progress = no_progress,
) -> Benchmark:
    """Decoys are the lists of `candidates`, or else the nearest isomers in `db`."""
    lists: Lists
    if not candidates:  # before the long read, in case it is misnamed
        source = open_sources(db, progress)
        lists = NearestIsomers(source)
        origin = {"db": " ".join(Path(name).name for name in db), "fingerprint": source.fingerprint}
    data = SplitExport(export, split, seed, report, progress)
    cases = data.cases(fold)
    if not cases:
        raise InputError(f"{export} has no entry in the {fold} fold of this split.")
    if candidates:
        (lists, _), origin = read_lists(candidates, cases), file_facts(candidates)
        if not any(map(lists, cases)):  # the published tables omit some entries, so only this is refused
            require_lists(cases, lists, candidates)
    facts = {"fold": fold, **data.facts, "entries_not_exported": data.absent[fold], "candidates": origin}
    return Benchmark("nist20", PROTOCOL, cases, lists, facts, nist_rows(data.published_split) if fold == "test" else [])


def _mode(adduct: str) -> str:
    return "positive" if adduct.endswith("+") else "negative"
