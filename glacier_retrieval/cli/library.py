"""`glacier library`: build, search, export and describe libraries of predicted spectra."""

from pathlib import Path
from typing import Any

import click

from candidates.atomic import check_output
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE, device_option, instrument_option, model_option

_FOLDER = click.Path(file_okay=False, path_type=Path)
_folder_argument = click.argument("folder", metavar="DIR", type=_FOLDER)


@click.group()
def library() -> None:
    """Build, search and export libraries of predicted spectra."""


@library.command()
@click.argument("structures", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=_FOLDER, help="The library's folder.")
@click.option("--adduct", multiple=True, help="Repeatable.  [default: [M+H]+ and [M-H]-]")
@click.option(
    "--energy",
    multiple=True,
    help="30 (eV), 35%, 20,40,60 (stepped) or unknown; repeatable.  [default: 10, 20, 40, 70, 120 and unknown]",
)
@instrument_option
@click.option("--ray", metavar="ADDRESS", help="Predict on this Ray cluster: auto, HOST:6379 or ray://HOST:10001.")
@model_option
@device_option
def build(structures: tuple[str, ...], output: Path, **options: Any) -> None:
    """Predict the spectra of STRUCTURES: files, built or fetched databases, or starter.

    The same command again resumes a build that was stopped, and mends damaged shards.
    """
    from glacier_retrieval.library.build import build_library

    with progress_bar() as progress:
        built = build_library(structures, output, progress=progress, **options)
    for line in built.summary():
        say(line)


@library.command()
@_folder_argument
@click.argument("queries", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=FILE, help="A .tsv, .csv or .parquet table.")
@click.option("--adduct", multiple=True, help="The queries' adduct, in place of the file's; repeatable.")
@click.option("--ion-mode", type=click.Choice(["positive", "negative"], case_sensitive=False))
@click.option("--energy", help="Collision energy: 30 (eV), 35% (normalised) or 20,40,60 (stepped).")
@click.option("--precursor-mz", type=float, help="For a peak list, which states none.")
@click.option("--fragment-tolerance", help="Such as 0.01 (Da) or 20ppm.  [default: the larger of 5 mDa and 20 ppm]")
@click.option("--top", type=click.IntRange(1), default=10, help="Hits a feature.")
@click.option("--exact", is_flag=True, help="Score every spectrum, not only those that the index proposes.")
def search(folder: Path, queries: tuple[Path, ...], output: Path, precursor_mz: float | None, **options: Any) -> None:
    """Find analogues: the library's most similar spectra, whatever their precursor."""
    from candidates.writing import table_format, write_table
    from glacier_retrieval.spectra.reading import read_queries

    table_format(output)
    check_output(output, [*queries, *folder.glob("*.*")])
    spectra = read_queries(*queries, precursor_mz=precursor_mz)
    from glacier_retrieval.annotation.analogues import AnalogueSearch

    with progress_bar() as progress:
        run = AnalogueSearch(folder, spectra, progress=progress, **options)
        write_table(output, run.columns, run.table())
    say(run.summary())


@library.command()
@_folder_argument
@click.option("-o", "--output", required=True, type=FILE, help="An .msp or .mgf file.")
def export(folder: Path, output: Path) -> None:
    """Write the spectra for MS-DIAL, MZmine or NIST MS Search."""
    from glacier_retrieval.library.reading import Library

    with progress_bar() as progress:
        say(f"{Library(folder).export(output, progress):,} spectra written to {output}.")


@library.command()
@_folder_argument
@click.option("--verify", is_flag=True, help="Also read every shard, and name those that are damaged.")
def info(folder: Path, verify: bool) -> None:
    """Show what a library holds and how it was made, also while it is being built."""
    from glacier_retrieval.library.manifest import Manifest

    manifest = Manifest.load(folder)
    for name, value in manifest.info().items():
        text = "; ".join(value) if isinstance(value, list) else f"{value:,}" if type(value) is int else value
        click.echo(f"{name.replace('_', ' '):15} {text}")
    if verify:
        with progress_bar() as progress:
            damaged = manifest.damaged(folder, progress)
        if damaged:
            raise click.ClickException("\n".join(damaged.values()))
        say("Every shard matches its checksum.")
