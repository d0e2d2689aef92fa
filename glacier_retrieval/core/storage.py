"""Named arrays in a safetensors file that states its kind, format version and checksum."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from candidates.atomic import atomic_path
from candidates.errors import InputError

_HEADER = "glacier_retrieval"


def save_arrays(path: str | Path, kind: str, version: int, arrays: Mapping[str, np.ndarray], facts: Any) -> None:
    """`facts` is anything that JSON can hold."""
    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    text = json.dumps(facts)
    header = {_HEADER: kind, "format_version": str(version), "facts": text, "crc32": _checksum(arrays, text)}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(arrays, header))


def load_arrays(path: str | Path, kind: str, version: int) -> tuple[dict[str, np.ndarray], Any]:
    """Open a file of any format up to `version`."""
    if not Path(path).is_file():
        raise InputError(f"There is no {kind} file at {path}.")
    if _stored_kind(path) != kind:
        raise InputError(f"{path} is not a glacier-retrieval {kind} file, or is damaged.")
    with safe_open(path, "np") as file:
        header = file.metadata()
        if header.get("format_version") not in map(str, range(1, version + 1)):
            raise InputError(f"{path} is a {kind} file of a newer format; upgrade glacier-retrieval to read it.")
        arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
    if header.get("crc32") != _checksum(arrays, header.get("facts", "")):
        raise InputError(f"{path} is damaged (its checksum does not match); copy or make it again.")
    return arrays, json.loads(header["facts"])


def is_safetensors(path: str | Path) -> bool:
    """True also of a file that is cut short: a header's length, then JSON."""
    with Path(path).open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _stored_kind(path: str | Path) -> str | None:
    try:
        with safe_open(path, "np") as file:
            return (file.metadata() or {}).get(_HEADER)
    except (SafetensorError, OSError):
        return None


def _checksum(arrays: Mapping[str, np.ndarray], text: str) -> str:
    crc = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(array.tobytes(), zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), crc))
    return f"{crc:08x}"
