"""The report as a reader meets it, in Chromium."""

import math
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from rdkit import Chem

from glacier_retrieval.cli.annotate import annotate
from glacier_retrieval.report import page as report

ROWS = "[role=rowgroup] [role=row]"


@pytest.fixture(scope="module")
def path(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "hits.html"
    report.write_report(path, run)
    return path


def ids(page):
    return page.locator(f"{ROWS} [role=gridcell]:first-child").all_text_contents()


def choose(page, feature_id):
    page.locator(ROWS).first.wait_for()
    page.locator(ROWS).nth(ids(page).index(feature_id)).dispatch_event("click")
    page.locator("h2", has_text=f"Feature {feature_id}").wait_for()
    return page.locator("main")


def middle(page, peak):
    box = page.locator(peak).evaluate("line => line.getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def point_at(page, peak):
    page.mouse.move(*middle(page, peak))
    lit = page.locator(".panes [data-atom]").evaluate_all("atoms => atoms.map(atom => Number(atom.dataset.atom))")
    return page.locator(".readout").inner_text(), lit


def test_markup_stays_text_and_folders_stay_private(visit, path, markup, inputs):
    page = visit(path)
    assert markup in choose(page, markup).text_content()
    page.locator(".hit", has_text="caffeine").click()
    assert page.locator("h3").text_content() == f"caffeine {markup}"
    assert page.locator("img").count() == 0
    assert page.title() == "Structures proposed for R&D's.mgf"
    assert inputs[0].parent.name not in page.content()


def test_pointing_at_a_peak_explains_it_and_zooming_narrows_the_plot(visit, path):
    page = visit(path)
    page.locator(".hit", has_text="caffeine").click()
    text, lit = point_at(page, '.measured[data-mz^="138.06"]')
    assert "C6H8N3O+ +2.3 ppm (+0.3 mDa)" in text
    assert "Loss of C2H3NO" in text
    atoms = Chem.MolFromSmiles(page.locator(".identifiers dd").first.text_content()).GetAtoms()
    assert 10 <= len(lit) < 14
    assert sum(atoms[atom].GetSymbol() == "N" for atom in lit) >= 3
    assert len(point_at(page, '.predicted[data-mz^="195.08"]')[1]) == 14
    text, lit = point_at(page, '.measured[data-mz^="101.55"]')
    assert text.startswith("Not predicted")
    assert not lit

    x, y = middle(page, '.measured[data-mz^="138.06"]')
    page.mouse.move(x - 20, y)
    page.mouse.down()
    page.mouse.move(x + 20, y)
    page.mouse.up()
    assert page.locator(".measured").count() == 1
    with page.expect_download() as saving:
        page.get_by_text("Save SVG").click()
    assert "138.0665" in ElementTree.parse(saving.value.path()).getroot().itertext()
    page.mouse.dblclick(x, y)
    assert page.locator(".measured").count() == 6


def test_the_table_sorts_filters_and_follows_the_keys(visit, path, markup):
    page = visit(path)
    page.locator(ROWS).first.wait_for()
    assert ids(page) == [markup, "10", "dimer", "9", "unknown", "doubly", "broken"]
    by_mz = ["9", "10", markup, "unknown", "dimer", "doubly"]
    for expected in (by_mz, by_mz[::-1]):
        page.get_by_role("button", name="m/z").click()
        assert ids(page) == [*expected, "broken"]
    page.get_by_role("button", name="Feature").click()
    assert ids(page).index("9") < ids(page).index("10")
    for words, expected in [("HIPPURIC c9h9", ["10"]), ("152.073", ["9"]), ("nothing-like-it", []), ("", ids(page))]:
        page.fill("#search", words)
        assert ids(page) == expected
    choose(page, "9")
    page.press("#table", "ArrowDown")
    page.locator("h2", has_text="Feature 10").wait_for()
    page.select_option("#status", "error")
    assert ids(page) == ["broken"]
    assert page.locator("#count").text_content() == "1 of 7 features"


def test_every_kind_of_feature_is_shown(visit, path):
    page = visit(path)
    assert "multiply charged" in choose(page, "doubly").locator(".notice").text_content()
    assert "no precursor m/z" in choose(page, "broken").locator(".notice").text_content()
    assert "no structure in the database" in choose(page, "unknown").locator(".notice").text_content()
    assert "Measured 200.5000 (100%)" in point_at(page, '.measured[data-mz="200.5"]')[0]

    assert "its monomer [M+H]+" in choose(page, "dimer").text_content()
    assert "The precursor" in point_at(page, '.measured[data-mz^="195.08"]')[0]

    assert choose(page, "9").locator(".hit b").all_text_contents() == ["#1 tied"] * 2
    assert "tied" in page.locator("[aria-selected=true]").text_content()

    spectra = choose(page, "10").get_by_label("Spectrum")
    assert spectra.locator("option").all_text_contents() == ["Spectrum 1 of 2: 10 eV", "Spectrum 2 of 2: 40 eV"]
    spectra.select_option(index=1)
    assert point_at(page, '.measured[data-mz^="77.03"]')[0].startswith("C6H5\u2212 ")


def test_confidence_and_the_limits_of_a_large_run(visit, run, tmp_path, monkeypatch):
    confidences = [0.9961, math.nan, 0.42, None, None, None, None]
    results = [
        (feature, [row | {"confidence": confidence} for row in rows])
        for (feature, rows), confidence in zip(run.results(), confidences, strict=True)
    ]
    monkeypatch.setattr(run, "results", lambda: iter(results))
    for name, value in [("MAX_FEATURES", 5), ("MAX_TOTAL_HITS", 5), ("FEATURES_PER_PART", 2)]:
        monkeypatch.setattr(report, name, value)
    report.write_report(tmp_path / "large.html", run)
    page = visit(tmp_path / "large.html")
    page.locator("h3").wait_for()
    assert page.locator(f"{ROWS} > :last-child").all_text_contents() == [">99%", "", "42%", "", ""]
    assert "Only the first 5 features are shown" in page.locator("header").text_content()
    text = choose(page, "dimer").text_content()
    assert "Confidence42%" in text
    assert "best 1 of 2 candidates" in text
    assert "Confidence" not in choose(page, "10").text_content()
    assert page.locator("h3").text_content() == "hippuric acid"


def test_the_command_with_one_hit_a_feature_and_a_long_table(visit, inputs, tmp_path):
    spectra, path = tmp_path / "many.mgf", tmp_path / "many.html"
    spectra.write_text("".join(f"BEGIN IONS\nSCANS={n}\nPEPMASS=500\nCHARGE=2+\n99 1\nEND IONS\n" for n in range(450)))
    result = CliRunner().invoke(
        annotate, list(map(str, [inputs[0], spectra, "--db", inputs[1], "--top", 1, "--report", path]))
    )
    assert result.exit_code == 0, result.output
    page = visit(path)
    assert "1 more tied" in choose(page, "9").text_content()
    assert page.locator(f"{ROWS} .tied").count() == 1
    page.locator("#table").evaluate("table => table.scrollTop = table.scrollHeight")
    page.locator(ROWS, has_text="449").click()
    page.locator("h2", has_text="Feature 449").wait_for()
    assert len(ids(page)) < 60


def test_a_gas_adduct_is_named_and_left_out_of_the_loss(visit, tmp_path):
    peaks = "77.0386 50\n105.0335 100\n105.0447 40\n"
    (tmp_path / "a.mgf").write_text(f"BEGIN IONS\nPEPMASS=183.0804\nION=[M+H]+\n{peaks}END IONS\n")
    (tmp_path / "a.smi").write_text("O=C(c1ccccc1)c1ccccc1 benzophenone\n")
    options = ["--db", tmp_path / "a.smi", "--instrument", "orbitrap", "--energy", 60, "--report", tmp_path / "a.html"]
    assert CliRunner().invoke(annotate, list(map(str, [tmp_path / "a.mgf", *options]))).exit_code == 0
    page = visit(tmp_path / "a.html")
    page.locator("summary", has_text="Peak list").click()
    page.locator("tbody tr", has_text="105.0447").focus()
    text = page.locator(".readout").inner_text()
    assert "C6H5N2+" in text
    assert "Loss of C7H6O" in text
    assert "picks up N2" in text
