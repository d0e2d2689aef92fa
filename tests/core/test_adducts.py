import pytest
from hypothesis import given
from hypothesis import strategies as st

from candidates.errors import InputError
from glacier_retrieval.core.adducts import SUPPORTED, SUPPORTED_NAMES, parse_adduct, require_supported

CAFFEINE = 194.080376
SPELLINGS = {
    "[M+H]+": ["[M+H]1+", "M+H", "[M + H]+", "[M+H]", "(M+H)+", "[M+H+]", "[m+h]+", "M+H+", "[M+H]+1"],
    "[M+Na]+": ["[M+Na]1+", "M+Na", "[M+NA]+", "[m+na]+"],
    "[M-H]-": ["M-H", "[M\N{MINUS SIGN}H]\N{MINUS SIGN}", "[M\N{EN DASH}H]-", "[M-H1]-"],
    "[M]+": ["[M]+*", "[M]+.", "M+", "[Cat]+"],
    "[M+HCOO]-": ["[M+FA-H]-", "[M-H+FA]-", "[M+FA]-", "M+FA", "[M+HCOOH-H]-", "[M+HCO2]-", "[M+H2CO2-H]-", "M+FA-H"],
    "[M+CH3COO]-": ["[M+CH3COOH-H]-", "[M+CH3COO]-/[M-CH3]-", "[M+Hac-H]-", "[M+OAc]-"],
    "[M+H-H2O]+": ["[M-H2O+H]+", "[M-OH]+"],
    "[M+H-2H2O]+": ["[M-2H2O+H]+", "[M+H-2(H2O)]+"],
    "[M-H-H2O]-": ["[M-H2O-H]-", "M-H2O-H"],
    "[2M+HCOO]-": ["[2M+FA-H]-", "[2M-H+CH2O2]-"],
}


@pytest.mark.parametrize(("name", "spellings"), SPELLINGS.items())
def test_spellings_get_the_usual_name(name, spellings):
    assert {spelling: parse_adduct(spelling).name for spelling in spellings} == dict.fromkeys(spellings, name)


@pytest.mark.parametrize(
    ("charge", "spellings"),
    [
        (2, ["[M+2H]2+", "[M+2H]++", "[M+H+H]2+", "M+2H"]),
        (-2, ["[M-2H]--", "[M-2H]2-", "M-2H"]),
        (-1, ["[M+Na-2H]-", "[M-2H+Na]-", "M+Na-2H"]),
        (-1, ["[M+C2H3N+Na-2H]-", "[M+ACN+Na-2H]-"]),
    ],
)
def test_other_ions_compare_by_composition(charge, spellings):
    (adduct,) = {parse_adduct(spelling) for spelling in spellings}
    assert adduct.charge == charge


def test_polarity_serves_only_where_the_composition_is_open():
    assert parse_adduct("M", -1).charge == -1
    assert parse_adduct("M", 1).name == "[M]+"
    assert parse_adduct("M-H", 1).name == "[M-H]-"
    with pytest.raises(InputError, match="no charge"):
        parse_adduct("M-CH3")


@pytest.mark.parametrize(("name", "mz"), [("[M+H]+", 195.08765), ("[M-H]-", 193.07310), ("[2M+Na]+", 411.14997)])
def test_masses_count_the_electron(name, mz):
    adduct = parse_adduct(name)
    assert adduct.mz(CAFFEINE) == pytest.approx(mz, abs=1e-5)
    assert adduct.molecule_mass(mz) == pytest.approx(CAFFEINE, abs=1e-5)


def test_supported_adducts_are_distinct_and_keep_their_names():
    assert len(set(SUPPORTED)) == len(SUPPORTED_NAMES)
    assert tuple(require_supported(parse_adduct(name)).name for name in SUPPORTED_NAMES) == SUPPORTED_NAMES
    assert parse_adduct("[2M+H]+").monomer.name == "[M+H]+"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[M+2H]2+", "multiply"), ("[M+Na-2H]-", "not supported"), ("[M+Li]+", "'Li'"), ("[M+?]+", "not an adduct")],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        require_supported(parse_adduct(text))


@given(st.from_regex(r"\[?2?M([+-]2?(H|Na|FA|H2O|X)){0,3}\]?2?[+-]{0,2}", fullmatch=True), st.sampled_from([-1, 1]))
def test_a_name_reads_back_as_the_same_adduct(text, polarity):
    try:
        adduct = parse_adduct(text, polarity)
    except InputError as error:
        assert text in str(error)
    else:
        assert adduct.charge
        assert parse_adduct(adduct.name) == adduct
