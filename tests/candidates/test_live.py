"""Checks against the real services. They run only with GLACIER_LIVE_TESTS=1."""

import os

import pytest
import requests

from candidates.fetch import CATALOGUE, fetch_database
from candidates.sources import open_sources

pytestmark = pytest.mark.skipif(os.environ.get("GLACIER_LIVE_TESTS") != "1", reason="set GLACIER_LIVE_TESTS=1")
CAFFEINE = "RYYVLZVUVIJVGH"


def skeletons(candidates):
    return {found.structure.skeleton for found in candidates}


def test_pubchem_live():
    source = open_sources(["pubchem-live"])
    assert CAFFEINE in skeletons(source.by_formula("C8H10N4O2"))
    assert CAFFEINE in skeletons(source.by_mass(194.0803, 194.0805))
    assert "OEYIOHPDSNJKLS" in skeletons(source.by_formula("C5H14NO", charge=1))
    assert source.by_formula("C2H90") == []


@pytest.mark.parametrize("name", CATALOGUE)
def test_the_files_are_there(name):
    for file in CATALOGUE[name].locate(CATALOGUE[name].url).files:
        with requests.get(file.url, stream=True, timeout=60) as response:
            assert response.status_code == 200


def test_fetching_chebi():
    assert fetch_database("chebi").kept > 10_000
    assert CAFFEINE in skeletons(open_sources(["chebi"]).by_formula("C8H10N4O2"))
