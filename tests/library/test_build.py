import csv
import errno
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from candidates.build import build_database
from glacier_retrieval import InputError, Predictor
from glacier_retrieval.library import workers
from glacier_retrieval.library.manifest import Manifest
from glacier_retrieval.library.reading import Library
from glacier_retrieval.model.glacier import Glacier
from tests.library.structures import TABLE, contents
from tests.molecules import CAFFEINE

# Builds again and again, each time killed one step later: before and after every file is put in place.
KILLED_BUILDS = """
import itertools, os, signal, sys, torch
from glacier_retrieval.library import build, workers
torch.set_num_threads(1)
build.SHARD_SIZE, workers.loky.cpu_count, replace = 4, lambda: 1, os.replace
structures, model, root = sys.argv[1:]
build.build_library(structures, f"{root}/whole", model=model, device="cpu")
for last in itertools.count():
    if not os.fork():
        steps = itertools.count()
        def step():
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        os.replace = lambda *paths: (step(), replace(*paths), step())
        build.build_library(structures, f"{root}/{last}", model=model, device="cpu")
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""


@pytest.fixture
def copy(library, tmp_path):
    return shutil.copytree(library.folder, tmp_path / "copy")


@pytest.fixture
def fragmented(monkeypatch):
    ions, forward = [], Glacier.forward
    monkeypatch.setattr(Glacier, "forward", lambda self, batch: ions.extend(batch.adduct) or forward(self, batch))
    return ions


def rejected(library):
    with (library.folder / "rejected.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_every_row_is_accounted_for(library):
    info = library.info()
    assert [info[key] for key in ("rows_read", "rows_rejected", "rows_merged", "structures")] == [12, 1, 1, 10]
    assert (info["shards"], info["ions_rejected"], len(library)) == (3, 3, 17 * 6)
    found = [(row["file"], row["row"], row["name"], row["adduct"]) for row in rejected(library)]
    assert found == [
        ("structures.csv", "5", "broken", ""),
        ("structures.csv", "7", "choline", "[M-H]-"),
        ("structures.csv", "8", "tetramethyltin", "[M+H]+"),
        ("structures.csv", "8", "tetramethyltin", "[M-H]-"),
    ]
    for row, reason in zip(rejected(library), ("SMILES", "permanent cation", "Sn", "Sn"), strict=True):
        assert reason in row["reason"]


def test_an_ion_is_fragmented_once_and_never_again(make, tmp_path, fragmented):
    make(tmp_path, adduct=["M+H", "[M]+", "[M+H]+"], energy=[20, "35%"])
    assert len(fragmented) == 8 * 2 + 1  # choline has one ion, and the tin compound none
    make(tmp_path, adduct=["[M]+", "[M+H]+"], energy=["35 NCE", "20 eV"])
    assert len(fragmented) == 17


def test_stored_spectra_are_those_of_the_predictor(tmp_path, make):
    (tmp_path / "one.smi").write_text(CAFFEINE)
    library = make(
        tmp_path / "library", tmp_path / "one.smi", model=None, adduct="M+Na", energy="35%", instrument="qtof"
    )
    [stored], [live] = library.spectra(), Predictor.load(device="cpu").predict(CAFFEINE, "M+Na", "35%", "qtof")
    strong, live_strong = stored.intensity > 0, live.intensities > 1e-3
    assert np.interp(live.mz[live_strong], stored.mz[strong], stored.intensity[strong]) == pytest.approx(
        live.intensities[live_strong], rel=0.06
    )
    assert stored.precursor_mz == pytest.approx(live.get("precursor_mz"), abs=1e-5)


def test_a_database_gives_the_same_spectra_as_its_file(library, make, structures, tmp_path):
    build_database([structures], tmp_path / "db.parquet")
    other = make(tmp_path / "library", tmp_path / "db.parquet")
    assert other.by_mass(0, 999) == library.by_mass(0, 999)
    assert all(np.array_equal(other.shard(n).levels, library.shard(n).levels) for n in range(3))
    assert (rejected(other)[0]["file"], rejected(other)[0]["row"]) == ("db.parquet", "1")


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"adduct": "M+Na"}, "adducts"),
        ({"energy": 5}, "energies"),
        ({"instrument": "qtof"}, "instrument"),
        ({"model": None}, "model"),
    ],
)
def test_other_settings_are_refused(make, library, copy, options, word):
    with pytest.raises(InputError, match=f"different choice of {word} "):
        make(copy, **options)
    assert contents(copy) == contents(library.folder)


def test_changed_structures_are_refused(make, copy, tmp_path):
    (tmp_path / "structures.csv").write_text(TABLE + "more,CCO,M\n", encoding="utf-8")
    with pytest.raises(InputError, match="different choice of structures"):
        make(copy, tmp_path / "structures.csv")


def test_a_failed_start_does_not_spoil_the_folder(make, library, tmp_path):
    (tmp_path / "bad.smi").write_text("C1CC\n")
    with pytest.raises(InputError, match="gave no structures"):
        make(tmp_path / "library", tmp_path / "bad.smi")
    assert contents(make(tmp_path / "library").folder) == contents(library.folder)


def test_a_folder_with_other_files_is_left_alone(make, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        make(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_build_killed_at_any_step_resumes_to_the_same_bytes(make, library, structures, model, tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_BUILDS, structures, model, tmp_path], check=True, timeout=900)
    folders = list(tmp_path.iterdir())
    assert len(folders) > 20
    for folder in folders:
        assert contents(make(folder).folder) == contents(library.folder), folder.name


@pytest.mark.parametrize("writes", range(9))
def test_a_full_disk_is_named_and_the_build_resumes(make, library, tmp_path, monkeypatch, writes):
    room = iter(range(writes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"disk .* is full"):
        patch.setattr(os, "fsync", fsync)
        make(tmp_path)
    with pytest.raises(InputError, match=r"not complete|not a library"):
        Library(tmp_path)
    assert contents(make(tmp_path).folder) == contents(library.folder)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip, os.unlink, lambda path: os.truncate(path, 100)])
def test_a_damaged_shard_is_named_and_then_mended(make, library, copy, tmp_path, fragmented, damage):
    damage(copy / "shards" / "000" / "000002.parquet")
    with pytest.raises(InputError, match=r"000002\.parquet is (damaged|missing)"):
        Library(copy).export(tmp_path / "out.msp")
    assert not (tmp_path / "out.msp").exists()
    assert len(Library(copy).by_mass(151, 151.5)) == 3  # other windows do not read it
    assert contents(make(copy).folder) == contents(library.folder)
    assert len(fragmented) == 4


def test_an_altered_or_later_manifest_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    for text, message in [
        (json.dumps(manifest | {"shards": manifest["shards"][1:]}), "damaged"),
        (json.dumps(manifest)[:-9], "damaged"),
        ("[1]", "damaged"),
        (json.dumps(manifest | {"format_version": 2}), "later release"),
    ]:
        (copy / "manifest.json").write_text(text)
        with pytest.raises(InputError, match=message):
            Library(copy)


def test_a_second_build_into_the_folder_is_refused(make, library, tmp_path):
    def intrude(*_):
        with pytest.raises(InputError, match="Another build"):
            make(tmp_path, energy=5)
        done.append(len(Manifest.load(tmp_path).shards))

    done = []
    assert contents(make(tmp_path, progress=intrude).folder) == contents(library.folder)
    assert done[0] == 0 < done[-1]


def test_worker_processes_give_the_same_bytes(make, library, tmp_path, monkeypatch):
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(Glacier, "forward", None)  # in this process only
    assert contents(make(tmp_path).folder) == contents(library.folder)


@pytest.mark.parametrize(
    ("device", "cores", "gpus", "expected"),
    [
        ("auto", 4, 0, {"cpu": 4}),
        ("cpu", 4, 2, {"cpu": 4}),
        ("auto", 5, 2, {"cuda:0": 3, "cuda:1": 2}),
        ("auto", 20, 2, {"cuda:0": 8, "cuda:1": 8, "cpu": 4}),
        ("cuda", 20, 1, {"cuda:0": 8}),
        ("cuda", 1, 2, {"cuda:0": 1, "cuda:1": 1}),
        ("cuda", 4, 0, {}),
    ],
)
def test_every_core_and_gpu_gets_work(device, cores, gpus, expected):
    assert workers.share_cores(device, cores, gpus) == expected


@pytest.mark.skipif(not workers.torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_workers_give_the_same_spectra_within_rounding(make, library, tmp_path, monkeypatch):
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)
    for ours, theirs in zip(make(tmp_path, device="cuda").spectra(), library.spectra(), strict=True):
        assert np.abs(theirs.mz - ours.mz[ours.intensity.argmax()]).min() < 1e-5


def test_a_build_that_predicts_nothing_fails_and_leaves_the_folder_usable(make, library, tmp_path):
    (tmp_path / "tin.smi").write_text("C[Sn](C)(C)C\n")
    with pytest.raises(InputError, match="No structure could be predicted"):
        make(tmp_path / "library", tmp_path / "tin.smi", energy=np.int64(20))
    assert contents(make(tmp_path / "library").folder) == contents(library.folder)
