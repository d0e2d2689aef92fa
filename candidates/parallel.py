"""Spread chunks of work over processes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TypeVar

from joblib.externals import loky

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 3  # chunks a worker; enough that one slow chunk does not idle the others
_IDLE_SECONDS = 30


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def parallel_map(
    function: Callable[[Item], Result], chunks: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`: in order, and reading only a few chunks ahead. By default on every core this process may use.

    The workers are fresh interpreters that do not import the caller's script, so neither a loaded torch
    nor a script without a `__main__` guard is a hazard.
    """
    workers = workers or loky.cpu_count()
    remaining = iter(chunks)
    first = list(islice(remaining, 2 if workers > 1 else 0))
    if len(first) < 2:
        yield from map(function, chain(first, remaining))
        return
    pending: deque[Future[Result]] = deque()
    try:
        for chunk in chain(first, remaining):
            pool = loky.get_reusable_executor(workers, timeout=_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
            pending.append(pool.submit(function, chunk))
            if len(pending) >= _AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
