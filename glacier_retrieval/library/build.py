"""Build a library in flat memory, so that whatever stops it costs only the shards in progress.

Only the process that holds the folder's lock writes there. A shard counts once the manifest has its checksum.
"""

import errno
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from candidates.atomic import atomic_path
from candidates.errors import InputError
from candidates.parallel import batched
from candidates.progress import Progress, no_progress
from candidates.store import Store, is_store
from glacier_retrieval.library.manifest import MANIFEST, Manifest
from glacier_retrieval.library.predicting import Done, Job
from glacier_retrieval.library.reading import Library
from glacier_retrieval.library.recipe import Recipe
from glacier_retrieval.library.rejections import REJECTED, write_rejections, write_unreadable
from glacier_retrieval.library.structures import (
    Input,
    find_inputs,
    identify,
    lone_database,
    sort_structures,
    with_origins,
)
from glacier_retrieval.library.workers import require_ray, run_locally, run_on_ray
from glacier_retrieval.model.checkpoint import load_model
from glacier_retrieval.model.devices import choose_device

SHARD_SIZE = 1024
_LOCK, _WORK = ".lock", ".work"
_SAVING_SHARE = 0.05  # of the time; a large manifest is saved less often than after every shard


def build_library(
    structures: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    adduct: str | Sequence[str] | None = None,
    energy: float | str | Sequence[float | str] | None = None,
    instrument: str | None = None,
    model: str | Path | None = None,
    device: str = "auto",
    ray: str | None = None,
    progress: Progress = no_progress,
) -> Library:
    """Predict structure files or databases into the folder `output`, or resume or mend the library that is there.

    The options are named as on the command line.
    """
    if not isinstance(structures, str | Path | Sequence):
        raise InputError("The structures must be names or paths; save a table first, as with DataFrame.to_parquet.")
    inputs = find_inputs([structures] if isinstance(structures, str | Path) else structures)
    trained, folder = load_model(model), Path(output).expanduser()
    recipe = Recipe.parse(trained.sha256, _listed(adduct), _listed(energy), instrument or "")
    choose_device("cpu" if ray and device == "cuda" else device)  # a cluster's GPUs need not be on this machine
    if ray:
        require_ray(ray)
    with _sole_writer(folder):
        manifest = _begin(folder, Manifest(recipe, [identify(source) for source in inputs], SHARD_SIZE), progress)
        if not manifest.complete:
            jobs = _jobs(_structures(inputs, folder, manifest, progress), manifest)
            results = run_on_ray(jobs, trained, device, ray) if ray else run_locally(jobs, trained, device)
            with closing(results):
                _store(results, folder, manifest, progress)
            write_rejections(folder, folder / _WORK, manifest)
            if not manifest.ions:
                raise InputError(f"No structure could be predicted; the reasons are in {folder / REJECTED}.")
            manifest.complete = True
            manifest.save(folder)
        shutil.rmtree(folder / _WORK, ignore_errors=True)
        return Library(folder)


def _listed(option: Any) -> list[Any]:
    return [] if option is None else np.ravel(option).tolist()


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a library needs a folder.")
    if not folder.resolve().parent.is_dir():
        raise InputError(f"The folder {folder.resolve().parent} does not exist; create it or choose another output.")
    try:
        folder.mkdir(exist_ok=True)
        names = {path.name for path in folder.iterdir()}
        if MANIFEST not in names and any(name == _WORK or not name.startswith(".") for name in names):
            raise InputError(f"{folder} holds other files; build into a new or empty folder.")
        with FileLock(folder / _LOCK, blocking=False):
            yield
    except Timeout:
        raise InputError(f"Another build is writing to {folder}; wait for it or choose another folder.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(f"The disk of {folder} is full; make room and run the same command again.") from None


def _begin(folder: Path, wanted: Manifest, progress: Progress) -> Manifest:
    """The manifest to go on from, with only those shards that are sound."""
    found = Manifest.load(folder) if (folder / MANIFEST).exists() else wanted
    for pattern in (f".{MANIFEST}.*.partial", ".rejected.*.partial", f"{_WORK}/.*.partial", "shards/*/.*.partial"):
        for leftover in folder.glob(pattern):
            leftover.unlink()
    old, new = (asdict(manifest.recipe) | {"structures": manifest.inputs} for manifest in (found, wanted))
    if differences := [name for name in old if old[name] != new[name]]:
        if found.ions:
            raise InputError(
                f"{folder} was built with a different choice of {' and '.join(differences)}"
                " (see `glacier library info`); repeat its command, or build into another folder."
                + (" If the shipped weights have changed since, see the changelog." if "model" in differences else "")
            )
        found = wanted  # nothing was predicted yet, so nothing is lost
    for number in found.damaged(folder, progress):
        del found.shards[number]
        found.complete = False
    if not found.complete:
        found.save(folder)
    return found


def _structures(inputs: list[Input], folder: Path, manifest: Manifest, progress: Progress) -> Store:
    if database := lone_database(inputs):
        store = Store(database)
        manifest.rows, manifest.columns = len(store), list(store.columns)
    else:
        work = folder / _WORK
        ready = work / "structures.parquet"
        if not (manifest.fingerprint and is_store(ready)):
            work.mkdir(exist_ok=True)
            tally = sort_structures(inputs, work / "sorted.parquet", progress)
            write_unreadable(work, tally)
            (work / "sorted.parquet").replace(ready)
            manifest.rows, manifest.unreadable, manifest.columns = tally.read, tally.rejected, list(tally.columns)
        store = Store(ready)
    if manifest.shards and store.fingerprint != manifest.fingerprint:
        raise InputError(
            f"The structures are now standardised differently than when {folder} was begun;"
            f" use glacier-retrieval {manifest.release} and its RDKit, or build into another folder."
        )
    manifest.fingerprint, manifest.structures = store.fingerprint, len(store)
    manifest.save(folder)
    return store


def _jobs(store: Store, manifest: Manifest) -> Iterator[Job]:
    for number, structures in enumerate(batched(with_origins(store, manifest.inputs[0][0]), manifest.shard_size)):
        if number not in manifest.shards:
            yield Job(number, structures, manifest.recipe)


def _store(results: Iterator[Done], folder: Path, manifest: Manifest, progress: Progress) -> None:
    next_save = 0.0
    progress("Predicting shards", len(manifest.shards), manifest.planned)
    for facts, content in results:
        facts.path(folder).parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(facts.path(folder)) as scratch:
            scratch.write_bytes(content)
        manifest.shards[facts.number] = facts
        if (start := time.monotonic()) >= next_save:
            manifest.save(folder)
            next_save = start + (time.monotonic() - start) / _SAVING_SHARE
        progress("Predicting shards", len(manifest.shards), manifest.planned)
