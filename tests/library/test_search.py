import shutil
from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from glacier_retrieval import InputError, annotate, read_queries, search_library
from glacier_retrieval.annotation.matching import MEASURES, measure
from glacier_retrieval.annotation.settings import Settings
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.packed import Measurement
from glacier_retrieval.library import reading
from glacier_retrieval.library.index import Index, Method, Target
from glacier_retrieval.library.reading import Library
from glacier_retrieval.library.recipe import Recipe
from glacier_retrieval.library.scores import Probes, mixed_peaks
from glacier_retrieval.library.shards import MZ_UNIT
from glacier_retrieval.scoring.peaks import Peaks, stack_peaks
from glacier_retrieval.scoring.similarity import Tolerance
from tests.library.structures import DEMO

RECIPE = Recipe.parse("", ["M+H"], ["unknown", 16, 64], "")
METHOD = Method(Tolerance(), peaks=64, top=10)


def random_ions(rng, count):
    """Some m/z are shared by many ions, and most by few."""
    masses = np.rint(rng.uniform(40, 500, 6000) / MZ_UNIT).astype(np.uint32)
    chance = 1 / np.arange(20, 20 + len(masses))
    mz = np.sort([rng.choice(masses, 32, replace=False, p=chance / chance.sum()) for _ in range(count)])
    return mz, (255 * rng.random((count, 3, 32)) ** 2).astype(np.uint8)


def noisy_copy(rng, mz, levels):
    kept = rng.random(len(mz)) < 0.6
    peaks = np.sort(mz[kept] * MZ_UNIT + rng.normal(0, 0.003, kept.sum())), (levels[1, kept] / 255 + 0.01) ** 4
    return Measurement(*(values.astype(np.float32) for values in peaks), Condition((rng.uniform(5, 30),)))


class FakeShard(dict):
    def __init__(self, mz, levels):
        count = len(mz)
        super().__init__(
            adduct=np.full(count, "[M+H]+"), problem=np.full(count, ""), precursor_mz=500.0 + np.arange(count)
        )
        self.mz, self.levels = mz, levels


@pytest.mark.parametrize(
    ("energies", "expected"),
    [((), [1, 0, 0]), ((16,), [0, 1, 0]), ((36,), [0, 0.5, 0.5]), ((1,), [0, 1, 0]), ((200,), [0, 0, 1])],
)
def test_an_energy_is_mixed_from_its_neighbours(energies, expected):
    assert RECIPE.weights(Condition(energies), 300).tolist() == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tolerance", [Tolerance(), Tolerance(0.5, 0)])
def test_the_search_scores_as_annotation_does(seed, tolerance):
    rng = np.random.default_rng(seed)
    mz, levels = random_ions(rng, 50)
    spectrum = noisy_copy(rng, mz[0], levels[0])
    weights, roots = RECIPE.weights(spectrum.condition, 500), spectrum.roots(64)
    quick = Probes.of([roots], weights[None], tolerance).entropies(np.zeros(50, int), np.arange(50), mz, levels)
    measured = Peaks(*(row.expand(50, -1) for row in stack_peaks([roots])))
    plain = measure(mixed_peaks(mz, levels, weights), measured, Settings(10, tolerance), measured.mz.new_zeros(50))
    assert quick.max() > 0.2
    assert quick == pytest.approx(plain[:, MEASURES.index("entropy")].numpy(), abs=1e-5)


def test_the_index_finds_what_an_exact_scan_does():
    rng = np.random.default_rng(0)
    mz, levels = random_ions(rng, 3000)
    index = Index([(0, FakeShard(mz, levels))], RECIPE, 1)
    targets = [Target(500 + n, [noisy_copy(rng, mz[n], levels[n]) for _ in range(1 + n % 2)]) for n in range(40)]
    quick, exact = (index.search(targets, replace(METHOD, exact=exact)) for exact in (False, True))
    assert quick.ions[:, 0].tolist() == list(range(40))
    assert np.mean([np.isin(wanted, found) for found, wanted in zip(quick.ions, exact.ions, strict=True)]) > 0.95
    assert index.search(targets, replace(METHOD, ppm=10)).ions[:, :2].tolist() == [[n, -1] for n in range(40)]


@pytest.mark.filterwarnings("ignore:.*cannot be parsed")
def test_a_library_gives_the_table_of_live_prediction(trained_library, structures):
    stored = annotate(DEMO, library=trained_library, energy=20, adduct="M+H")
    live = annotate(DEMO, db=structures, energy=20, adduct="M+H")
    measures = ["score", "confidence", "cosine", "entropy", "explained_intensity", "matched_peaks"]
    assert len(live) > live.feature_id.nunique() > 2
    assert_frame_equal(stored.drop(columns=measures), live.drop(columns=measures))
    assert stored.entropy.dropna().tolist() == pytest.approx(live.entropy.dropna().tolist(), abs=0.01)


def test_an_adduct_that_the_library_lacks_is_named(trained_library):
    hits = annotate(DEMO, library=trained_library, adduct="M+Na")
    assert set(hits.status) == {"no_candidates"}
    assert all("no spectra of [M+Na]+" in note for note in hits.note)


def test_an_analogue_is_found_with_its_mass_difference(trained_library):
    [caffeine, *_] = read_queries(DEMO)
    [hit] = search_library(trained_library, replace(caffeine, precursor_mz=209.1033), top=1).itertuples()
    assert (hit.formula, hit.shelf, hit.adduct) == ("C8H10N4O2", "B", "[M+H]+")
    assert hit.mass_difference == pytest.approx(14.0157, abs=1e-3)


def test_searching_part_by_part_changes_nothing(trained_library, monkeypatch):
    whole = search_library(trained_library, DEMO, top=3)
    monkeypatch.setattr(reading, "IONS_PER_PART", 1)
    assert search_library(Library(trained_library.folder), DEMO, top=3).equals(whole)
    assert all(adducts.str[-1].nunique() == 1 for _, adducts in whole.groupby("feature_id").adduct)


@pytest.mark.parametrize("use", [search_library, lambda folder, queries: annotate(queries, library=folder)])
def test_a_damaged_shard_stops_a_search(library, tmp_path, use):
    copy = shutil.copytree(library.folder, tmp_path / "copy")
    (copy / "shards" / "000" / "000001.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"000001\.parquet is damaged"):
        use(copy, DEMO)
