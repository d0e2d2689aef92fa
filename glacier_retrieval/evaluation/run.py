"""Run a benchmark block by block, so that memory stays bounded and an interrupted run resumes."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from candidates.progress import Progress, no_progress
from glacier_retrieval.annotation.journal import Journal
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.evaluation.benchmark import Benchmark, Case
from glacier_retrieval.evaluation.block import Block
from glacier_retrieval.evaluation.lineups import Lineup, draw_strangers, line_up, standardise_truths
from glacier_retrieval.evaluation.outcomes import Outcome, block_outcomes
from glacier_retrieval.prediction.engine import Engine

FORMAT_VERSION = 1
# A block ends once it is worth a round of prediction and the next lineup shares none of its structures.
ENOUGH_STRUCTURES = 4096
# Past these it ends regardless, to bound memory; only then is an ion predicted a second time.
MAX_STRUCTURES, MAX_SPECTRA = 100_000, 5_000


def evaluate(
    benchmark: Benchmark,
    engine: Engine,
    *,
    journal: Path | None = None,
    report: Callable[[str], None],
    progress: Progress = no_progress,
) -> dict[Case, Outcome]:
    """The outcome of every case, in their order. Each case that is a miss by default goes to `report`."""
    protocol, total = benchmark.protocol, len(benchmark.cases)
    run = [FORMAT_VERSION, benchmark.name, protocol.name, benchmark.data, engine.model.sha256, engine.device.type]
    truths = standardise_truths(benchmark.cases)
    strangers = draw_strangers(truths)
    stored: Any  # keyed by cases here, which have a digest as features do
    with closing(Journal(journal, f"{json.dumps(run)} {Settings()}")) as stored:
        pending = [case for case in truths if case not in stored]
        if done := total - len(pending):
            report(f"{done:,} of {total:,} queries are taken from an interrupted run.")
        for lineups in _blocks(line_up(benchmark, pending)):

            def advance(share: float, done: int = done, size: int = len(lineups)) -> None:
                progress("Ranking queries", done + int(share * size), total)

            advance(0)
            usable = {case: lineup for case, lineup in lineups.items() if lineup.structures and not case.problem}
            fits = Block(usable, strangers, protocol.score).fit(engine, advance) if usable else {}
            stored.record((case, [row]) for case, row in block_outcomes(lineups, truths, fits, protocol).items())
            done += len(lineups)
        outcomes = {case: stored[case][0] for case in benchmark.cases}
    for case, outcome in outcomes.items():
        if not strangers:
            outcome["standings"].pop("shuffled_spectra", None)
        if outcome["status"] != "ok":
            verdict = "is not ranked" if outcome["status"] == "no_list" else "counts as a miss"
            report(f"{case.identifier} {verdict}. {outcome['note']}")
    return outcomes


def _blocks(runs: Iterable[tuple[list[Case], Lineup]]) -> Iterator[dict[Case, Lineup]]:
    block: dict[Case, Lineup] = {}
    structures, spectra = set[str](), 0
    for cases, lineup in runs:
        coming = [structure.smiles for structure in lineup.structures]
        is_apart = len(structures) >= ENOUGH_STRUCTURES and structures.isdisjoint(coming)
        for case in cases:
            if is_apart or len(structures) >= MAX_STRUCTURES or spectra >= MAX_SPECTRA:
                yield block
                block, structures, spectra, is_apart = {}, set(), 0, False
            if case is cases[0] or not block:
                structures.update(coming)
            block[case] = lineup
            spectra += len(case.spectra)
    if block:
        yield block
