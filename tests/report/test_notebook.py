from dataclasses import replace

import pytest

from glacier_retrieval import InputError, mirror_plot, read_queries

CAFFEINE, ENPROFYLLINE = "CN1C=NC2=C1C(=O)N(C)C(=O)N2C", "CCCn1c(=O)[nH]c(=O)c2[nH]cnc21"


@pytest.fixture(scope="module")
def queries(inputs):
    return list(read_queries(inputs[0]))


def test_the_plot_works_inside_a_notebooks_page(visit, queries, markup, tmp_path):
    plot = mirror_plot(queries[0], [CAFFEINE, ENPROFYLLINE], device="cpu")
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{plot._repr_html_()}", encoding="utf-8")
    frame = visit(tmp_path / "notebook.html").frame_locator("iframe")
    assert markup in frame.locator("h2").text_content()
    assert frame.locator(".hit").count() == 2
    assert frame.locator("html").evaluate("page => page.scrollHeight") <= plot.height
    frame.locator("summary").click()
    frame.locator("tbody tr", has_text="195.0877").hover()
    assert "C8H11N4O2+" in frame.locator(".readout").text_content()
    assert frame.locator("[data-atom]").count() == 14


@pytest.mark.parametrize("feature_id", ["=1+1", "007"])
def test_any_id_is_plotted_and_saved(queries, tmp_path, feature_id):
    plot = mirror_plot([replace(query, feature_id=feature_id) for query in queries[1:3]], "OC(=O)CNC(=O)c1ccccc1")
    plot.save(tmp_path / "plot.html")
    assert (tmp_path / "plot.html").read_text(encoding="utf-8") == plot.page


def test_mistakes_are_named(queries):
    for spectra, smiles, words in [
        (queries, CAFFEINE, "7 features"),
        (queries[0], [], "from 1 to 10"),
        (queries[0], "C(", "SMILES"),
        (queries[0], [None], "not a SMILES"),
        (queries[0], [CAFFEINE, "C[Hg]C"], "^Structure 2: .*Hg"),
        (queries[-2], CAFFEINE, "multiply charged"),
    ]:
        with pytest.raises(InputError, match=words):
            mirror_plot(spectra, smiles)
