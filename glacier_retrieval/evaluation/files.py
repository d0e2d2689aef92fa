"""The files of a result: the summary, each query's ranks and the top-k plot."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from candidates.atomic import atomic_path
from candidates.writing import write_table
from glacier_retrieval.evaluation.benchmark import Case
from glacier_retrieval.evaluation.outcomes import Outcome
from glacier_retrieval.evaluation.summary import Summary
from glacier_retrieval.evaluation.table import LABELS, title

_RANK_COLUMNS = {
    **dict.fromkeys(("identifier", "skeleton", "adduct", "status", "note"), str),
    **dict.fromkeys(("candidates", "best_rank", "worst_rank", "default_best_rank", "default_worst_rank"), int),
}


class ResultFiles(NamedTuple):
    summary: Path
    ranks: Path
    plot: Path
    journal: Path

    @classmethod
    def beside(cls, output: Path) -> "ResultFiles":
        stem = str(output).removesuffix(".json")
        return cls(output, Path(f"{stem}.ranks.tsv"), Path(f"{stem}.top-k.png"), Path(f"{output}.resume"))

    def write(self, summary: Summary, outcomes: Mapping[Case, Outcome]) -> None:
        write_table(self.ranks, _RANK_COLUMNS | dict.fromkeys(summary["similarity"], float), _rank_rows(outcomes))
        _plot(self.plot, summary)
        with atomic_path(self.summary) as scratch:
            scratch.write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
        self.journal.unlink(missing_ok=True)


def _rank_rows(outcomes: Mapping[Case, Outcome]) -> Iterator[list[object]]:
    for case, outcome in outcomes.items():
        standings = [outcome["standings"].get(name, (None, None)) for name in ("protocol", "default_score")]
        yield [
            *(case.identifier, outcome["skeleton"], case.spectra[0].adduct, outcome["status"], outcome["note"]),
            outcome["candidates"],
            *(rank for standing in standings for rank in standing[:2]),
            *(round(sum(values) / len(values), 6) for values in outcome["similarities"].values()),
        ]


def _plot(path: Path, summary: Summary) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, curve in summary["curves"].items():
        if name != "default_score" or summary["default_score"]["outside_the_protocol"]:
            style = ":" if name in summary["controls"] else "-"
            axes.plot(range(1, len(curve) + 1), curve, style, label=LABELS[name])
    for row in summary["published"]:
        points = {int(k): rate for k, rate in row["figures"].items() if k.isdigit()}
        if points and row["group"] == "all":
            axes.plot(list(points), list(points.values()), "o", label=f"{row['method']} (published)")
    axes.set(title=title(summary), xlabel="k", ylabel="Hit rate at k", ylim=(0, 1.02), xticks=[1, 5, 10, 15, 20])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png", dpi=150)
