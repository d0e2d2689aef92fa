"""`glacier db`: build, fetch and list databases of candidate structures."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from candidates.atomic import check_output
from candidates.cache import FETCHABLE, database_path
from candidates.errors import InputError
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE

if TYPE_CHECKING:
    from candidates.merging import Tally


@click.group()
def db() -> None:
    """Build, fetch and list databases of candidate structures."""


@db.command()
@click.argument("structures", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", required=True, type=FILE, help="The database to write, such as lab.parquet.")
@click.option("--rejected", type=FILE, help="Write the rejected rows and their reasons to this table.")
def build(structures: tuple[Path, ...], output: Path, rejected: Path | None) -> None:
    """Build a database from SMI, CSV, TSV, SDF or Parquet files. Only a SMILES column is needed."""
    from candidates.build import build_database
    from candidates.merging import Rejection
    from candidates.writing import table_format, write_table

    if rejected:
        table_format(rejected)
        check_output(rejected, [*structures, output])
    with progress_bar() as progress:
        tally = build_database(structures, output, progress)
    if rejected:
        write_table(rejected, Rejection.__annotations__, tally.rejections)
        if tally.rejected > len(tally.rejections):
            say(f"{rejected} holds only the first {len(tally.rejections):,} rejected rows.")
    _report(tally, output)


@db.command()
@click.argument("name", type=click.Choice(FETCHABLE, case_sensitive=False))
def fetch(name: str) -> None:
    """Download a public database into the cache folder, for use as --db NAME."""
    from candidates.fetch import fetch_database

    if name == "pubchem":
        say("PubChem has about 125 million records: building it takes about 20 hours, divided by the number of cores.")
    with progress_bar() as progress:
        tally = fetch_database(name, progress)
    _report(tally, name)


@db.command("list")
def list_databases() -> None:
    """Show the databases that --db knows by name, with version and licence."""
    from candidates import starter
    from candidates.fetch import CATALOGUE

    bundled = starter.Starter()
    rows = [
        ("NAME", "SIZE", "VERSION", "LICENCE"),
        ("starter", f"{len(bundled):,} records", bundled.version, starter.LICENCE),
        ("pubchem-live", "online", "current", CATALOGUE["pubchem"].licence),
        *((name, *_size_and_version(name), database.licence) for name, database in CATALOGUE.items()),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    say(f"Fetched databases are kept in {database_path('any').parent}.")


def _size_and_version(name: str) -> tuple[str, str]:
    from candidates.store import Store

    if not database_path(name).exists():
        return "not fetched", "-"
    try:
        store = Store(database_path(name))
    except InputError:
        return "unreadable; fetch it again", "-"
    return f"{len(store):,} structure{'s' * (len(store) != 1)}", store.about.get("version", "-")


def _report(tally: "Tally", database: str | Path) -> None:
    for line in (*tally.rejection_lines(), tally.summary(), f"Use it with --db {database}"):
        say(line)
