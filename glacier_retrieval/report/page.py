"""A run as one self-contained HTML page."""

import base64
import gzip
import hashlib
import json
from collections import Counter
from collections.abc import Collection
from importlib.resources import files
from itertools import islice
from pathlib import Path

from jinja2 import Environment

from candidates.atomic import atomic_path
from candidates.parallel import batched
from candidates.progress import Progress, no_progress
from glacier_retrieval import __version__
from glacier_retrieval.annotation.run import Run
from glacier_retrieval.annotation.stored import LibrarySearch
from glacier_retrieval.annotation.table import Row
from glacier_retrieval.report.evidence import FULL_HEIGHT, Json, cells, gather_evidence

MAX_FEATURES = 25_000
MAX_HITS = 10  # of a feature
MAX_TOTAL_HITS = 25_000  # a larger run gets fewer hits a feature
FEATURES_PER_PART = 200  # the page unpacks a part only when one of its features is opened

_ASSETS = files(__package__) / "assets"
_SCRIPTS = ("dom.js", "chemistry.js", "structure.js", "mirror.js", "evidence.js", "feature.js", "table.js", "main.js")
_SUMMARY_COLUMNS = (
    *("file", "feature_id", "precursor_mz", "retention_time_s", "status", "note", "n_candidates"),
    *("name", "formula", "adduct", "inchikey", "score", "confidence", "tied"),
)


def write_report(path: str | Path, run: Run, progress: Progress = no_progress) -> None:
    save_page(path, render_page(run, progress))


def save_page(path: str | Path, page: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace", newline="")


def render_page(run: Run, progress: Progress = no_progress, *, with_table: bool = True) -> str:
    """Without the table, the page shows the first feature alone."""
    total = min(len(run.features), MAX_FEATURES)
    most_hits = max(1, min(MAX_HITS, MAX_TOTAL_HITS // max(total, 1)))
    results = [(feature, _with_ties(rows)[:most_hits]) for feature, rows in islice(run.results(), total)]
    summaries = [cells(rows[0], _SUMMARY_COLUMNS) for _, rows in results]
    # Features of one mass share hits, and within a part these are predicted and drawn once.
    by_mass = sorted(range(total), key=lambda number: results[number][0].monomer_mz)
    for place, number in enumerate(by_mass):
        summaries[number]["place"] = place
    parts: list[str] = []
    for part in batched((results[number] for number in by_mass), FEATURES_PER_PART):
        progress("Writing the report", len(parts) * FEATURES_PER_PART, total)
        hits = [(feature, rows if rows[0]["status"] == "ok" else []) for feature, rows in part]
        parts.append(_packed(gather_evidence(hits, run.engine, run.settings)))
    names = _short_names(dict.fromkeys(summary["file"] for summary in summaries))
    index = {
        "features": [summary | {"file": names[summary["file"]]} for summary in summaries],
        "features_per_part": FEATURES_PER_PART,
        "full_height": FULL_HEIGHT,
    }
    script = "\n".join(map(_asset, _SCRIPTS))
    template = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(_asset("page.html"))
    return template.render(
        with_table=with_table,
        files=[name for name in names.values() if name],
        statuses=Counter(summary["status"] for summary in summaries),
        left_out=len(run.features) - total,
        most_hits=min(most_hits, run.settings.top or most_hits),
        settings=run.settings,
        from_library=isinstance(run.search, LibrarySearch),
        model=run.engine.model.sha256[:12],
        version=__version__,
        index=_packed(index),
        parts=parts,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _with_ties(rows: list[Row]) -> list[Row]:
    """A tie with hits beyond `--top` shows only in the note."""
    ranks = Counter(row.get("rank") for row in rows)
    tied = {rank for rank, count in ranks.items() if count > 1 or f"more tied at rank {rank} " in rows[0]["note"]}
    return [row | {"tied": row.get("rank") in tied} for row in rows]


def _short_names(paths: Collection[str]) -> dict[str, str]:
    """A report gets passed on, so folders are named only where they tell files apart."""
    counts = Counter(Path(path).name for path in paths)
    return {path: Path(path).name if counts[Path(path).name] == 1 else path for path in paths}


def _packed(data: Json) -> str:
    """Base64 cannot end the element that holds it, whatever the users' text says."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
