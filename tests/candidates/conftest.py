import pubchempy
import pytest

from tests.candidates.servers import FakePubChem, Files, serving


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLACIER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def pubchem_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(FakePubChem()) as server:
        monkeypatch.setattr(pubchempy, "API_BASE", f"{server.url}/rest/pug")
        yield server


@pytest.fixture
def file_server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(Files()) as server:
        yield server
