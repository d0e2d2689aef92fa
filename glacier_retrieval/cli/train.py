"""`glacier pack` and `glacier train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from candidates.atomic import check_output
from candidates.errors import InputError
from glacier_retrieval.cli.console import progress_bar, say
from glacier_retrieval.cli.options import FILE, device_option

if TYPE_CHECKING:
    from glacier_retrieval.core.packed import Example


@click.command()
@click.argument("spectra", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", type=FILE, required=True)
@click.option("--decoys", metavar="DB", help="Add decoys for --contrastive: this database's isomers, and mutations.")
@click.option("--unlabelled", type=FILE, help="Add these structures with their mean prediction by the teachers.")
@click.option("--teacher", "teachers", type=FILE, multiple=True, help="A model file; give several.")
@device_option
def pack(
    spectra: tuple[Path, ...],
    output: Path,
    decoys: str | None,
    unlabelled: Path | None,
    teachers: tuple[Path, ...],
    device: str,
) -> None:
    """Pack annotated SPECTRA (MassSpecGym-style tables, MGF or MSP) for training on a machine without RDKit."""
    from glacier_retrieval.core.packed import save_examples

    check_output(output, filter(None, [*spectra, decoys, unlabelled, *teachers]))
    if bool(unlabelled) != bool(teachers):
        raise click.UsageError("--unlabelled and --teacher go together.")
    examples = (
        _with_predictions(spectra, decoys, unlabelled, teachers, device) if unlabelled else _examples(spectra, decoys)
    )
    save_examples(output, [example for example in examples if example.fold != "test"])


@click.command()
@click.argument("spectra", nargs=-1, required=True, type=FILE, metavar="SPECTRA_OR_PACKED...")
@click.option("-o", "--output", type=FILE, required=True, help="The model file. The same command resumes a run.")
@click.option("--config", help="default, paper, distil, finetune (the default with --init) or a TOML file.")
@click.option("--init", help="Fine-tune this model file, or `default` for the shipped weights.")
@click.option("--contrastive", is_flag=True, help="Also rank each structure above its decoys; usually with --init.")
@click.option("--decoys", metavar="DB", help="Their database, unless they are packed.  [default: starter]")
@click.option("--epochs", type=click.IntRange(1), help="In place of the configuration's.")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), help="Shorten the schedule to fit this time.")
@click.option("--seed", type=click.IntRange(0, 2**32), help="In place of the configuration's.")
@device_option
def train(
    spectra: tuple[Path, ...],
    output: Path,
    config: str | None,
    init: str | None,
    contrastive: bool,
    decoys: str | None,
    minutes: float | None,
    device: str,
    **changes: int | None,
) -> None:
    """Train a model on the train fold, validating on the val fold."""
    from glacier_retrieval.model.checkpoint import DEFAULT_WEIGHTS, load_model
    from glacier_retrieval.model.devices import choose_device
    from glacier_retrieval.training import loop
    from glacier_retrieval.training.config import CONTRASTIVE_DECOYS, load_recipe

    init_path = DEFAULT_WEIGHTS if init == "default" else init
    check_output(output, filter(None, [*spectra, init_path, config, decoys]))
    base = "finetune" if init else "default"
    recipe = load_recipe(config or base, base)
    given = {name: value for name, value in changes.items() if value is not None}
    if contrastive:
        given["decoys_per_ion"] = recipe.training.decoys_per_ion or CONTRASTIVE_DECOYS
    recipe = replace(recipe, training=replace(recipe.training, **given))  # type: ignore[arg-type]
    start, where = load_model(init_path) if init_path else None, choose_device(device)
    if decoys and not recipe.training.decoys_per_ion:
        raise click.UsageError("--decoys needs --contrastive.")
    examples = _examples(spectra, decoys, "starter" if recipe.training.decoys_per_ion else None)
    with progress_bar() as progress:
        loop.train(examples, output, recipe, where, init=start, minutes=minutes, progress=progress, report=say)
    say(f"Model written to {output}.")


def _with_predictions(
    paths: tuple[Path, ...], decoys: str | None, unlabelled: Path, teachers: tuple[Path, ...], device: str
) -> list["Example"]:
    from candidates.tables import read_structures
    from glacier_retrieval.core.storage import is_safetensors
    from glacier_retrieval.prediction.engine import Engine
    from glacier_retrieval.prediction.ensemble import predict_examples

    if any(path.is_file() and is_safetensors(path) for path in paths):
        raise InputError("--unlabelled needs the spectrum files, as a packed file does not name the test molecules.")
    engines, examples = [Engine.load(teacher, device) for teacher in teachers], _examples(paths, decoys)
    with progress_bar() as progress:
        predicted = predict_examples(read_structures(unlabelled), engines, examples, say, progress)
    say(f"predicted: {len(predicted):,} ions.")
    return examples + predicted


def _examples(paths: tuple[Path, ...], decoys: str | None, default_decoys: str | None = None) -> list["Example"]:
    from glacier_retrieval.core.packed import PREDICTED, load_examples
    from glacier_retrieval.core.storage import is_safetensors

    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} does not exist.")
    if any(map(is_safetensors, paths)):
        if len(paths) > 1:
            raise InputError("Give one packed file, or spectrum files; to combine data sets, pack them together.")
        if decoys:
            raise InputError("A packed file brings its own decoys; give --decoys to `glacier pack` with the spectra.")
        examples = load_examples(paths[0])
    else:
        from candidates.sources import open_sources
        from glacier_retrieval.featurize.examples import read_examples

        with progress_bar() as progress:
            database = decoys or default_decoys
            examples = read_examples(paths, say, progress, open_sources([database], progress) if database else None)
    for fold in ("train", "val", PREDICTED):
        members = [example for example in examples if example.fold == fold]
        if fold == PREDICTED and not members:
            continue
        count, molecules = sum(len(e.measurements) for e in members), len({e.skeleton for e in members})
        say(f"{fold}: {count:,} spectra of {len(members):,} ions of {molecules:,} molecules.")
    return examples
