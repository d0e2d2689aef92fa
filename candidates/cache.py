"""Where fetched databases and PubChem's answers are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

FETCHABLE = ("pubchemlite", "coconut", "chebi", "pubchem")


def cache_folder() -> Path:
    return Path(os.environ.get("GLACIER_CACHE") or user_cache_path("glacier-retrieval", appauthor=False)).expanduser()


def database_path(name: str) -> Path:
    return cache_folder() / "databases" / f"{name}.parquet"
