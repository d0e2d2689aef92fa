import numpy as np
import pytest
import torch
from click.testing import CliRunner

from candidates.progress import no_progress
from candidates.sources import open_sources
from candidates.standardise import standardise
from glacier_retrieval.cli import main
from glacier_retrieval.core.packed import load_examples, save_examples
from glacier_retrieval.featurize.decoys import DECOYS, draw_decoys
from glacier_retrieval.featurize.examples import read_examples
from glacier_retrieval.featurize.molecules import molecular_graph
from glacier_retrieval.model.checkpoint import load_model
from glacier_retrieval.training import loop
from glacier_retrieval.training.batches import Lesson, make_batch
from glacier_retrieval.training.contrastive import batch_decoys, ranking_loss
from glacier_retrieval.training.trainer import Trainer
from tests.molecules import CAFFEINE, CHOLINE, HIPPURIC_ACID, PARACETAMOL, TRYPTOPHAN

CPU = torch.device("cpu")
PHENYLGLYCINE, ORTHO, META = "NC(C(=O)O)c1ccccc1", "CC(=O)Nc1ccccc1O", "CC(=O)Nc1cccc(O)c1"


def identity(graph):
    return graph.atoms.tobytes() + graph.bonds.tobytes()


def of(smiles):
    return identity(molecular_graph(standardise(smiles)))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("decoys") / "db.smi"
    path.write_text("\n".join([PHENYLGLYCINE, ORTHO, "CC(O)=Nc1ccc(O)cc1.Cl"]))
    return open_sources([path])


@pytest.fixture(scope="module")
def contested(table, source):
    return read_examples([table], pytest.fail, decoys=source)


@pytest.mark.parametrize("smiles", [CAFFEINE, CHOLINE, HIPPURIC_ACID, PARACETAMOL, TRYPTOPHAN, "CC[N+](=O)[O-]"])
def test_decoys_are_distinct_isomers(source, smiles):
    truth = standardise(smiles)
    decoys, graph = draw_decoys({"": truth}, source, frozenset(), no_progress)[""], molecular_graph(truth)
    assert 0 < len(decoys) == len(set(map(identity, decoys)) - {identity(graph)}) <= DECOYS
    assert all(np.array_equal(decoy.composition.sum(0), graph.composition.sum(0)) for decoy in decoys)


def test_a_held_out_molecule_is_no_decoy(source, tmp_path):
    path, rows = tmp_path / "spectra.tsv", [(PARACETAMOL, "train"), (ORTHO, "test"), (META, "val")]
    header = "smiles\tfold\tadduct\tprecursor_mz\tmzs\tintensities\n"
    path.write_text(header + "".join(f"{text}\t{fold}\t[M+H]+\t152.0706\t110.06\t1\n" for text, fold in rows))
    found = set(map(identity, read_examples([path], pytest.fail, decoys=source)[0].decoys))
    assert of(PHENYLGLYCINE) in found
    assert found.isdisjoint(map(of, [PARACETAMOL, ORTHO, META]))


def test_decoys_survive_packing(contested, tmp_path):
    save_examples(tmp_path / "packed", contested)
    for loaded, example in zip(load_examples(tmp_path / "packed"), contested, strict=True):
        assert list(map(identity, loaded.decoys)) == list(map(identity, example.decoys)) != []


def test_the_loss_lifts_a_truth_that_is_behind_and_leaves_a_clear_winner():
    distances = torch.tensor([[0.5, 0.45, 0.9], [0.2, 0.6, 0.7], [0.5, 0.9, 0.45]], requires_grad=True)
    loss = ranking_loss(distances, 0.4)
    loss.sum().backward()
    assert loss[0] > loss[1] == 0
    assert loss[0].item() == pytest.approx(loss[2].item())
    assert distances.grad[0, 0] > 0


def test_each_spectrum_meets_the_decoys_of_its_own_ion(contested, examples, tiny):
    recipe, rng = tiny(decoys_per_ion=2), np.random.default_rng(0)
    lessons = [Lesson.of(example, recipe.model) for example in (contested[0], examples[1], contested[2])]
    batch = make_batch(lessons, recipe, CPU, rng, spectra_per_ion=3)
    decoys = batch_decoys(lessons, batch, recipe, rng)
    owners = batch.conditions.ion[decoys.contested].repeat_interleave(2)
    assert owners.tolist() == [0, 0, 0, 0, 2, 2]
    assert torch.equal(decoys.ions.formula[decoys.conditions.ion], batch.ions.formula[owners])


def test_training_separates_truths_from_decoys(contested, tiny, tmp_path):
    training, recipe = contested[:3], tiny(epochs=60, learning_rate=0.01, muon_rate=0.03, decoys_per_ion=3)
    lessons, ranking = [Lesson.of(example, recipe.model) for example in training], []
    for run in (tiny(epochs=1), recipe):
        loop.train(training, tmp_path / "model", run, CPU)
        network = load_model(tmp_path / "model").network
        both, spectral = (Trainer(network, r, CPU).validate(lessons)["loss"] for r in (recipe, tiny()))
        ranking.append(both - spectral)
    assert ranking[1] < ranking[0] / 2


def test_the_command_needs_decoys_in_packed_data(table, tmp_path):
    def glacier(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))

    tune = ["train", tmp_path / "packed", "--contrastive", "--init", "default", "--epochs", 1, "-o", tmp_path / "model"]
    glacier("pack", table, "-o", tmp_path / "packed")
    assert "pack it again with --decoys" in glacier(*tune).output
    glacier("pack", table, "--decoys", "starter", "-o", tmp_path / "packed")
    assert glacier(*tune).exit_code == 0
    assert load_model(tmp_path / "model").training["config"]["decoys_per_ion"] == 5
