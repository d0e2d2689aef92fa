"""Open a user's text file, whatever its compression and encoding."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes
from xopen import xopen

from candidates.errors import InputError

_SAMPLE_BYTES = 1 << 20


def open_text(path: str | Path) -> TextIO:
    if Path(path).is_fifo() or Path(path).is_char_device():  # reading the sample would swallow the start
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice; save it as a file first.")
    try:
        with xopen(path, "rb", threads=0) as file:
            sample = file.read(_SAMPLE_BYTES)
    except Exception as error:  # each decompressor has errors of its own, with no common base
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(0x80, 0x100)))  # it may end in the middle of a character
    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None and b"\0" in sample:
        raise InputError(f"{path} is not a text file.")
    encoding = "utf_8_sig" if match is None or match.encoding == "utf_8" else match.encoding
    return xopen(path, "rt", threads=0, encoding=encoding, errors="replace")
