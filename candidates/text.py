"""Open a user's text file, whatever its compression and encoding."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes
from xopen import xopen

from candidates.errors import InputError


def open_text(path: str | Path) -> TextIO:
    with xopen(path, "rb", threads=0) as file:
        match = from_bytes(file.read(1 << 20), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path} is not a text file.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return xopen(path, "rt", threads=0, encoding=encoding, errors="replace")
