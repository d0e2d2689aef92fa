"""The `glacier` command. Commands import their work lazily, so that `--help` is instant."""

import click

from candidates.errors import InputError
from glacier_retrieval import __version__
from glacier_retrieval.cli import annotate, benchmark, candidates, db, library, predict, train
from glacier_retrieval.cli.process import tune_process


class Commands(click.Group):
    """Turns what the user can mend into one sentence and exit status 1."""

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__)
def main() -> None:
    """Identify small molecules from MS/MS spectra."""
    tune_process(training=click.get_current_context().invoked_subcommand == "train")


for command in (
    *(annotate.annotate, predict.predict, candidates.candidates, db.db, library.library),
    *(train.pack, train.train, benchmark.benchmark),
):
    main.add_command(command)
