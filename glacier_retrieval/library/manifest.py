"""The file that says what a library holds, how it was made, and which shards are done."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from candidates.atomic import atomic_path
from candidates.errors import InputError
from candidates.progress import Progress
from glacier_retrieval import __version__
from glacier_retrieval.library.recipe import Energy, Recipe

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_KIND = "glacier-retrieval library"


class ShardFacts(NamedTuple):
    number: int
    lowest_mass: float
    highest_mass: float
    ions: int  # that have spectra
    failures: int  # ions that have none
    size: int  # bytes
    crc32: int

    def path(self, folder: Path) -> Path:
        return folder / "shards" / f"{self.number // 1000:03}" / f"{self.number:06}.parquet"

    def read(self, folder: Path) -> bytes:
        path, remedy = self.path(folder), "run the same `glacier library build` again to mend it."
        if not path.is_file():
            raise InputError(f"The shard {path} is missing; {remedy}")
        if zlib.crc32(content := path.read_bytes()) != self.crc32:
            raise InputError(f"The shard {path} is damaged; {remedy}")
        return content


@dataclass
class Manifest:
    recipe: Recipe
    inputs: list[list[str]]  # the name and SHA-256 of each
    shard_size: int  # structures
    release: str = __version__
    fingerprint: str = ""  # of the sorted structures; empty until they are sorted
    columns: list[str] = field(default_factory=list)  # the structures' further columns
    rows: int = 0
    unreadable: int = 0  # rows
    structures: int = 0
    complete: bool = False
    shards: dict[int, ShardFacts] = field(default_factory=dict)

    @property
    def planned(self) -> int:
        """The number of shards once it is complete."""
        return -(-self.structures // self.shard_size)

    @property
    def ions(self) -> int:
        """Those that have spectra so far."""
        return sum(facts.ions for facts in self.shards.values())

    def info(self) -> dict[str, Any]:
        recipe, shards = self.recipe, self.shards.values()
        return {
            "format": FORMAT_VERSION,
            "built_by": f"glacier-retrieval {self.release}",
            "complete": self.complete,
            "shards_done": len(shards),
            "shards": self.planned,
            "inputs": [name for name, _ in self.inputs],
            "model": recipe.model,
            "adducts": list(recipe.adducts),
            "energies": list(map(str, recipe.energies)),
            "instrument": recipe.instrument,
            "rows_read": self.rows,
            "rows_rejected": self.unreadable,
            "rows_merged": self.rows - self.unreadable - self.structures,
            "structures": self.structures,
            "ions_rejected": sum(facts.failures for facts in shards),
            "spectra": self.ions * len(recipe.energies),
            "bytes": sum(facts.size for facts in shards),
        }

    def damaged(self, folder: Path, progress: Progress) -> dict[int, str]:
        """What is wrong with each shard that is not as it was written."""
        faults = {}
        for checked, facts in enumerate(self.shards.values(), 1):
            try:
                facts.read(folder)
            except InputError as error:
                faults[facts.number] = str(error)
            progress("Checking shards", checked, len(self.shards))
        return faults

    def save(self, folder: Path) -> None:
        content = vars(self) | {"recipe": asdict(self.recipe), "shards": sorted(self.shards.values())}
        header = {"kind": _KIND, "format_version": FORMAT_VERSION, "crc32": _checksum(content)}
        with atomic_path(folder / MANIFEST) as scratch:
            scratch.write_text(json.dumps(header | content), encoding="ascii")

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} is not a library, as it has no {MANIFEST}; see `glacier library build`.")
        try:
            content = dict(json.loads(path.read_bytes()))
            kind, version, crc32 = (content.pop(key) for key in ("kind", "format_version", "crc32"))
            is_later = kind == _KIND and version > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            is_later, content, crc32 = False, {}, None
        if is_later:
            raise InputError(f"{folder} was built by a later release (format {version}); upgrade glacier-retrieval.")
        if crc32 != _checksum(content):
            raise InputError(f"{path} is damaged or not a library's; restore it, or build into another folder.")
        recipe = content["recipe"]
        energies = tuple(Energy(unit, tuple(steps)) for unit, steps in recipe["energies"])
        content["recipe"] = Recipe(**recipe | {"adducts": tuple(recipe["adducts"]), "energies": energies})
        content["shards"] = {facts[0]: ShardFacts(*facts) for facts in content["shards"]}
        return cls(**content)


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
