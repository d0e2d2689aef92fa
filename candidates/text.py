"""Open a user's text file, whatever its compression and encoding."""

import lzma
import zlib
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes
from xopen import xopen

from candidates.errors import InputError

# What reading raises when a file is forbidden, or its compressed data is damaged or cut short.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)


def open_text(path: str | Path) -> TextIO:
    try:
        with xopen(path, "rb", threads=0) as file:
            sample = file.read(1 << 20)
    except READ_ERRORS as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path} is not a text file.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return xopen(path, "rt", threads=0, encoding=encoding, errors="replace")
