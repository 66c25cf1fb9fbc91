"""Logs in other people's words, encodings and containers."""

import gzip
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dllm import DllmError
from dllm.data import loading, reading, threads
from dllm.data.coding import Codebook
from dllm.data.fingerprint import fingerprint
from dllm.data.formats import delimited, streaming
from dllm.data.formats.body import Body
from dllm.data.formats.text import read_text
from dllm.data.reading import read_dataset, read_responses
from dllm.data.settings import ReadSettings

LOG = "student,exercise,correct\nAnn,e1,1\nBob,e1,0\nBob,e2,1\n"
ANSWERS = {"Ann": "1", "Bob": "01"}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["José García", "Zoë Müller"]),
        ("cp1250", ["Jiří Dvořák", "Łukasz Wójcik", "Małgorzata Wiśniewska", "Tomáš Šťastný", "Żaneta Bąk"]),
        ("cp1254", ["Ay\u015fe Y\u0131lmaz", "Ça\u011fr\u0131 Öztürk", "\u015eahin Do\u011fan"]),
        ("cp1251", ["Иван Петров", "Ольга"]),
        ("gbk", ["张三丰", "李娜", "王伟"]),
        ("cp932", ["さくら", "山田太郎"]),
        ("cp949", ["김민수", "이서연"]),
        ("utf-16", ["Zoë", "王伟"]),
    ],
)
def test_excels_encodings(files, read, encoding, names):
    text = LOG + "".join(f"{name},e{number},1\n" for name in names for number in range(20))
    result = read(files({"log.csv": text.encode(encoding)}))
    assert list(result.answers) == sorted([*ANSWERS, *names])
    assert ("If names look wrong, give --encoding" in result.text) == (encoding != "utf-16")


def test_a_guessed_encoding_is_shown_so_that_a_wrong_one_is_seen(files, read):
    path = files({"log.csv": (LOG + "José,e1,1\n").encode("mac-roman")})
    assert "cp1252, which gives 'JosŽ'. If names look wrong, give --encoding: Excel on a Mac" in read(path).text
    assert "José" in read(path, encoding="mac-roman").answers


def test_western_excel_with_a_name_or_two(files):
    cells = ["José", "Zoë", "Müller", "Søren", "Núñez", "Hélène", "Anaïs", "Inês", "£5", "Cost in £"]
    cells += ["O\N{RIGHT SINGLE QUOTATION MARK}Neil", "Year 7 \N{EN DASH} test", "\N{EM DASH}"]
    for some in (*combinations(cells, 1), *combinations(cells, 2)):
        text = LOG + "".join(f"{cell},e1,1\n" for cell in some)
        assert read_text(files({"log.csv": text.encode("cp1252")}), None, whole=True)[0].decode() == text


@pytest.mark.parametrize(
    ("header", "first", "second", "students"),
    [
        ("Name,Surname", "Sam,Lee", "Sam,Kim", ["Sam Kim", "Sam Lee"]),
        ("Last name,First name", "Lee,Sam", ",Sam", ["Sam", "Sam Lee"]),
        ("Nom,Prénom", "Lee,Sam", "Lee,Al", ["Al Lee", "Sam Lee"]),
        ("Student,Class", "Sam,7A", "Sam,7B", ["Sam (7A)", "Sam (7B)"]),
        ("Student,Class", "s1,7A", "s1,7B", ["s1"]),
        ("Student ID,Surname", "sam,Lee", "sam,Kim", ["sam"]),
    ],
)
def test_two_students_with_one_name_in_a_log(files, read, header, first, second, students):
    text = f"{header},Question,Correct\n{first},Q1,1\n{second},Q1,0\nzoe,,Q1,1\n"
    assert list(read(files({"log.csv": text})).answers) == [*students, "zoe"]


@pytest.mark.parametrize("totals", [("Ann Total,,1\n", "Bob Total,,1\nGrand Total,,2\n"), ("", ",,2\n")])
def test_a_spreadsheets_subtotals(files, read, totals):
    text = LOG.replace("exercise", "Question #").replace("Bob", totals[0] + "Bob", 1) + totals[1]
    assert read(files({"log.csv": text})).answers == ANSWERS


