import csv
import gzip
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from xopen import xopen

from candidates.errors import InputError
from candidates.standardise import StructureError
from candidates.tables import StructureRow, read_structures, read_table, structures_of

PLAIN = "smiles,name,id,shelf\nCCO,éthanol,007,A1\nCC(=O)O,acetic acid,2,\n"
EXPECTED = [("CCO", "éthanol", "007", {"shelf": "A1"}), ("CC(=O)O", "acetic acid", "2", {"shelf": ""})]


def contents(path):
    return [(row.smiles, row.name, row.database_id, row.extra) for row in read_structures(path)]


def written(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def sdf_record(smiles, title="", **fields):
    data = "".join(f">  <{tag}>  (1)\n{value}\n\n" for tag, value in fields.items())
    return f"{title}{Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))}{data}$$$$\n"


SAVED_AS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "padded": PLAIN.replace(",", " , "),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "returns": PLAIN.replace("\n", "\r"),
    "title rows": 'Our SMILES; "new" list,,,\n,,,\n' + PLAIN,
    "header case": PLAIN.replace("smiles,name,id,shelf", "Canonical SMILES,CompoundName,ID, SHELF"),
    "blank rows": PLAIN.replace("\n", "\n,,,\n\n"),
    "trailing delimiters": PLAIN.replace("\n", ",,\n"),
    "empty first column": "".join(f",{line}\n" for line in PLAIN.splitlines()),
    "repeated header": PLAIN.replace("A1\n", "A1\nsmiles,name,id,shelf\n"),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_tables_as_spreadsheets_save_them(tmp_path, variant):
    assert contents(written(tmp_path, "list.csv", SAVED_AS[variant])) == EXPECTED


@pytest.mark.parametrize("name", ["list.csv.gz", "LIST.CSV.bz2", "list.tsv.xz", "list.txt.zst", "list"])
def test_names_and_compressions(tmp_path, name):
    with xopen(tmp_path / name, "wt", encoding="utf-8", threads=0) as file:
        file.write(PLAIN)
    assert contents(tmp_path / name) == EXPECTED


def test_parquet_cells_are_text(tmp_path):
    pq.write_table(pa.table({"SMILES": ["CCO", None], "CID": [702.0, None]}), tmp_path / "list.parquet")
    zipped = written(tmp_path, "list.parquet.gz", gzip.compress((tmp_path / "list.parquet").read_bytes()))
    assert contents(tmp_path / "list.parquet") == contents(zipped) == [("CCO", "", "702", {}), ("", "", "", {})]


def test_smi(tmp_path):
    text = "# ours\nSMILES Name\nCCO ethyl alcohol\n\nCCN\tamine\tA-1\nC[C@H](N)O |&1:1| racemate\nCCC |Sg:n:1::ht| x\n"
    rows = list(read_structures(written(tmp_path, "list.smi", text)))
    assert rows[:3] == [
        StructureRow(3, "CCO", "ethyl alcohol"),
        StructureRow(5, "CCN", "amine", "A-1"),
        StructureRow(6, "C[C@H](N)O", "racemate"),
    ]
    assert isinstance(structures_of(rows)[3], StructureError)


def test_sdf_with_a_broken_record(tmp_path):
    broken = sdf_record("CCC", "broken").replace("  2  3  1", "  2  9  1")
    text = sdf_record("CCO", DATABASE_ID="H1", GENERIC_NAME="ethanol", Notes="a\nb") + broken
    text += "\n" + sdf_record("c1ccccc1", "benzene") + sdf_record("", SMILES="CCN").removesuffix("$$$$\n")
    first, second, third, fourth = read_structures(written(tmp_path, "list.sdf", text))
    assert first == StructureRow(1, "CCO", "ethanol", "H1", {"notes": "a\nb"})
    assert (second.row, second.name, second.problem) == (2, "broken", "The record has no valid structure.")
    assert (third.name, structures_of([third])[0].smiles, fourth.smiles) == ("benzene", "c1ccccc1", "CCN")


def test_a_stray_quote_or_delimiter_costs_only_its_row(tmp_path):
    text = 'smiles,name\nC,"open\nCC,"two\nlines"\nCCC,2,4-D\nCCCC,last\n'
    rows = list(read_structures(written(tmp_path, "list.csv", text)))
    assert [(row.row, row.smiles) for row in rows] == [(2, "C"), (3, "CC"), (5, ""), (6, "CCCC")]
    assert "more cells than the header" in rows[2].problem


def test_required_columns_and_long_cells(tmp_path):
    path = written(tmp_path, "t.tsv", f'FeatureID\tSMILES\tm/z\n01\tCCO\t"{"1," * 200_000}"\n')
    assert list(read_table(path, ["feature_id"])) == [(2, {"feature_id": "01", "smiles": "CCO", "m_z": "1," * 200_000})]
    with pytest.raises(InputError, match=r"no column 'adduct'; its columns seem to be featureid, smiles, m_z\."):
        list(read_table(path, ["smiles", "adduct"]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"name,inchi\nx,y\n", "no column 'smiles'"),
        ("a.xlsx", b"PK", "save the sheet as CSV"),
        ("a.parquet", b"PAR1 and no more", "damaged"),
        ("a.smi.gz", gzip.compress((b"CCO " + b"x" * 9999 + b"\n") * 300)[:-200], "cut short"),
    ],
    ids=["empty", "no smiles", "workbook", "bad parquet", "cut gzip"],
)
def test_unreadable_files(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        contents(written(tmp_path, name, content))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_refused_rather_than_read_in_part(tmp_path):
    os.mkfifo(tmp_path / "list.smi")
    with pytest.raises(InputError, match="is a pipe"):
        contents(tmp_path / "list.smi")


@given(
    st.lists(st.lists(st.text('ab,;\t"\n é', max_size=8), min_size=2, max_size=2), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, rows, delimiter, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([["x", "y"], *rows])
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert [list(cells.values()) for _, cells in read_table(path, ["x", "y"])] == list(filter(any, stripped))
