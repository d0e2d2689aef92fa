import gzip
import hashlib
import io
import json
import zipfile
from dataclasses import replace

import pytest
from rdkit import Chem

from candidates import downloads
from candidates.cache import FETCHABLE, database_path
from candidates.errors import InputError
from candidates.fetch import CATALOGUE, fetch_database
from candidates.sources import SourceUnavailable, open_sources
from candidates.store import Store
from tests.candidates.servers import FAULTS

PUBCHEMLITE = b"""Identifier,FirstBlock,PubMed_Count,Patent_Count,MolecularFormula,SMILES,CompoundName
702,LFQSCWFLJHTTHZ,3,4,C2H6O,CCO,"alcohol, ethyl"
"""


@pytest.fixture(autouse=True)
def server(file_server, monkeypatch):
    for name, database in CATALOGUE.items():
        monkeypatch.setitem(CATALOGUE, name, replace(database, url=f"{file_server.url}/{name}/"))
    monkeypatch.setattr(downloads, "RETRIES", 0)
    return file_server


def publish_on_zenodo(server, name, key, content, version="1.0"):
    link = {"self": f"{server.url}/content"}
    file = {"key": key, "checksum": f"md5:{hashlib.md5(content).hexdigest()}", "links": link}
    record = {"metadata": {"version": version}, "files": [{"key": "README.md"}, file]}
    server.files |= {f"/{name}/": json.dumps(record).encode(), "/content": content}


def publish_pubchem(server, titles=b"1\tmethane\n5\tgone\n7\t\xce\xb1-ol\n9\tbad \xe9\n"):
    files = {"SMILES": b"1\tC\n2\tCC\n7\tCCO\n9\tCCC\n", "Title": titles, "PMID": b"7\t1\t1\n1\t2\t1\n7\t3\t2\n"}
    for name, content in files.items():
        path, packed = f"/pubchem/CID-{name}.gz", gzip.compress(content)
        server.files |= {path: packed, f"{path}.md5": f"{hashlib.md5(packed).hexdigest()}  CID-{name}.gz\n".encode()}


def contents(name):
    return [(found.name, found.database_id, found.popularity) for found in open_sources([name]).by_mass(0, 1000)]


def test_every_name_is_in_the_catalogue():
    assert tuple(CATALOGUE) == FETCHABLE


def test_pubchemlite(server, cache):
    publish_on_zenodo(server, "pubchemlite", "../../PubChemLite.csv", PUBCHEMLITE)
    stages = []
    fetch_database("pubchemlite", lambda *stage: stages.append(stage))
    assert contents("pubchemlite") == [("alcohol, ethyl", "CID:702", 7)]
    assert Store(database_path("pubchemlite")).about.items() >= {("version", "1.0"), ("licence", "CC BY 4.0")}
    assert ("Downloading structures.csv", len(PUBCHEMLITE), len(PUBCHEMLITE)) in stages
    assert [path for path in cache.rglob("*") if path.is_file()] == [database_path("pubchemlite")]


def test_coconut(server):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("coconut.csv", "identifier,canonical_smiles,name,alogp\nCNP1,CCO,ethanol,0.1\n")
    publish_on_zenodo(server, "coconut", "coconut_csv-01-2026.zip", content.getvalue())
    fetch_database("coconut")
    assert contents("coconut") == [("ethanol", "CNP1", None)]


def test_chebi(server):
    fields = "> <ChEBI ID>\nCHEBI:1\n\n> <ChEBI Name>\nacetate\n\n$$$$\n"
    text = "".join(Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) + fields for smiles in ("CC(=O)[O-]", "*C"))
    server.files["/chebi/"] = gzip.compress(text.encode())
    assert dict(fetch_database("chebi").reasons) == {"The structure has an R-group or a wildcard atom.": 1}
    assert contents("chebi") == [("acetate", "CHEBI:1", None)]


def test_pubchem_is_joined_by_cid(server):
    publish_pubchem(server)
    fetch_database("pubchem")
    assert contents("pubchem") == [
        *(("methane", "CID:1", 1), ("", "CID:2", 0)),
        *(("bad \N{REPLACEMENT CHARACTER}", "CID:9", 0), ("\N{GREEK SMALL LETTER ALPHA}-ol", "CID:7", 2)),
    ]


def test_unsorted_titles_are_refused(server):
    publish_pubchem(server, titles=b"7\tethanol\n1\tmethane\n")
    with pytest.raises(InputError, match="not sorted by CID"):
        fetch_database("pubchem")


@pytest.mark.parametrize("step", ["/pubchemlite/", "/content"])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_failed_download_keeps_the_earlier_version(server, cache, monkeypatch, step, kind):
    publish_on_zenodo(server, "pubchemlite", "a.csv", PUBCHEMLITE)
    fetch_database("pubchemlite")
    publish_on_zenodo(server, "pubchemlite", "a.csv", PUBCHEMLITE, version="2.0")
    server.spoil(step, FAULTS[kind])
    monkeypatch.setattr(downloads, "TIMEOUT", 0.15 if kind == "stall" else 30)
    with pytest.raises(SourceUnavailable, match=step):
        fetch_database("pubchemlite")
    assert Store(database_path("pubchemlite")).about["version"] == "1.0"
    assert [path for path in cache.rglob("*") if path.is_file()] == [database_path("pubchemlite")]


def test_a_cut_download_is_retried(server, monkeypatch):
    publish_on_zenodo(server, "pubchemlite", "a.csv", PUBCHEMLITE)
    server.spoil("/content", FAULTS["cut"], times=1)
    monkeypatch.setattr(downloads, "RETRIES", 1)
    assert fetch_database("pubchemlite").kept == 1


def test_an_interrupted_fetch_keeps_its_finished_files(server):
    def interrupt(stage, done, total):
        if "Title" in stage:
            raise KeyboardInterrupt

    publish_pubchem(server)
    with pytest.raises(KeyboardInterrupt):
        fetch_database("pubchem", interrupt)
    assert not database_path("pubchem").exists()
    assert fetch_database("pubchem").kept == 4
    assert server.requests.count(("GET", "/pubchem/CID-SMILES.gz")) == 1