def test_a_score_in_percent_is_out_of_a_hundred(files, read):
    assert read(files({"log.csv": "Student,Question,Score (%)\nAl,Q1,80\nAl,Q2,30\n"})).answers == {"Al": "10"}


def test_an_encoding_that_shows_only_late_or_is_named(files, read):
    path = files({"log.csv": (LOG + "Bob,e2,1\n" * 150_000 + "Renée,e1,1\n").encode("cp1252")})
    assert read_dataset(path).students[-1] == "Renée"
    assert "Zoë" in read(files({"log.csv": (LOG + "Zoë,e1,1\n").encode("cp850")}), encoding="cp850").answers


def test_two_spellings_of_one_accent_are_one_student(files, read):
    assert read(files({"log.csv": LOG + "Zo\u00eb B,e1,1\nZoe\u0308\xa0B,e2,0\n"})).answers["Zoë B"] == "10"


def test_gzip_and_zip(files, read, tmp_path):
    path = files({"data/responses.csv.gz": gzip.compress(LOG.encode())})
    archive = shutil.make_archive(tmp_path / "download", "zip", tmp_path, "data")
    assert read(path).answers == read(path.parent).answers == read(archive).answers == ANSWERS
    assert read(archive).report.used == {"responses": f"{archive}/data/responses.csv.gz"}
    with pytest.raises(DllmError, match=r"Can't read .*cut\.csv\.gz"):
        read(files({"cut.csv.gz": gzip.compress(LOG.encode())[:-12]}))


def test_columns_names_the_rest(files, read):
    path = files({"log.csv": 'Kid,"Task, short",OK,skill,score\nAnn,e1,1,x,0\nBob,e1,0,x,0\nBob,e2,1,y,0\n'})
    result = read(path, columns="student=kid,exercise=Task, short,correct=OK,ignore=skill")
    assert (result.answers, result.topics["e1"]) == (ANSWERS, ["overall"])
    assert "'OK': correct" in result.text
    with pytest.raises(DllmError, match=r"no column 'Kit', which --columns names. Did you mean 'Kid'"):
        read(path, columns="student=Kit,exercise=Task, short")
    with pytest.raises(DllmError, match="'pupil' is none of student, exercise"):
        read(path, columns="pupil=Kid")


def test_blanks_are_counted(files, read, capsys):
    path = files({"log.csv": LOG + "Ann,e2,\n"})
    assert (read(path).answers, read(path).report.blanks) == (ANSWERS, 1)
    assert read(path, blank="wrong").answers["Ann"] == "10"
    assert len(read_responses(path)) == 3
    assert "left out as not answered (see --blank): 1." in capsys.readouterr().err


def test_part_marks(files, read):
    path = files({"log.csv": "name;question;marks;out of\nAnn;e1;1,5;3\nAnn;e2;1;3\nAnn;e3;2;2\n"})
    assert (read(path).answers, read(path, credit=1).answers) == ({"Ann": "101"}, {"Ann": "001"})
    result = read(files({"log.csv": "name,question,score\nAnn,e1,4\nBob,e1,1\nBob,e2,1\n"}))
    assert result.answers == ANSWERS
    assert "each exercise's highest mark" in result.text


def test_the_maximum_of_another_column_leaves_correct_alone(files, read):
    assert read(files({"log.csv": "student,exercise,correct,score,max\nAnn,e1,1,5,5\n"})).answers == {"Ann": "1"}


def test_a_students_own_log_may_name_them_in_other_words():
    log = read_responses([{"user_id": 7, "exercise": "e1", "correct": 1}], student="me")
    assert log["student"].tolist() == ["7"]


