"""`glacier annotate`: from spectrum files to ranked structures."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from candidates.atomic import check_output
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE, device_option, instrument_option, model_option

if TYPE_CHECKING:
    from glacier_retrieval.annotation.run import Run


@click.command()
@click.argument("queries", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", type=FILE, help="A .tsv, .csv or .parquet table; without it, hits are shown here.")
@click.option("--db", multiple=True, help="starter (the default), pubchem-live, a fetched name or a file; repeatable.")
@click.option("--candidates", type=FILE, help="A table of feature_id and smiles: each feature's own candidates.")
@click.option("--library", type=click.Path(path_type=Path), help="Rank the stored spectra of this predicted library.")
@click.option("--adduct", multiple=True, help="An adduct to try in place of the file's, such as [M+H]+; repeatable.")
@click.option("--ion-mode", type=click.Choice(["positive", "negative"], case_sensitive=False))
@click.option("--formula", help="Search this molecular formula instead of a mass window.")
@click.option("--energy", help="Collision energy: 30 (eV), 35% (normalised) or 20,40,60 (stepped).")
@instrument_option
@click.option("--precursor-mz", type=float, help="For a peak list, which states none.")
@click.option("--ppm", type=float, default=10.0, help="Precursor tolerance.")
@click.option("--fragment-tolerance", help="Such as 0.01 (Da) or 20ppm.  [default: the larger of 5 mDa and 20 ppm]")
@click.option("--top", type=click.IntRange(0), default=10, help="Hits a feature; 0 keeps all.")
@click.option("--similarity", type=click.Choice(["likelihood", "entropy", "cosine"]), default="likelihood")
@click.option("--bin-width", type=float, help="Compare bins of this width in Da instead of matching peaks.")
@click.option("--popularity-prior", is_flag=True, help="Favour structures with many papers and patents.")
@click.option("--report", type=FILE, help="Also write an HTML report with structures and mirror plots.")
@model_option
@device_option
def annotate(
    queries: tuple[Path, ...], output: Path | None, report: Path | None, precursor_mz: float | None, **options: Any
) -> None:
    """Rank candidate structures for every feature of the QUERIES files."""
    if sum(bool(options[source]) for source in ("db", "candidates", "library")) > 1:
        raise click.UsageError("Give only one of --db, --candidates and --library.")
    from candidates.writing import table_format, write_table
    from glacier_retrieval.spectra.reading import read_queries

    journal = Path(f"{output or report}.resume") if output or report else None
    inputs = [path for path in (*queries, *options["db"], options["candidates"], options["model"]) if path]
    inputs += options["library"].glob("*.*") if options["library"] else ()
    if output:
        table_format(output)
        check_output(output, inputs)
    if report:
        check_output(report, [*inputs, output] if output else inputs)
    spectra = read_queries(*queries, precursor_mz=precursor_mz)
    from glacier_retrieval.annotation.api import start_run

    with progress_bar() as progress:
        run = start_run(spectra, journal=journal, progress=progress, warn=say, **options)
    with closing(run):
        if output:
            write_table(output, run.columns, run.table())
        if report:
            from glacier_retrieval.report.page import write_report

            with progress_bar() as progress:
                write_report(report, run, progress)
        if not (output or report):
            _show(run)
        for line in (run.summary(), *run.search.messages):
            say(line)
    if journal and not run.unanswered:
        journal.unlink(missing_ok=True)


def _show(run: "Run") -> None:
    for feature, rows in run.results():
        mz = f"m/z {feature.precursor_mz:.4f}" if feature.precursor_mz else "no precursor"
        count = rows[0]["n_candidates"]
        outcome = f"{count:,} candidate{'s' * (count != 1)}" if count else rows[0]["status"]
        click.secho(_printable(f"{feature.feature_id}  {mz}  {outcome}"), bold=True)
        if rows[0]["note"]:
            click.secho(_printable(f"  {rows[0]['note']}"), dim=True)
        if count:
            click.echo(f"  rank  {'score':>7}  confidence  {'adduct':10}  {'formula':14}  structure")
        for row in rows[: len(rows) if count else 0]:
            figures = f"{row['rank']:4}  {row['score']:7.3f}  {row['confidence']:10.2f}"
            structure = f"{row['name']}  {row['smiles']}".strip()
            click.echo(_printable(f"  {figures}  {row['adduct']:10}  {row['formula']:14}  {structure}"))
        click.echo()


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
