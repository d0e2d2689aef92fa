"""Outputs appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from candidates.errors import InputError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch file beside `path`, which replaces it if the block ends without an error."""
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist; create it or choose another output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; choose another output.")
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    scratch.touch()
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_overwriting(output: str | Path, inputs: Iterable[str | Path]) -> None:
    target = Path(output).resolve()
    for path in map(Path, inputs):
        if path.resolve() == target or (path.exists() and target.exists() and path.samefile(target)):
            raise InputError(f"Writing {output} would overwrite {path}; choose another output.")