def test_a_column_called_time_is_a_timestamp_only_if_it_looks_like_one(files, read):
    header = "student,exercise,correct,"
    assert not read(files({"a.csv": header + "time\ns,e1,1,12\ns,e2,1,8\n"})).report.ordered
    assert read(files({"a.csv": header + "time\ns,e1,1,1700000009\ns,e2,1,1700000000\n"})).rows[0][1] == "e2"
    assert read(files({"a.csv": header + "Date,Time\ns,e1,1,1970-01-02,00:01\n"})).times == [86460]


def test_lists_of_skills_and_the_roster(files, read):
    text = "student_id,name,class,item,correct,skills\n1,Ann,7A,e1,1,a;b\n2,Ann,7B,e2,0,\n"
    result = read(files({"log.csv": text}))
    assert result.topics == {"e1": ["a", "b"], "e2": ["no topic"]}
    assert result.roster.to_dict("list") == {"name": ["Ann", "Ann"], "class": ["7A", "7B"]}


@pytest.mark.parametrize(
    "q_matrix",
    [
        "exercise,a,b,c\ne1,1,1,0\ne2,0,1,0\n",
        ",a,b\ne1,x,x\ne2,,x\n",
        ",item_id,a,b\n0,e1,1.0,1.0\n1,e2,0.0,1.0\n",
        "item_id,knowledge_code\ne1,\"['a', 'b']\"\ne2,['b']\n",
    ],
)
def test_forms_of_q_matrix(files, read, q_matrix):
    assert read(files({"responses.csv": LOG, "Q-matrix.csv": q_matrix})).topics == {"e1": ["a", "b"], "e2": ["b"]}


def test_a_folder_with_one_log_under_any_name(files, read):
    folder = files({"spring.csv": LOG, "students.csv": "student,group\nAnn,f\nCy,m\n", "notes.csv": "a,b\n1,2\n"})
    result = read(folder)
    assert (result.answers, result.report.ignored) == (ANSWERS, [str(folder / "notes.csv")])
    assert result.roster["group"].dropna().to_dict() == {"Ann": "f"}
    files({"summer.csv": LOG})
    with pytest.raises(DllmError, match="several logs"):
        read(folder)


