"""Spread shards over the cores and GPUs of this machine, or of a Ray cluster.

Workers only compute. Structures and the model are sent to them and the shard comes back, so they need no shared
disk, and one that outlives its build can harm nothing.
"""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from importlib.util import find_spec
from itertools import chain, islice

import torch
from joblib.externals import loky

from candidates.errors import InputError
from glacier_retrieval.library.predicting import Done, Job, predict_shard
from glacier_retrieval.model.checkpoint import TrainedModel
from glacier_retrieval.model.devices import choose_device

# A worker spends most of its time featurising on its core, so it takes several to keep a GPU busy.
WORKERS_PER_GPU = 8
_QUEUED = 2  # jobs a worker, so that it has the next at hand
_RAY_RETRIES = 10
_AGAIN = "run the same command again to resume."
# One thread each, and freed tensors stay in the heap.
_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 29)}


def share_cores(device: str, cores: int, gpus: int) -> Counter[str]:
    """How many workers each device gets. Under "auto", the cores that feed no GPU predict by themselves."""
    feeders = 0 if device == "cpu" else min(max(cores, gpus), gpus * WORKERS_PER_GPU)
    workers = Counter(f"cuda:{worker % gpus}" for worker in range(feeders))
    return workers + Counter(cpu=0 if device == "cuda" else cores - feeders)


def run_locally(jobs: Iterator[Job], model: TrainedModel, device: str) -> Generator[Done]:
    chosen = choose_device(device)
    workers = share_cores(device, loky.cpu_count(), torch.cuda.device_count())
    first = list(islice(jobs, 2))
    if workers.total() < 2 or len(first) < 2:
        yield from (predict_shard(job, model, str(chosen)) for job in chain(first, jobs))
        return
    with ExitStack() as stack:
        pools = {}
        for name, count in workers.items():
            pool = loky.ProcessPoolExecutor(count, initializer=_end_with, initargs=(os.getpid(),), env=_ENVIRONMENT)
            stack.callback(pool.shutdown, kill_workers=True)
            pools[name] = pool

        def submit(job: Job, name: str) -> "Future[Done]":
            return pools[name].submit(predict_shard, job, model, name)

        try:
            yield from _spread(chain(first, jobs), submit, lambda: workers)
        except loky.BrokenProcessPool:
            raise InputError(f"A worker process was ended, perhaps for lack of memory; {_AGAIN}") from None


def require_ray(address: str) -> None:
    if address == "local":  # Ray would start a cluster of its own
        raise InputError("--ray takes a running cluster's address; without it, a build uses all of this machine.")
    if not find_spec("ray"):
        raise InputError("--ray needs Ray; run `pip install 'glacier-retrieval[ray]'`.")


def run_on_ray(jobs: Iterator[Job], model: TrainedModel, device: str, address: str) -> Generator[Done]:
    """A shard whose worker dies goes to another one. A connection that the caller made is used and left open."""
    import ray

    def workers() -> Counter[str]:
        resources = ray.cluster_resources()
        shares = share_cores(device, int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))
        return Counter(name.partition(":")[0] for name in shares.elements())  # Ray picks the card

    with ExitStack() as stack:
        try:
            if not ray.is_initialized():
                ray.init(address, logging_level=logging.ERROR)
                stack.callback(ray.shutdown)
            task, shared = ray.remote(max_retries=_RAY_RETRIES, max_calls=0)(predict_shard), ray.put(model)
            # GPU tasks ask for no core, lest CPU tasks that took all cores of a node leave its GPUs idle.
            tasks = {"cpu": task.options(num_cpus=1), "cuda": task.options(num_cpus=0, num_gpus=1 / WORKERS_PER_GPU)}

            def submit(job: Job, name: str) -> "Future[Done]":
                return tasks[name].remote(job, shared, name).future()

            yield from _spread(jobs, submit, workers)
        except (ray.exceptions.RayError, ConnectionError) as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            raise InputError(f"The Ray cluster at {address} failed ({cause}); {_AGAIN}") from None


def _spread(
    jobs: Iterable[Job], submit: Callable[[Job, str], "Future[Done]"], workers: Callable[[], Counter[str]]
) -> Iterator[Done]:
    """Results as they come. Each device takes jobs at its own pace, and only a few are in memory."""
    pending: dict[Future[Done], str] = {}

    def finished() -> Iterator[Done]:
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            del pending[future]
            yield future.result()

    for job in jobs:
        while not (room := Counter({n: _QUEUED * count for n, count in workers().items()}) - Counter(pending.values())):
            if not pending:
                raise InputError(f"There is no worker for this --device; add one or choose another, and {_AGAIN}")
            yield from finished()
        name = max(room, key=room.__getitem__)
        pending[submit(job, name)] = name
    while pending:
        yield from finished()


def _end_with(parent: int) -> None:
    """A worker whose build was killed would wait for ever to hand over its result."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
