"""Identify small molecules from MS/MS spectra.

Names are imported on first use, so that `--help` is instant and training needs neither RDKit nor matchms.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from candidates.errors import InputError
    from glacier_retrieval.annotation.api import annotate, search_library
    from glacier_retrieval.library.build import build_library
    from glacier_retrieval.library.reading import Library
    from glacier_retrieval.prediction.predictor import Predictor
    from glacier_retrieval.report.notebook import mirror_plot
    from glacier_retrieval.spectra.reading import read_queries

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Library",
    "Predictor",
    "annotate",
    "build_library",
    "mirror_plot",
    "read_queries",
    "search_library",
]

_HOMES = {
    "InputError": "candidates.errors",
    "Library": "glacier_retrieval.library.reading",
    "Predictor": "glacier_retrieval.prediction.predictor",
    "annotate": "glacier_retrieval.annotation.api",
    "build_library": "glacier_retrieval.library.build",
    "mirror_plot": "glacier_retrieval.report.notebook",
    "read_queries": "glacier_retrieval.spectra.reading",
    "search_library": "glacier_retrieval.annotation.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'glacier_retrieval' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