def test_further_responses_may_be_a_folder_of_parts(files):
    assert len(read_responses(files({"a.csv": LOG, "b.csv": LOG}))) == 6


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (loading, "MAX_FILE_BYTES", 10, "larger than the limit"),
        (loading, "MAX_ROWS", 2, "more rows than the limit of 2"),
        (reading, "LIMITS", reading.LIMITS | {"students": 1}, "2 students, and the limit is 1"),
    ],
)
def test_limits(files, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(DllmError, match=message):
        read_dataset(files({"log.csv": LOG}))


def test_a_frame_with_categories_that_no_row_uses():
    frame = pd.DataFrame({"student": pd.Categorical(["a"], ["a", "b"]), "exercise": "e", "correct": [0.0]})
    assert read_dataset(frame).students.tolist() == ["a"]


@pytest.mark.parametrize(
    "ending",
    ["", "\n", "Total,,7\n", "late,e1,1,31 Jan 2024,\n", f"{'long' * 9},'=1,0,2024-01-01 00:00:00,1.5\n"],
    ids=["regular", "empty row", "ragged row", "another spelling", "long id"],
)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\n", 1234),
        lambda text: text.replace(",30.0\n", ",30.0\n\n", 1).rstrip(),
        lambda text: text.replace(",30.0\n", ",30.0,\n", 1).replace(",1.25\n", "\n", 1),
        lambda text: text.replace(",007,", ',"0,07",'),
    ],
    ids=["unix", "windows", "old mac", "mixed", "gap and no last break", "a long row and a short", "quoted"],
)
def test_a_long_file_reads_as_a_short_one_would(files, monkeypatch, ending, saved):
    rng = np.random.default_rng(0)
    names = np.array([f"{'é' * (number % 11)}{number}" for number in range(3000)])
    columns = {
        "student": np.concatenate([rng.choice(names[::11], 5000), rng.choice(names, 5000)]),
        "exercise": rng.choice(["7", "007", " 7", "'-x", "12345678", "123456789"], 10_000),
        "correct": rng.integers(2, size=10_000),
        "timestamp": rng.integers(10**9, size=10_000).astype("datetime64[s]"),
        "seconds": rng.choice([1.25, 30, np.nan], 10_000),
    }
    path = files({"log.csv": saved(pd.DataFrame(columns).to_csv(index=False) + ending)})
    expected = fingerprint(read_dataset(path))
    monkeypatch.setattr(delimited, "LONG_BYTES", 0)
    monkeypatch.setattr(streaming, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr(threads, "MANY_ROWS", 0)
    assert fingerprint(read_dataset(path)) == expected


@pytest.fixture(params=["short", "long"])
def any_length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr(delimited, "LONG_BYTES", 0)
        monkeypatch.setattr(streaming, "BLOCK_BYTES", 2**9)


ROWS = [f"s{number % 30},e{number // 30},{number % 7 % 2}" for number in range(300)]


def log_of(rows, after_header="", after_rows=""):
    return f"student,exercise,correct{after_header}\n" + "".join(f"{row}{after_rows}\n" for row in rows)


@pytest.mark.parametrize("first", [ROWS[0], '"s0",e0,0'])
@pytest.mark.parametrize(("after_header", "after_rows"), [("", ","), ("", ", ,"), (",", ""), (",comment", "")])
def test_rows_that_all_end_unlike_the_header_are_not_mended_one_by_one(
    files, monkeypatch, any_length, first, after_header, after_rows
):
    expected = fingerprint(read_dataset(files({"log.csv": log_of(ROWS)})))
    monkeypatch.delattr(Body, "_cells")
    path = files({"log.csv": log_of([first, *ROWS[1:]], after_header, after_rows)})
    assert fingerprint(read_dataset(path)) == expected


@pytest.mark.parametrize("after_rows", ["", ","])
@pytest.mark.parametrize(
    ("row", "message"), [("s1,e1,0,5", "expected 3 cells, as in the header, but found 4"), ("s1,e1", "cut short")]
)
def test_a_row_of_the_wrong_length_is_named(files, any_length, after_rows, row, message):
    text = log_of(ROWS, after_rows=after_rows).splitlines()
    text[100], text[250] = "", row
    with pytest.raises(DllmError, match=f"row 251.*{message}"):
        read_dataset(files({"log.csv": "\n".join(text)}))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("step", [1, 97])
def test_empty_lines_are_counted_and_keep_the_rows_numbers(files, read, any_length, line_end, step):
    lines = [line for number, row in enumerate(ROWS) for line in [""] * 2 * (number % step == 0) + [row]]
    result = read(files({"log.csv": log_of(lines).replace("\n", line_end)}))
    assert f"Empty rows left out of responses: {lines.count('')}." in result.text
    assert result.rows == read(files({"log.csv": log_of(ROWS)})).rows
    for row in (ROWS[0], ROWS[194], ROWS[195], ROWS[-1]):
        with pytest.raises(DllmError, match=f"row {lines.index(row) + 2}, column 'correct'"):
            read(files({"log.csv": log_of(lines).replace(row, row[:-1] + "oops").replace("\n", line_end)}))


def test_a_long_file_that_stops_being_utf8_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "LONG_BYTES", 0)
    (path := tmp_path / "log.csv").write_bytes(b"student,exercise,correct\n" + b"Ann,e1,1\n" * 99 + b"Zo\xeb,e1,0\n")
    with pytest.raises(DllmError, match="isn't UTF-8 throughout"):
        read_dataset(path, ReadSettings(encoding="utf-8"))


def test_a_column_that_outgrows_its_codebook():
    cells = pa.array(np.arange(300_000) % 200_000).cast(pa.string())
    codebook = Codebook()
    codebook.add(cells)
    result = codebook.finish()
    assert result.dictionary_decode().cast(pa.string()) == cells
    assert result.dictionary == cells.unique().sort().cast(pa.large_string())
