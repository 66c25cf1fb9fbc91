import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dllm import DllmError
from dllm.data.account import Account
from dllm.data.formats import WRITERS, workbook
from dllm.data.formats.cells import Search
from dllm.data.loading import load_path
from dllm.data.reading import read_dataset, read_pairs
from dllm.data.writing import check_output, write_table

AWKWARD = ["007", "NA", "=1+1", "'=1+1", "'tis", "-5", "-x", "@a", "a,b", 'a"b', "a\nb", "{=A1}", "<r>x</r>", "亏可"]
AWKWARD += ["<b>", "+1", "_x0041_", "a\tb", "1e5", "TRUE", "2024-01-02", "7.0", "http://a.b", "Total", "a\rb"]


def read_table(path):
    table = load_path(path, Search([]), Account())
    return table.frame.rename(columns=table.headers)


@pytest.mark.parametrize("extension", WRITERS)
def test_every_id_reads_back_as_it_was(tmp_path, extension):
    path = tmp_path / f"out{extension}"
    write_table(pd.DataFrame({"student": AWKWARD, "exercise": AWKWARD, "correct": 1, "concept": AWKWARD}), path)
    dataset = read_dataset(path)
    for ids in (dataset.students, dataset.curriculum.exercises.index, dataset.curriculum.concepts.index):
        assert ids.tolist() == sorted(AWKWARD)
    assert read_pairs(path)["student"].tolist() == AWKWARD


@pytest.mark.full
def test_tables_on_s3(s3_bucket):
    url = f"{s3_bucket}/algebra/responses.csv"
    write_table(pd.DataFrame({"student": ["=1+1"], "exercise": "e1", "correct": 1}), url)
    account = Account()
    assert read_dataset(f"{s3_bucket}/algebra", account=account).students.tolist() == ["=1+1"]
    assert account.used == {"responses": url}
    assert read_pairs(url)["exercise"].tolist() == ["e1"]
    with pytest.raises(DllmError, match="among the inputs"):
        check_output(url, "models:/algebra@champion", f"{s3_bucket}/algebra")
    write_table(pd.DataFrame({"student": ["a"], "exercise": "e1", "correct": 7}), url)
    with pytest.raises(DllmError, match=f"^{url}, row 2"):
        read_dataset(url)


@pytest.mark.parametrize("extension", WRITERS)
def test_text_and_numbers_read_back(tmp_path, extension):
    frame = pd.DataFrame({"student": AWKWARD, "=probability": np.linspace(-1, 1, len(AWKWARD))})
    write_table(frame, tmp_path / f"out{extension}")
    back = read_table(tmp_path / f"out{extension}")
    assert back["student"].tolist() == AWKWARD
    np.testing.assert_allclose(back["=probability"].astype(float), frame["=probability"])


@pytest.mark.parametrize("extension", WRITERS)
def test_a_table_without_rows_keeps_its_header(tmp_path, extension):
    write_table(pd.DataFrame(columns=["student", "mastery"]), tmp_path / f"out{extension}")
    back = read_table(tmp_path / f"out{extension}")
    assert (back.columns.tolist(), len(back)) == (["student", "mastery"], 0)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("'=+-@\t\r\n\",;1a é"), min_size=1, max_size=5))
def test_any_text_survives_csv(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    write_table(pd.DataFrame({"number": range(len(cells)), "text": cells}), path)
    assert read_table(path)["text"].tolist() == cells


def test_formulas_are_written_as_text(tmp_path):
    frame = pd.DataFrame({"student": pd.Categorical(["=1+1"]), "score": [-0.5]})
    write_table(frame, tmp_path / "out.csv")
    write_table(frame, tmp_path / "out.xlsx")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=1+1,-0.5"
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_too_many_rows_for_excel_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(DllmError, match="1,048,576 rows don't fit"):
        write_table(pd.DataFrame({"a": np.zeros(workbook.MAX_ROWS + 1)}), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_outputs_are_checked(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(DllmError, match=r"should end in \.csv, \.tsv, \.xlsx or \.parquet"):
        check_output(tmp_path / "out.json")
    with pytest.raises(DllmError, match="is a folder"):
        check_output(tmp_path / "folder.csv")


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\xff\xfe\x00broken"])
def test_a_damaged_file_is_named(tmp_path, extension, content):
    (tmp_path / f"bad{extension}").write_bytes(content)
    with pytest.raises(DllmError, match=f"bad{extension}"):
        read_table(tmp_path / f"bad{extension}")
