from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates.tables import StructureRow
from glacier_retrieval import Predictor
from glacier_retrieval.core.conditions import Condition
from glacier_retrieval.core.elements import ELECTRON_MASS, HYDROGEN, HYDROGEN_MASS, MASSES
from glacier_retrieval.model import devices
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.glacier import Glacier
from glacier_retrieval.prediction.engine import SPECTRA_PER_BATCH, STRONGEST_IONS, Fragmented
from glacier_retrieval.scoring.peaks import stack_peaks
from glacier_retrieval.scoring.similarity import align
from tests.molecules import (
    CAFFEINE,
    HIPPURIC_ACID,
    PARACETAMOL,
    TRISTEARIN,
    TRYPTOPHAN,
    batch_of,
    ion_of,
    respelled,
    smiles,
)

KNOWN = [CAFFEINE, PARACETAMOL, TRYPTOPHAN, HIPPURIC_ACID, TRISTEARIN]


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load(device="cpu")


def predict(predictor, texts, adduct="[M+H]+", energies=(30,)):
    return list(predictor.stream([StructureRow(row, text) for row, text in enumerate(texts)], [adduct], energies))


def cosines(these, those):
    return align(*(stack_peaks([(s.mz, s.intensity) for s in side]) for side in (these, those))).cosine


def assert_same(this, that):
    np.testing.assert_array_equal(this.mz, that.mz)
    np.testing.assert_allclose(this.intensity, that.intensity, rtol=1e-4)


@settings(max_examples=30)
@given(smiles(), st.integers(0, 1000))
def test_spelling_and_atom_order_change_nothing(predictor, text, seed):
    assert_same(*predict(predictor, [text]), *predict(predictor, [respelled(text, seed)]))


@settings(max_examples=15)
@given(st.lists(smiles(most_links=3), min_size=10, max_size=40))
def test_batch_mates_change_nothing(predictor, texts):
    for text, together in list(zip(texts, predict(predictor, texts), strict=True))[::5]:
        assert_same(together, *predict(predictor, [text]))


def test_other_energies_and_another_run_change_nothing(predictor):
    torch.manual_seed(1)
    among_others = predict(Predictor.load(device="cpu"), KNOWN, energies=(10, 30, None))[1::3]
    for this, that in zip(among_others, predict(predictor, KNOWN), strict=True):
        assert_same(this, that)


def test_salts_stereo_and_tautomers_predict_alike(predictor):
    forms = ["CC(=O)NC(C)C(=O)O", "CC(O)=N[C@@H](C)C(=O)O", "CC(=O)N[C@H](C)C(=O)[O-].[Na+]"]
    first, *others = predict(predictor, forms)
    for other in others:
        assert_same(first, other)


@settings(max_examples=40)
@given(smiles(most_links=4), st.sampled_from(["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M]+", "[M-H]-", "[M+Cl]-", "M+FA-H"]))
def test_every_peak_is_a_possible_ion_of_its_precursor(predictor, text, adduct):
    ion, (spectrum,) = ion_of(text, adduct), predict(predictor, [text], adduct)
    heavy = [element for element in np.flatnonzero(ion.formula) if element != HYDROGEN]
    skeletons = np.array(list(product(*(range(ion.formula[element] + 1) for element in heavy))))[1:] @ MASSES[heavy]
    hydrogens = (spectrum.mz[:, None] + ion.adduct.charge * ELECTRON_MASS - skeletons) / HYDROGEN_MASS
    whole = (abs(hydrogens - hydrogens.round()) < 5e-5) & (hydrogens > -0.5) & (hydrogens < ion.formula[HYDROGEN] + 0.5)
    assert whole.any(1).all()
    assert (np.diff(spectrum.mz) > 0).all()
    assert spectrum.intensity.max() == 1


def test_a_batch_never_waits_for_a_value_from_the_device(monkeypatch):
    """A meta tensor has a shape and no values, so a step that would make a GPU synchronise raises."""
    monkeypatch.setattr(torch, "autocast", lambda *args, **kwargs: nullcontext())
    monkeypatch.setitem(SPECTRA_PER_BATCH, "meta", 2)
    meta, network = torch.device("meta"), Glacier(ModelConfig())
    ions = batch_of([ion_of(text) for text in KNOWN], network.config, meta)
    with torch.inference_mode():
        batch = Fragmented(network.to(meta).eval(), network(ions), [])
        assert batch.spectra([0, 4, 4], [Condition((30.0,))] * 3).mz.shape == (3, STRONGEST_IONS)


def test_more_energy_breaks_more(predictor):
    gentle, hard = predict(predictor, [TRYPTOPHAN], energies=(5, 60))
    assert np.average(hard.mz, weights=hard.intensity) < np.average(gentle.mz, weights=gentle.intensity) - 20


def test_an_ion_is_fragmented_once_for_all_energies(predictor, monkeypatch):
    fragmented, forward = [], Glacier.forward
    monkeypatch.setattr(Glacier, "forward", lambda self, ions: fragmented.extend(ions.adduct) or forward(self, ions))
    assert len(predict(predictor, KNOWN, energies=(10, 20, 40))) == 3 * len(fragmented) == 3 * len(KNOWN)


def test_a_batch_that_does_not_fit_is_halved(predictor, monkeypatch):
    expected, forward = predict(predictor, [CAFFEINE] * 5), Glacier.forward

    def cramped(self, ions):
        if len(ions.adduct) > 2:
            raise torch.OutOfMemoryError
        return forward(self, ions)

    monkeypatch.setattr(Glacier, "forward", cramped)
    for this, that in zip(predict(predictor, [CAFFEINE] * 5), expected, strict=True):
        assert_same(this, that)


def test_bfloat16_agrees_with_float32(predictor, monkeypatch):
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: True)
    fast = predict(predictor, KNOWN)
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: False)
    assert cosines(fast, predict(predictor, KNOWN)).min() > 0.98


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_the_gpu_agrees_with_the_cpu(predictor):
    assert cosines(predict(Predictor.load(device="cuda"), KNOWN), predict(predictor, KNOWN)).min() > 0.98


def test_matchms_spectra_keep_the_order_of_the_input(predictor):
    with pytest.warns(UserWarning, match="row 2"):
        caffeine, bad, methane = predictor.predict([CAFFEINE, "C1CC", "C"], adduct="[M+H]+", energy=30)
    assert caffeine.get("precursor_mz") == pytest.approx(195.0877, abs=1e-4)
    assert (
        caffeine.peaks.intensities[abs(caffeine.peaks.mz - 138.0662) < 1e-3] > 0.05 * caffeine.peaks.intensities.max()
    )
    assert (len(bad.peaks), bool(bad.get("error"))) == (0, True)
    assert methane.peaks.mz.max() < 17.04
