import numpy as np
from hypothesis import given
from rdkit import Chem

from candidates.standardise import standardise
from glacier_retrieval.model.config import ModelConfig
from glacier_retrieval.model.features import MAX_DISTANCE
from tests.molecules import batch_of, ion_of, smiles


@given(smiles())
def test_shortest_paths_agree_with_rdkit(text):
    expected = Chem.GetDistanceMatrix(Chem.MolFromSmiles(standardise(text).smiles))
    batch, count = batch_of([ion_of(text)], ModelConfig()), len(expected)
    assert np.array_equal(batch.distance[0, :count, :count], expected.clip(max=MAX_DISTANCE))
    assert np.array_equal((batch.paths[0, :count, :count] > 0).sum(-1), expected.clip(max=ModelConfig.path_bonds))


def test_symmetric_atoms_have_equal_features_and_others_differ():
    features = batch_of([ion_of("Cc1ccc(O)cc1")], ModelConfig()).atom_features[0, :8]
    assert len(features.round(decimals=4).unique(dim=0)) == 6
