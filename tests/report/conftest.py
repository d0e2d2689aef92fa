import shutil
from contextlib import closing

import pytest

from glacier_retrieval.annotation.api import start_run
from glacier_retrieval.spectra.reading import read_queries

MARKUP = "</script><img src=x onerror=alert(1)>&amp;{{ 7*7 }}"
CAFFEINE = "42.0338 6\n69.0447 5\n101.5555 9\n110.0713 22\n138.0665 100\n195.0877 55\n"
RECORDS = [
    (MARKUP, f"PEPMASS=195.0877\nION=[M+H]+\nRTINSECONDS=120\n{CAFFEINE}"),
    ("10", "PEPMASS=178.0510\nION=[M-H]-\nCE=10 eV\n134.0611 30\n178.0510 100\n"),
    ("10", "PEPMASS=178.0510\nION=[M-H]-\nCE=40 eV\n56.0142 8\n77.0397 100\n134.0611 20\n"),
    ("dimer", f"PEPMASS=389.1680\nION=[2M+H]+\nRTINSECONDS=60\n{CAFFEINE}389.1680 20\n"),
    ("9", "PEPMASS=152.0706\nION=[M+H]+\n152.9 100\n"),
    ("unknown", "PEPMASS=300.5\nION=[M+H]+\n100.5 10\n200.5 100\n"),
    ("doubly", "PEPMASS=400.2\nCHARGE=2+\n100.1 10\n"),
    ("broken", "CHARGE=1+\n100.1 10\n"),
]
STRUCTURES = f"""smiles\tname
CN1C=NC2=C1C(=O)N(C)C(=O)N2C\tcaffeine {MARKUP}
CCCn1c(=O)[nH]c(=O)c2[nH]cnc21\tenprofylline
OC(=O)CNC(=O)c1ccccc1\thippuric acid
CC(=O)Nc1ccc(O)cc1\tparacetamol
CC(=O)Nc1cccc(O)c1\t
"""


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A spectrum file with a feature of every kind, and a database for it."""
    folder = tmp_path_factory.mktemp("private")
    spectra, database = folder / "R&D's.mgf", folder / "structures.tsv"
    spectra.write_text("".join(f"BEGIN IONS\nFEATURE_ID={name}\n{body}END IONS\n" for name, body in RECORDS))
    database.write_text(STRUCTURES)
    return spectra, database


@pytest.fixture(scope="session")
def run(inputs):
    spectra, database = inputs
    with closing(start_run(read_queries(spectra), db=database, device="cpu", warn=print)) as run:
        yield run


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Open a file offline. The test fails if the page errs, raises a dialog or asks for anything."""
    page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
    trouble, files = [], []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url in files or trouble.append(request.url))

    def open_file(path):
        files.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert not trouble
