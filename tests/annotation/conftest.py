from pathlib import Path

import pytest

from glacier_retrieval.model.glacier import Glacier
from tests.molecules import CAFFEINE, CHOLINE, HIPPURIC_ACID, PARACETAMOL, TRYPTOPHAN

STRUCTURES = {
    "caffeine": CAFFEINE,
    "enprofylline": "CCCn1c(=O)[nH]c(=O)c2[nH]cnc21",
    "paracetamol": PARACETAMOL,
    "phenylglycine": "NC(C(=O)O)c1ccccc1",
    "methyl anthranilate": "COC(=O)c1ccccc1N",
    "tryptophan": TRYPTOPHAN,
    "ethotoin": "CCN1C(=O)NC(C1=O)c1ccccc1",
    "hippuric acid": HIPPURIC_ACID,
    "nitropropiophenone": "CCC(=O)c1cccc(c1)[N+](=O)[O-]",
    "choline": CHOLINE,
}


@pytest.fixture(scope="session")
def demo():
    return Path(__file__).parents[2] / "examples" / "demo.mgf"


@pytest.fixture(scope="session")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("db") / "structures.csv"
    path.write_text("name,smiles,shelf\n" + "".join(f"{name},{text},A\n" for name, text in STRUCTURES.items()))
    return path


@pytest.fixture
def mgf(tmp_path):
    """Write records, each given as its fields and peak lines parted by `|`."""

    def write(*records):
        blocks = (f"BEGIN IONS|FEATURE_ID={n}|{record}|END IONS|" for n, record in enumerate(records, 1))
        (tmp_path / "queries.mgf").write_text("".join(blocks).replace("|", "\n"))
        return tmp_path / "queries.mgf"

    return write


@pytest.fixture
def fragmented(monkeypatch):
    """Grows by one for each ion that goes through the network."""
    ions, forward = [], Glacier.forward
    monkeypatch.setattr(Glacier, "forward", lambda self, batch: ions.extend(batch.adduct) or forward(self, batch))
    return ions
