"""`glacier predict`: from structures to a file of predicted spectra."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from candidates.atomic import check_output
from candidates.errors import InputError
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE, device_option, instrument_option, model_option

if TYPE_CHECKING:
    from candidates.tables import StructureRow
    from glacier_retrieval.spectra.writers import PredictedSpectrum

_FILE_NAME = re.compile(r".*\.(smi|smiles|txt|csv|tsv|sdf|mol|parquet|gz|bz2|xz|zst|zip|xlsx?)", re.IGNORECASE)


@click.command()
@click.argument("structures", nargs=-1, required=True, metavar="SMILES_OR_FILE...")
@click.option("-o", "--output", type=FILE, required=True, help="An .msp or .mgf file.")
@click.option("--adduct", "adducts", multiple=True, default=["[M+H]+"], help="Repeatable.")
@click.option("--energy", "energies", multiple=True, help="30 (eV), 35% or 20,40,60 (stepped); repeatable.")
@instrument_option
@model_option
@device_option
def predict(
    structures: tuple[str, ...],
    output: Path,
    adducts: tuple[str, ...],
    energies: tuple[str, ...],
    instrument: str | None,
    model: Path | None,
    device: str,
) -> None:
    """Predict the spectra of SMILES, or of the structures in SMI, CSV, TSV, SDF or Parquet files."""
    files = [text for text in structures if _is_file(text)]
    check_output(output, [*files, *filter(None, [model])])
    from glacier_retrieval.prediction.predictor import Predictor, Rejection
    from glacier_retrieval.spectra.writers import write_spectra

    predictor, rejected = Predictor.load(model, device), 0

    def spectra() -> Iterator["PredictedSpectrum"]:
        nonlocal rejected
        written, last = 0, None
        for source, rows in _sources(structures, files):
            for result in predictor.stream(rows, adducts, energies or [None], instrument):
                if isinstance(result, Rejection):
                    if result != last:  # one line for a structure that fails for every adduct
                        rejected, last = rejected + 1, result
                        say(f"{source}, {result}")
                    continue
                written += 1
                if written % 500 == 0:
                    progress("Predicting spectra", written, None)
                yield result
        if not written:
            raise InputError("No structure could be predicted, so nothing was written.")

    with progress_bar() as progress:
        count = write_spectra(output, spectra())
    say(f"{count:,} spectr{'um' if count == 1 else 'a'} written to {output}; {rejected:,} rejected.")


def _is_file(text: str) -> bool:
    if os.path.isfile(text):  # noqa: PTH113, as Path.is_file raises on a SMILES that is too long for a file name
        return True
    if _FILE_NAME.fullmatch(text):
        raise InputError(f"{text} does not exist.")
    return False


def _sources(structures: tuple[str, ...], files: list[str]) -> Iterator[tuple[str, Iterator["StructureRow"]]]:
    """Each file, and each run of typed SMILES, in the order given."""
    from candidates.tables import StructureRow, read_structures

    for is_file, group in groupby(enumerate(structures, 1), key=lambda numbered: numbered[1] in files):
        if is_file:
            yield from ((path, read_structures(path)) for _, path in group)
        else:
            yield "Arguments", iter([StructureRow(number, text) for number, text in group])
