"""`glacier candidates`: list the structures that have a formula or a mass."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from candidates.atomic import check_output
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE

if TYPE_CHECKING:
    from candidates.candidate import Candidate, Source
    from glacier_retrieval.core.adducts import Adduct

_POSITIVE = click.FloatRange(min=0, max=1e6, min_open=True)
_COLUMNS = {
    **dict.fromkeys(("smiles", "inchikey", "formula"), str),
    **{"mass": float, "charge": int, "ppm_error": float, "name": str, "database_id": str},
}

Match = tuple["Candidate", float | None]  # and the error in ppm


@click.command()
@click.option("--formula", help="A molecular formula, such as C8H10N4O2.")
@click.option("--mass", type=_POSITIVE, help="A neutral monoisotopic mass in Da.")
@click.option("--mz", type=_POSITIVE, help="A precursor m/z; needs --adduct.")
@click.option("--adduct", help="The ion that --mz belongs to, such as [M+H]+; [M]+ finds permanent cations.")
@click.option("--ppm", type=_POSITIVE, default=10.0, help="Tolerance of --mass or --mz.")
@click.option("--db", "databases", multiple=True, default=["starter"], help="A database's name or path; repeatable.")
@click.option("-o", "--output", type=FILE, help="A .tsv, .csv or .parquet table.")
def candidates(
    formula: str | None,
    mass: float | None,
    mz: float | None,
    adduct: str | None,
    ppm: float,
    databases: tuple[str, ...],
    output: Path | None,
) -> None:
    """List the structures that have a formula or a mass."""
    if [formula, mass, mz].count(None) != 2:
        raise click.UsageError("Give exactly one of --formula, --mass and --mz.")
    if (mz is None) != (adduct is None):
        raise click.UsageError("--mz and --adduct go together.")
    if math.isnan((mass or mz or 0) + ppm):
        raise click.UsageError("--mass, --mz and --ppm take numbers.")
    from candidates.formulas import hill_formula
    from candidates.sources import open_sources
    from candidates.writing import table_format
    from glacier_retrieval.core.adducts import parse_adduct

    if output:
        table_format(output)
        check_output(output, databases)
    ion = None if adduct is None else parse_adduct(adduct)
    formula = None if formula is None else hill_formula(formula)
    with progress_bar() as progress:
        source = open_sources(databases, progress)
        matches = list(_by_formula(source, formula) if formula else _by_mass(source, mass or mz or 0, ion, ppm))
    _write(matches, source.columns, output)
    for line in (f"{len(matches):,} candidate{'' if len(matches) == 1 else 's'}.", *source.messages):
        say(line)


def _by_formula(source: "Source", formula: str) -> Iterator[Match]:
    return ((found, None) for charge in (0, 1) for found in source.by_formula(formula, charge))


def _by_mass(source: "Source", measured: float, adduct: "Adduct | None", ppm: float) -> Iterator[Match]:
    """`measured` is an m/z of the adduct or, without one, a neutral mass."""
    from glacier_retrieval.core.ion import CATION, PROTONATED

    to_mass, from_mass = (adduct.molecule_mass, adduct.mz) if adduct else (float, float)
    low, high = (to_mass(measured * (1 + sign * ppm * 1e-6)) for sign in (-1, 1))
    # An ion that has gained and lost no atom brings its own charge.
    charge = adduct.charge if adduct and not any(adduct.change) else 0
    for found in source.by_mass(low, high, charge):
        yield found, round((measured / from_mass(found.structure.mass) - 1) * 1e6, 2) + 0.0  # never -0.0
    if adduct == CATION:
        yield from (match for match in _by_mass(source, measured, PROTONATED, ppm) if match[0].structure.is_inner_salt)


def _write(matches: Iterable[Match], extra_columns: tuple[str, ...], output: Path | None) -> None:
    from candidates.writing import further_columns, write_delimited, write_table

    columns = _COLUMNS | dict.fromkeys(further_columns(_COLUMNS, extra_columns).values(), str)
    rows = (_row(*match, extra_columns) for match in matches)
    if output:
        write_table(output, columns, rows)
    else:
        with click.open_file("-", "w", encoding="utf-8") as terminal:
            write_delimited(terminal, columns, rows)


def _row(found: "Candidate", error: float | None, extra_columns: tuple[str, ...]) -> list[object]:
    s = found.structure
    own = [s.smiles, s.inchikey, s.formula, round(s.mass, 6), s.charge, error, found.name, found.database_id]
    return [*own, *(found.extra[column] for column in extra_columns)]
