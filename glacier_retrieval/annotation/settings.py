"""What the user chooses about the search and the ranking."""

import math
import re
from dataclasses import dataclass

from candidates.errors import InputError
from glacier_retrieval.scoring.similarity import Tolerance

SIMILARITIES = ("likelihood", "entropy", "cosine")
MAX_PPM = 1000.0


@dataclass(frozen=True)
class Settings:
    ppm: float = 10.0
    fragment_tolerance: Tolerance = Tolerance()
    top: int = 10  # 0 keeps every candidate
    similarity: str = "likelihood"
    bin_width: float | None = None  # compare bins of this width instead of matching peaks by tolerance
    popularity_prior: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.ppm <= MAX_PPM:
            raise InputError(f"The precursor tolerance must be above 0 and at most {MAX_PPM:.0f} ppm, not {self.ppm}.")
        if self.top < 0:
            raise InputError(f"The number of hits must be 0 (for all) or more, not {self.top}.")
        if self.similarity not in SIMILARITIES:
            raise InputError(f"'{self.similarity}' is not a similarity; use one of {', '.join(SIMILARITIES)}.")
        if self.bin_width is not None and not 0 < self.bin_width < math.inf:
            raise InputError(f"The bin width must be a positive number of Da, not {self.bin_width}.")


def parse_tolerance(text: str | float | None) -> Tolerance:
    """`0.01` and `0.01Da`, `5mDa` or `20ppm`."""
    if text is None:
        return Tolerance()
    match = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) *(da|mda|ppm|)", str(text).strip().lower())
    if not match or not 0 < float(match[1]) <= (1 if match[2] in ("", "da") else 1000):
        raise InputError(f"'{text}' is not a fragment tolerance of at most 1 Da; write it like 0.01, 5mDa or 20ppm.")
    value = float(match[1])
    return Tolerance(0, value) if match[2] == "ppm" else Tolerance(value / 1000 if match[2] == "mda" else value, 0)
