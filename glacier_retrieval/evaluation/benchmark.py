"""What a benchmark consists of, whichever files it comes from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from candidates.errors import InputError
from glacier_retrieval.evaluation.published import Published
from glacier_retrieval.spectra.query import Query

if TYPE_CHECKING:  # worker processes import this module, and each would load torch
    from glacier_retrieval.evaluation.scores import Score

NAMED_IN_A_MESSAGE = 5


@dataclass(frozen=True)
class Protocol:
    name: str
    score: "Score"
    cutoffs: tuple[int, ...]  # the k of the hit rates that are reported
    confidence: float  # of the intervals
    jitter: float = 0.0  # the deviation of the noise that is added to each score
    distinct: bool = False  # whether candidates with one skeleton count as one


@dataclass(eq=False)
class Case:
    """One ranking to be made: the spectra of one ion, and the answer."""

    identifier: str
    smiles: str  # of the true structure, as written
    spectra: list[Query]
    groups: tuple[str, ...] = ()  # which are also reported apart

    @property
    def problem(self) -> str:
        """Why the spectra cannot be ranked, if so."""
        for query in self.spectra:
            if query.status != "ok":
                return f"{query.notes[0].rstrip('.')}."
        return "" if self.spectra[0].adduct else "It has no adduct."

    @cached_property
    def digest(self) -> bytes:
        """Its key in the journal, beside the hashes of the files."""
        return f"{self.identifier} {self.spectra[0].record}".encode()


@dataclass
class Benchmark:
    name: str
    protocol: Protocol
    cases: list[Case]
    candidates: Callable[[Case], Sequence[str]]  # SMILES; a case without any is left out of the hit rates
    data: dict[str, Any]  # the options and files that made it
    published: list[Published] = field(default_factory=list)  # none unless the data are the published ones


def file_facts(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return {"file": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def require_lists(cases: Sequence[Case], candidates: Callable[[Case], Sequence[str]], path: Path) -> None:
    if missing := [case.identifier for case in cases if not candidates(case)]:
        rest = len(missing) - NAMED_IN_A_MESSAGE
        names = ", ".join(missing[:NAMED_IN_A_MESSAGE]) + (f" and {rest:,} more" if rest > 0 else "")
        raise InputError(f"{path} has no candidates for {names}; give the lists that belong to these spectra.")
