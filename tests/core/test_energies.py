import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glacier_retrieval.core.conditions import INSTRUMENTS
from glacier_retrieval.core.energies import parse_energy, parse_instrument

BARE = {
    "50": (50,),
    "17.0": (17,),
    "-40": (40,),
    "CE90": (90,),
    "75 HCD": (75,),
    "35 CID": (35,),
    "3.5E1": (35,),
    "30-50": (30, 50),
    "35 +/- 15": (20, 50),
    "[20.0, 30.0, 60.0]": (20, 30, 60),
    "20,40": (20, 40),
    "20,10,5": (20, 10, 5),
    "35,5": (35.5,),
    "35,00": (35,),
    "0.70/0.60": (0.7, 0.6),
}
ABSOLUTE = {
    "20.4 eV": (20.4,),
    "30eV": (30,),
    "40 ev": (40,),
    "25V": (25,),
    "40 V": (40,),
    "0 eV": (0,),
    "65 eV FT-MS": (65,),
    "20 kV": (20_000,),
    "5 keV": (5000,),
    "Ramp 5-45 V": (5, 45),
    "RAMP 21.4-32.1 eV": (21.4, 32.1),
    "6->10V": (6, 10),
    "Ramp 22,9-34.3 eV": (22.9, 34.3),
    "NCE=25% 9eV": (9,),
}
NORMALISED = {
    "90 % (nominal)": (90,),
    "105% (nominal)": (105,),
    "55 (nominal)": (55,),
    "35%": (35,),
    "55(NCE)": (55,),
    "40.0 NCE": (40,),
    "NCE=35%": (35,),
    "20,35,50 NCE": (20, 35, 50),
    "Ramp 20%-70% (nominal)": (20, 70),
    "25,60,100% (stepped)": (25, 60, 100),
    "15, 30, 45, 60, 70 or 90 (nominal)": (15, 30, 45, 60, 70, 90),
}


@pytest.mark.parametrize("bare_is_nce", [False, True])
@pytest.mark.parametrize(("text", "numbers"), (BARE | ABSOLUTE | NORMALISED).items())
def test_spellings(text, numbers, bare_is_nce):
    scale = 0.5 if text in NORMALISED or (bare_is_nce and text in BARE) else 1
    assert parse_energy(text, 250.0, bare_is_nce) == pytest.approx([scale * number for number in numbers])


@pytest.mark.parametrize("text", ["", "n.d.", "ceV", "scaled by m/z", "N/A", "null", "-1", "0", "[0.0]", "MS2"])
def test_unusable_energies_are_unknown(text):
    assert parse_energy(text, 250.0, False) == ()


@given(st.text("0123456789.,-+/ %eEVkNC±", max_size=300), st.booleans())
def test_any_text_gives_finite_energies(text, bare_is_nce):
    assert all(0 <= energy < math.inf for energy in parse_energy(text, 250.0, bare_is_nce))


@pytest.mark.parametrize(
    ("instrument", "texts"),
    {
        "orbitrap": ["Orbitrap", "HCD", "LC-ESI-QFT CID", "LC-ESI-ITFT HCD", "LC-ESI-ITFT", "-Q-Exactive Plus Res 70k"],
        "qtof": ["QTOF", "LC-ESI-QTOF CID", "Q-TOF", "Bruker maXis Impact", "TripleTOF 5600", "timsTOF Pro"],
        "iontrap": ["IonTrap-FT", "LC-ESI-ITFT CID", "IT-FT/ion trap with FTMS", "LC-ESI-ITTOF", "Orbitrap XL 35 CID"],
        "unknown": ["", "LC-ESI-QQ", "IT/ion trap", "Ion Trap", "LC-ESI-IT CID", "LTQ Orbitrap ITMS cid"],
    }.items(),
)
def test_instruments(instrument, texts):
    assert {text: parse_instrument(text) for text in texts} == dict.fromkeys(texts, instrument)


def test_our_own_instrument_names_read_back():
    assert tuple(map(parse_instrument, INSTRUMENTS)) == INSTRUMENTS
