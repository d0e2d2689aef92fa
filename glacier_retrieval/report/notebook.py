"""The report's view of one feature, for notebooks."""

import html
import tempfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from candidates.errors import InputError
from candidates.standardise import standardise
from candidates.writing import write_table
from glacier_retrieval.annotation.api import as_queries, start_run
from glacier_retrieval.report.page import MAX_HITS, render_page, save_page
from glacier_retrieval.spectra.query import Query

if TYPE_CHECKING:
    from matchms import Spectrum


@dataclass(frozen=True)
class MirrorPlot:
    """Shows itself when it is the value of a notebook's cell."""

    page: str = field(repr=False)
    height: int  # pixels

    def save(self, path: str | Path) -> None:
        """As a self-contained HTML file."""
        save_page(path, self.page)

    def _repr_html_(self) -> str:
        # A frame keeps the notebook's styles and scripts apart from ours.
        return (
            f'<iframe title="Mirror plot" sandbox="allow-scripts allow-downloads" srcdoc="{html.escape(self.page)}"'
            f' style="width: 100%; height: {self.height}px; border: 0"></iframe>'
        )


def mirror_plot(
    spectra: "Query | Spectrum | Iterable[Query] | Iterable[Spectrum]", smiles: str | Iterable[str], **options: Any
) -> MirrorPlot:
    """Plot the measured spectra of one feature against the predicted ones of a structure, or of several, ranked.

    The options are those of `annotate`, such as `adduct`, `energy` and `fragment_tolerance`.
    """
    queries, texts = list(as_queries(spectra)), [smiles] if isinstance(smiles, str) else list(smiles)
    if (count := len({(query.file, query.feature_id) for query in queries})) > 1:
        raise InputError(f"These are the spectra of {count:,} features; give those of one.")
    if not 0 < len(texts) <= MAX_HITS:
        raise InputError(f"Give from 1 to {MAX_HITS} structures, not {len(texts):,}.")
    for text in texts:
        if not isinstance(text, str):  # the empty cell of a feature without hits
            raise InputError(f"{text!r} is not a SMILES.")
        standardise(text)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "structures.parquet"
        write_table(table, {"feature_id": str, "smiles": str}, [(queries[0].feature_id, text) for text in texts])

        def refuse(problem: str) -> None:
            raise InputError(problem.replace(f"{table}, row", "Structure"))

        with closing(start_run(queries, candidates=table, warn=refuse, **options)) as run:
            [(_, rows)] = run.results()
            if rows[0]["status"] != "ok":
                raise InputError(f"Feature {rows[0]['feature_id']} cannot be plotted: {rows[0]['note']}.")
            return MirrorPlot(render_page(run, with_table=False), height=790 if len(rows) > 1 else 600)
