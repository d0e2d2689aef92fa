from dataclasses import replace

import pytest

from candidates import pubchem
from candidates.errors import InputError
from candidates.pubchem import PubChem
from candidates.pugrest import Limits, PugRest
from candidates.sources import SourceUnavailable, open_sources
from candidates.standardise import standardise
from tests.candidates.servers import FAULTS, as_json, fault

ISOMERS = ["CCCCO", "CCC(C)O", "CC(C)CO", "CC(C)(C)O", "CCOCC", "CCCOC", "CC(C)OC"]
STEPS = ["fastformula", "listkey/", "property"]


@pytest.fixture
def server(pubchem_server):
    for cid, smiles in enumerate(ISOMERS, 1):
        pubchem_server.add(cid, smiles, Title=f"isomer {cid}", LiteratureCount=cid, PatentCount=10)
    return pubchem_server


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def connect(server, pauses):
    def connect(**limits):
        return PubChem(PugRest(Limits(ids_per_page=3, ids_per_request=4, attempts=2, **limits), pauses.append))

    return connect


def names(found):
    return sorted(candidate.name for candidate in found)


def test_pages_and_chunks_in_the_documented_form(server, connect):
    assert names(connect().by_formula("C4H9OH")) == [f"isomer {cid}" for cid in range(1, 8)]
    assert [(method, path.removeprefix("/rest/pug/compound/")) for method, path in server.requests] == [
        ("GET", "fastformula/C4H10O/cids/JSON?list_return=listkey"),
        *(("GET", f"listkey/1/cids/JSON?listkey_start={start}&listkey_count=3") for start in (0, 3, 6)),
        *[("POST", "cid/property/SMILES,Title,LiteratureCount,PatentCount/JSON")] * 2,
    ]


def test_masses_are_recomputed_and_stereoisomers_merged(server, connect):
    server.add(20, "CC[C@H](C)O", Title="stereoisomer")
    server.add(21, "CC[13CH2]CO", Title="heavy butanol")
    server.add(22, "CCC.CO", Title="mixture")
    assert len(connect().by_mass(74.072, 74.075)) == 7
    assert connect().by_mass(75.0763, 75.0767) == connect().by_mass(76.0886, 76.089) == []
    assert sum("property" in path for _, path in server.requests) == 4


def test_overlapping_windows_share_their_downloads_and_keep_their_own_edges(server, connect):
    mass = standardise(ISOMERS[0]).mass
    assert len(connect().by_mass(mass - 0.002, mass + 0.002)) == 7
    asked = len(server.requests)
    assert len(connect().by_mass(mass, mass)) == 7
    assert connect().by_mass(mass + 1e-9, mass + 0.001) == connect().by_mass(mass, mass, charge=1) == []
    assert len(server.requests) == asked


def test_permanent_cations(server):
    server.add(305, "C[N+](C)(C)CCO", Title="Choline", LiteratureCount=5, PatentCount=2)
    [choline] = open_sources(["pubchem-live"]).by_formula("C5H14NO", charge=1)
    assert (choline.name, choline.database_id, choline.popularity) == ("Choline", "CID:305", 7)


@pytest.mark.parametrize(
    "reply", [fault(404, "NotFound"), *(as_json({"IdentifierList": {"CID": c}}) for c in ([], [0]))]
)
def test_nothing_found(server, connect, reply):
    server.spoil("fastformula", lambda _: reply)
    assert connect().by_formula("C4H10O") == []


def test_a_search_that_is_pending(server, connect):
    server.lists["9"] = [1, 2]
    waiting = as_json({"Waiting": {"ListKey": "9"}}, 202)
    server.spoil("cids", lambda _: waiting, times=3)
    assert names(connect().by_formula("C4H10O")) == ["isomer 1", "isomer 2"]
    server.spoil("cids", lambda _: waiting)
    with pytest.raises(SourceUnavailable, match="did not finish"):
        connect(polls=2).by_formula("CH4")


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("kind", ["busy", "cut", "html"])
def test_a_passing_fault_is_retried(server, connect, step, kind):
    server.spoil(step, FAULTS[kind], times=1)
    assert len(connect().by_formula("C4H10O")) == 7


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("kind", FAULTS)
def test_a_lasting_fault_is_an_error_and_is_not_cached(server, connect, step, kind):
    server.spoil(step, FAULTS[kind])
    with pytest.raises(SourceUnavailable, match="PubChem is unreachable"):
        connect(timeout=0.15 if kind == "stall" else 30).by_formula("C4H10O")
    server.sabotage.clear()
    assert len(connect().by_formula("C4H10O")) == 7


@pytest.mark.parametrize("reply", [fault(404, "NotFound"), as_json({"IdentifierList": {"CID": []}}), as_json([])])
def test_a_list_that_ends_early_is_not_an_answer(server, connect, reply):
    server.spoil("listkey_start=3", lambda _: reply)
    with pytest.raises(SourceUnavailable):
        connect().by_formula("C4H10O")


def test_after_a_failure_the_service_gets_a_rest(server, connect):
    source = connect()
    server.spoil("fastformula", FAULTS["busy"])
    for formula in ("C4H10O", "CH4", "C2H6"):
        with pytest.raises(SourceUnavailable, match="503"):
            source.by_formula(formula)
    assert len(server.requests) == 2
    assert source.messages[0].startswith("PubChem is unreachable")


def test_missing_properties(server, connect):
    del server.compounds[1][2]["SMILES"], server.compounds[2][2]["Title"], server.compounds[2][2]["PatentCount"]
    source = connect()
    found = {found.database_id: found for found in source.by_formula("C4H10O")}
    assert (len(found), found["CID:2"].name, found["CID:2"].popularity) == (6, "", 2)
    assert "CID 1." in source.messages[0]


def test_a_reply_with_no_smiles_at_all_is_not_an_empty_answer(server, connect):
    server.spoil("property", lambda reply: replace(reply, body=reply.body.replace(b"SMILES", b"Other")))
    with pytest.raises(SourceUnavailable, match="no SMILES"):
        connect().by_formula("C4H10O")


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [
        (200, {}, 100),
        (200, {"X-Throttling-Control": "Request Count status: Red (80%), Service status: Green (20%)"}, 5),
        (503, {"X-Throttling-Control": "Request Count status: Black (100%)"}, 60),
        (503, {"Retry-After": "30"}, 30),
    ],
)
def test_pacing(server, connect, pauses, status, headers, pause):
    server.spoil("fastformula", lambda reply: replace(reply, status=status, headers=headers), times=1)
    connect(interval=0 if headers else 100).by_formula("C4H10O")
    assert pause / 2 < max(pauses) <= pause


def test_answers_are_cached_until_damaged_or_old(server, connect, cache, monkeypatch):
    def searches():
        assert len(connect().by_formula("C4H10O")) == 7
        return sum("fastformula" in path for _, path in server.requests)

    assert [searches(), searches()] == [1, 1]
    next(cache.rglob("*.gz")).write_bytes(b"damaged")
    assert [searches(), searches()] == [2, 2]
    monkeypatch.setattr(pubchem, "CACHE_SECONDS", 0)
    assert searches() == 3


def test_works_where_the_cache_cannot_be_written(connect, cache):
    cache.write_text("a file, not a folder")
    assert len(connect().by_formula("C4H10O")) == 7


def test_bad_queries_are_never_sent(server, connect):
    with pytest.raises(InputError, match="not a formula"):
        connect().by_formula("CH4/../../substance?x=")
    with pytest.raises(InputError, match="too wide"):
        connect().by_mass(100, 200)
    assert server.requests == []
