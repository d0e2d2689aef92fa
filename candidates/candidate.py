"""What a look-up returns, and what every source of candidates offers."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from candidates.errors import InputError
from candidates.formulas import formula_mass, hill_formula
from candidates.standardise import Structure

# Literature and patent counts as PubChemLite, PubChem's API and PubChem's CSV export name them.
_COUNT_COLUMN = re.compile(r"(?:pub_?med|literature|patent)_?count$|^(?:pclid|gpid)cnt$")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[,.'\s](?=\d{3}\b)")  # counts are whole, so 1.234 is not ambiguous


class SourceUnavailable(InputError):
    """A remote source gave no answer, which is not the same as having no candidates."""


@dataclass(frozen=True, slots=True)
class Candidate:
    structure: Structure
    name: str
    database_id: str
    extra: dict[str, str]  # the database's other columns
    popularity: float | None  # papers and patents; None if the database does not count them


class Source(ABC):
    """A look-up gives one candidate a skeleton, ordered by mass and then InChIKey."""

    columns: tuple[str, ...] = ()  # the keys of `Candidate.extra`
    fingerprint: str  # changes when the content does

    @property
    def messages(self) -> list[str]:
        """Lines to show the user when the run ends."""
        return []

    @abstractmethod
    def by_mass(self, low: float, high: float, charge: int = 0) -> list[Candidate]:
        """Structures of this charge with low <= mass <= high. A charge of 1 gives the permanent cations."""

    def by_formula(self, formula: str, charge: int = 0) -> list[Candidate]:
        formula = hill_formula(formula)
        mass = formula_mass(formula)
        return [found for found in self.by_mass(mass, mass, charge) if found.structure.formula == formula]


def popularity(extra: Mapping[str, str]) -> float | None:
    """The sum of a row's literature and patent counts, or None if it has none."""
    counts = []
    for column in filter(_COUNT_COLUMN.search, extra):
        with suppress(ValueError):
            counts.append(float(_THOUSANDS_MARK.sub("", extra[column] or "0").replace(",", ".")))
    usable = [count for count in counts if 0 <= count < math.inf]
    return sum(usable) if usable else None


def log_prior(candidates: Sequence[Candidate]) -> np.ndarray:
    """Log probabilities over one list, in proportion to 1 + popularity: [candidates].

    A candidate from a database without counts gets the mean log weight of the others, so that a lab's own
    compounds are neither favoured nor buried.
    """
    weights = np.log1p(np.array([found.popularity for found in candidates], dtype=float))
    known = weights[~np.isnan(weights)]
    weights = np.nan_to_num(weights, nan=known.mean() if known.size else 0.0)
    return weights - np.logaddexp.reduce(weights)
