"""`glacier benchmark`: the published protocols, with their controls."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from candidates.atomic import check_output
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE, device_option, model_option

if TYPE_CHECKING:
    from glacier_retrieval.evaluation.benchmark import Benchmark

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

output_option = click.option(
    "-o", "--output", type=FILE, help="A JSON file; the ranks and a plot go beside it. The same command resumes a run."
)
fold_option = click.option("--fold", type=click.Choice(["test", "val"]), default="test", help="Make choices on val.")
split_option = click.option(
    "--split", required=True, help="A published split file, or random or scaffold for a new one."
)
seed_option = click.option("--seed", type=int, default=0, help="Of a new split.")


@click.group()
def benchmark() -> None:
    """Measure a model under the published protocols."""


@benchmark.command()
@click.option("--challenge", type=click.Choice(["mass", "formula"]), required=True)
@click.option("--spectra", type=EXISTING_FILE, help="MassSpecGym's table or MGF.  [default: download v1.5]")
@click.option("--candidates", type=EXISTING_FILE, help="The challenge's JSON lists.  [default: download v1.5]")
@click.option("--protocol", type=click.Choice(["official", "paper"]), default="official", help="Bins and score.")
@click.option("--subset", type=click.Choice(["simulation", "all"]), default="simulation", help="Of the fold's spectra.")
@fold_option
@click.option("--molecules", type=click.IntRange(1), help="For a quick look: only so many, always the same ones.")
@output_option
@model_option
@device_option
def massspecgym(output: Path | None, model: Path | None, device: str, **options: Any) -> None:
    """Retrieval and spectrum simulation on MassSpecGym."""
    from glacier_retrieval.evaluation.massspecgym import load

    _run(partial(load, **options), [options["spectra"], options["candidates"]], output, model, device)


@benchmark.command("massspecgym-table")
def massspecgym_table() -> None:
    """Download MassSpecGym's table, and print its path for `glacier train`."""
    from glacier_retrieval.evaluation.massspecgym import fetch

    with progress_bar() as progress:
        path = fetch("spectra", progress)
    click.echo(path)


@benchmark.command()
@click.argument("export", type=EXISTING_FILE)
@split_option
@seed_option
@click.option("--db", multiple=True, help="Take the 49 most similar isomers from here, such as pubchem; repeatable.")
@click.option("--candidates", type=EXISTING_FILE, help="Lists instead: a table of spec and smiles, or JSON.")
@fold_option
@output_option
@model_option
@device_option
def nist20(output: Path | None, model: Path | None, device: str, **options: Any) -> None:
    """Retrieval and spectrum prediction on your SDF EXPORT of NIST'20."""
    if bool(options["db"]) == bool(options["candidates"]):
        raise click.UsageError("Give either --db or --candidates.")
    from glacier_retrieval.evaluation.nist import load

    inputs = [options["export"], options["split"], options["candidates"], *options["db"]]
    _run(partial(load, report=say, **options), inputs, output, model, device)


@benchmark.command("nist20-table")
@click.argument("export", type=EXISTING_FILE)
@split_option
@seed_option
@click.option("-o", "--output", type=FILE, required=True, help="A .tsv, .csv or .parquet table.")
def nist20_table(export: Path, split: str, seed: int, output: Path) -> None:
    """Write the filtered spectra of a NIST'20 EXPORT with their folds, for `glacier train`."""
    from candidates.writing import table_format
    from glacier_retrieval.evaluation.nist import SplitExport

    table_format(output)
    check_output(output, [export, split])
    with progress_bar() as progress:
        data = SplitExport(export, split, seed, say, progress)
    data.write(output)
    say(f"{len(data.entries):,} entries written to {output}.")


@benchmark.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@output_option
@model_option
@device_option
def casmi2016(folder: Path, output: Path | None, model: Path | None, device: str) -> None:
    """The 208 challenges of CASMI 2016, from a FOLDER of spectra, answers and lists."""
    from glacier_retrieval.evaluation.casmi import find_files, load

    _run(lambda progress: load(folder), find_files(folder).values(), output, model, device)


def _run(
    load: Callable[..., "Benchmark"],
    inputs: Iterable[str | Path | None],
    output: Path | None,
    model: Path | None,
    device: str,
) -> None:
    from glacier_retrieval.evaluation.files import ResultFiles
    from glacier_retrieval.evaluation.run import evaluate
    from glacier_retrieval.evaluation.summary import summarise
    from glacier_retrieval.evaluation.table import format_summary
    from glacier_retrieval.prediction.engine import Engine

    files, given = ResultFiles.beside(output) if output else None, [path for path in (*inputs, model) if path]
    for path in files or ():
        check_output(path, given)
    engine = Engine.load(model, device)
    with progress_bar() as progress:
        loaded = load(progress=progress)
        outcomes = evaluate(loaded, engine, journal=files.journal if files else None, report=say, progress=progress)
    summary = summarise(loaded, outcomes, engine.model)
    if files:
        files.write(summary, outcomes)
    click.echo(format_summary(summary))
