"""How long work tells its caller where it stands."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # stage, done, total


def no_progress(stage: str, done: int, total: int | None) -> None:
    """The default: say nothing."""
