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
    path = _writable(path)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    scratch.touch()
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_output(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Refuse, before any long work, an output that cannot be written or that would replace an input."""
    target = _writable(output)
    for path in map(Path, inputs):
        if path.resolve() == target or (path.exists() and target.exists() and path.samefile(target)):
            raise InputError(f"Writing {output} would overwrite {path}; choose another output.")


def _writable(path: str | Path) -> Path:
    path = Path(path).resolve()
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist; create it or choose another output.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"You may not write to the folder {path.parent}; choose another output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; choose another output.")
    return path
