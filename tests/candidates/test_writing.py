import csv

import numpy as np
import pyarrow.parquet as pq
import pytest

from candidates.errors import InputError
from candidates.writing import write_table

COLUMNS = {"name": str, "rank": int, "score": float}
ROWS = [("=HYPERLINK(1)", np.int64(1), np.float32(-0.5)), ('a,\t"b"\rc', None, float("nan")), ("-5", 3, 0.1 + 0.2)]


@pytest.mark.parametrize(("name", "delimiter"), [("t.tsv", "\t"), ("t.CSV", ",")])
def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path, name, delimiter):
    write_table(tmp_path / name, COLUMNS, iter(ROWS))
    with (tmp_path / name).open(newline="") as file:
        assert list(csv.reader(file, delimiter=delimiter)) == [
            ["name", "rank", "score"],
            ["'=HYPERLINK(1)", "1", "-0.5"],
            ['a,\t"b"\nc', "", ""],
            ["-5", "3", "0.30000000000000004"],
        ]


def test_parquet_is_typed_and_unescaped(tmp_path):
    write_table(tmp_path / "t.parquet", COLUMNS, ROWS)
    write_table(tmp_path / "empty.parquet", COLUMNS, [])
    table = pq.read_table(tmp_path / "t.parquet")
    assert table["name"][0].as_py() == "=HYPERLINK(1)"
    assert (table["rank"].to_pylist(), table["score"].to_pylist()) == ([1, None, 3], [-0.5, None, 0.1 + 0.2])
    assert pq.read_schema(tmp_path / "empty.parquet") == table.schema


@pytest.mark.parametrize("name", ["t.tsv", "t.parquet"])
def test_a_failure_keeps_the_old_file(tmp_path, name):
    def rows():
        yield ROWS[0]
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, COLUMNS, rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_refuses_a_misleading_extension(tmp_path):
    with pytest.raises(InputError, match=r"\.tsv, \.csv or \.parquet"):
        write_table(tmp_path / "t.xlsx", COLUMNS, ROWS)
