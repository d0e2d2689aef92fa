"""Options that several commands share."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)

device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="Where the network runs."
)
model_option = click.option("--model", type=FILE, help="A model file, in place of the shipped weights.")
instrument_option = click.option("--instrument", help="orbitrap, qtof or iontrap.")
