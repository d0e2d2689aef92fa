"""Other programs' real exports, and one-change variations of a plain file."""

import csv

import pytest

from candidates.errors import InputError
from glacier_retrieval.spectra.reading import read_queries

# Variations that are damaged or differ on purpose, with words from the note that says so.
CAUSES = {
    "charge_list": "multiply charged",
    "empty_spectrum": "no peaks",
    "lone_mz": "left out 1",
    "nan_intensity": "left out 1",
    "negative_intensity": "left out 1",
    "no_end_last": "END IONS",
    "no_precursor": "no precursor",
    "pepmass_blank": "no precursor",
    "truncated": "cut short",
}
INTENSITIES = {"leading_dot": [0.5, 999, 409.5], "decimal_comma_mz_only": [89, 999, 409]}
RECORDS = {"bom_leak": 2, "first_record_leak": 2, "mat_layout": 2, "mgf_content": 1, "msp_content": 1}


def test_real_files_give_their_true_counts(shared):
    folder = shared / "files" / "real"
    sources = list(csv.DictReader((folder / "SOURCES.tsv").read_text().splitlines(), delimiter="\t"))
    assert sources
    for source in sources:
        queries = list(read_queries(folder / source["file"], precursor_mz=1.0))
        assert (len(queries), len(queries[0].mz)) == (int(source["n_ms2"]), int(source["first_n_peaks"])), source
        assert queries[0].precursor_mz == float(source["first_precursor_mz"].replace("-", "1")), source
        assert "error" not in {query.status for query in queries}, source


def test_variations_give_the_plain_result_or_the_cause(shared):
    paths = sorted((shared / "files" / "variations").iterdir())
    assert paths
    for path in paths:
        kind = path.name.partition(".")[0]
        if kind == "empty_file":
            with pytest.raises(InputError, match="is empty"):
                list(read_queries(path))
            continue
        queries = list(read_queries(path))
        assert len({query.feature_id for query in queries}) == len(queries) == RECORDS.get(kind, 3), path
        explained = [query for query in queries if kind in CAUSES and CAUSES[kind] in " ".join(query.notes)]
        assert bool(explained) == (kind in CAUSES), path
        for query in (query for query in queries if query not in explained):
            assert (query.status, query.precursor_mz) == ("ok", 195.0877), path
            assert query.mz.tolist() == [110.0712, 138.0662, 195.0876], path
            assert query.intensity.tolist() in ([89.5, 999, 409.5], INTENSITIES.get(kind)), path


def test_massspecgym_energies_are_electronvolts(shared):
    queries = list(read_queries(shared / "files" / "massspecgym_example" / "example_5_spectra.mgf"))
    assert [query.condition.energies for query in queries] == [(60,), (60,), (30,), (20,), (60,)]
    assert [query.feature_id for query in queries] == list("12345")
    assert all(query.smiles for query in queries)
