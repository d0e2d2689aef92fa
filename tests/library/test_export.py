import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from matchms.importing import load_from_mgf, load_from_msp
from pyteomics import mgf

from glacier_retrieval import Library, annotate
from glacier_retrieval.cli import main
from tests.library.structures import DEMO


def glacier(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("file", "load", "name"),
    [
        ("out.msp", load_from_msp, 'beta-Cafeine "anhydrous" Num Peaks: 1'),
        ("out.mgf", load_from_mgf, 'β-Caféine "anhydrous" Num Peaks: 1'),
    ],
)
def test_exports_read_back_whole_through_matchms(library, tmp_path, file, load, name):
    assert library.export(tmp_path / file) == len(library)
    read = list(load(str(tmp_path / file), metadata_harmonization=False))
    for spectrum, stored in zip(read, library.spectra(), strict=True):
        assert spectrum.get("smiles") == stored.smiles
        assert spectrum.mz == pytest.approx(stored.mz, abs=1e-5)
        assert spectrum.intensities == pytest.approx(1000 * stored.intensity, abs=1e-4)
    assert [spectrum.get("compound_name") for spectrum in read].count(name) == 12
    assert (tmp_path / file).read_text(encoding="utf-8").count("predicted in silico") == len(library)


def test_an_export_reads_back_whole_through_pyteomics(library, tmp_path):
    library.export(tmp_path / "out.mgf")
    with mgf.read(str(tmp_path / "out.mgf"), use_index=False, encoding="utf-8") as read:
        for spectrum, stored in zip(read, library.spectra(), strict=True):
            assert spectrum["params"]["pepmass"][0] == pytest.approx(stored.precursor_mz, abs=1e-5)
            assert spectrum["m/z array"] == pytest.approx(stored.mz, abs=1e-5)


def test_the_commands_from_structures_to_hits(structures, model, tmp_path):
    folder = tmp_path / "library"
    built = glacier("library", "build", structures, "-o", folder, "--energy", 30, "--model", model)
    assert "17 spectra; 3 ions could not" in built.output
    assert "17 spectra written" in glacier("library", "export", folder, "-o", tmp_path / "out.msp").output
    assert "30 eV" in glacier("library", "info", folder, "--verify").output
    assert glacier("library", "search", folder, DEMO, "-o", tmp_path / "analogues.csv").exit_code == 0
    assert "mass_difference" in (tmp_path / "analogues.csv").read_text(encoding="utf-8")
    ranked = glacier("annotate", DEMO, "--library", folder, "-o", tmp_path / "hits.tsv")
    assert "not by the installed one" in ranked.output
    assert "tryptophan" in (tmp_path / "hits.tsv").read_text(encoding="utf-8")


def test_verify_names_a_missing_shard(library, tmp_path):
    copy = shutil.copytree(library.folder, tmp_path / "copy")
    (copy / "shards" / "000" / "000000.parquet").unlink()
    result = glacier("library", "info", copy, "--verify")
    assert result.exit_code == 1
    assert "000000.parquet is missing" in result.output


@pytest.mark.filterwarnings("ignore:The library was predicted")
def test_a_library_of_format_1_opens():
    library = Library(Path(__file__).with_name("format_1"))
    assert [spectrum.name for spectrum in library.spectra()] == ["caffeine"] * 2
    assert annotate(DEMO, library=library).entropy[0] > 0.5
