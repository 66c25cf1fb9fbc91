import numpy as np
import pandas as pd
import pytest

from dllm import DllmError
from dllm.data.demo import demo_tables
from dllm.data.fingerprint import fingerprint
from dllm.data.formats import WRITERS
from dllm.data.reading import read_dataset, read_pairs, read_responses
from dllm.data.settings import ReadSettings
from dllm.data.writing import write_table

HEADER = "student,exercise,correct\n"
CLEAN = HEADER + "007,e1,1\nNA,e1,0\nNA,e2,1\n"
TAGGED = "exercise,concept\ne1,a\ne2,b\n"


@pytest.fixture
def folder(tmp_path):
    def write(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


def rows(dataset):
    responses = dataset.responses
    exercises = dataset.curriculum.exercises.index[responses.exercise]
    return list(zip(dataset.students[responses.student], exercises, responses.correct, strict=True))


def timed(column, values):
    return pd.DataFrame({"student": "s", "exercise": "e", "correct": 1, column: values})


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(HEADER, "Student,EXERCISE,Correct\n"),
        CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
        CLEAN.replace(",1\n", ",1.0\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace(HEADER, "User ID,question_id,IsCorrect\n"),
        CLEAN.replace(",1\n", ",Correct\n").replace(",0\n", ",Incorrect\n"),
        CLEAN.replace(",1\n", ",1,,\n"),
        CLEAN + "Total,,2\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1\n", ";1,0\n"),
        ",student,exercise,correct\n0,007,e1,1\n1,NA,e1,0\n2,NA,e2,1\n",
        CLEAN.encode("utf-16"),
        'Class 7b; spring\n\n"by student,\nterm 2"\n' + CLEAN,
    ],
)
def test_files_as_people_save_them(folder, text):
    dataset = read_dataset(folder(responses=text) / "responses.csv")
    assert rows(dataset) == [("007", "e1", True), ("NA", "e1", False), ("NA", "e2", True)]
    assert dataset.curriculum.concepts.index.tolist() == ["overall"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"responses": "student,exercise\na,e1\n"}, "responses.csv has no column 'correct'"),
        ({"responses": CLEAN + "a,e1,7\n"}, "responses.csv, row 5, column 'correct': found '7', expected 0 or 1"),
        ({"responses": "title\n" + HEADER + "\n \n,\na,,1\n"}, "row 6, column 'exercise': found nothing"),
        ({"responses": CLEAN + " ,e1,1\n"}, "row 5, column 'student': found nothing, expected an id"),
        (
            {"responses": CLEAN + "a,e1\n"},
            "row 5, column 'correct': found nothing, expected a mark, but the row is cut",
        ),
        ({"responses": CLEAN + "a,e1,0,5\n"}, "row 5: expected 3 cells"),
        ({"responses": CLEAN + 'a,"e1,0\nb,e1,1\n'}, "row 5: a quotation mark"),
        ({"responses": CLEAN + "1.23457E+11,e1,0\n"}, "a spreadsheet has rounded this one"),
        ({"responses": CLEAN + "a,e1,A\n"}, "row 5, column 'correct': found 'A'"),
        ({"responses": "user,item,score,max\na,e1,3,2\n"}, "column 'score': found '3', expected no more than"),
        ({"responses": "user,item,score\n" + "a,e1,1\n" * 9 + "b,e1,99\n"}, "row 11, column 'score': found '99'"),
        ({"responses": "who,what,how\n" + "a,1,1\nb,1,0\n" * 5}, "--columns student=NAME,exercise=NAME"),
        ({"responses": CLEAN, "q_matrix": "exercise,a,b\ne1,1,0\ne2,0,2\n"}, "row 3, column 'b': found '2'"),
        ({"responses": CLEAN + "a" * 1001 + ",e1,1\n"}, "at most 1,000 characters"),
        ({"responses": 'student,exercise,correct,note\na,e1,1,"x\nb,e1,0,y\n'}, "row 2: a quotation mark"),
        ({"responses": b"\xef\xbb\xbf" + (CLEAN + "é,e1,1\n").encode("cp1252")}, "isn't UTF-8 throughout"),
        ({"responses": HEADER}, "has no responses"),
        ({"responses": "student,exercise,correct,Correct\na,e1,1,0\n"}, "two columns named 'correct'"),
        ({"responses": "student,exercise,correct,order\na,e1,1,1\na,e2,1,\n"}, "row 3, column 'order'"),
        ({"responses": "student,exercise,correct,concept\na,e1,1,x\na,e2,1,\n"}, "gives none for 'e2'"),
        ({"q_matrix": TAGGED}, "has no responses"),
        ({"responses": CLEAN, "q_matrix": "exercise,concept\ne1,a\n"}, "q_matrix.csv gives none for 'e2'"),
        ({"responses": CLEAN, "q_matrix": TAGGED + "e3,\n"}, "gives none for 'e3'"),
        ({"responses": CLEAN, "q_matrix": TAGGED, "concepts": "concept,parent\na,x\nx,a\n"}, "must form a tree"),
        ({"responses": CLEAN, "concepts": "concept,name\na,One\na,Two\n"}, "row 3, column 'concept'"),
        ({"responses": CLEAN, "exercises": "exercise,options\ne1,3 or 4\n"}, "expected a JSON list"),
        ({"responses": CLEAN, "exercises": 'exercise,options,answer\ne1,"[3,4]",5\n'}, "one of the exercise's options"),
    ],
)
def test_bad_input_is_explained(folder, tables, message):
    with pytest.raises(DllmError, match=message):
        read_dataset(folder(**tables))


def test_sources_that_are_no_data_set(folder):
    path = folder(responses=CLEAN)
    (path / "responses").mkdir()
    with pytest.raises(DllmError, match=r"two candidates for responses: responses and responses\.csv"):
        read_dataset(path)
    with pytest.raises(DllmError, match="absent doesn't exist"):
        read_dataset(path / "absent")
    with pytest.raises(DllmError, match="Did you mean 'q_matrix'"):
        read_dataset({"qmatrix": pd.DataFrame()})


def test_parts_are_joined_and_errors_name_the_part(tmp_path):
    parts = tmp_path / "responses"
    write_table(pd.DataFrame({"student": [2**60 + 1], "exercise": [7.0], "correct": [True]}), parts / "a.parquet")
    (parts / "_SUCCESS").touch()
    (parts / "b.csv").write_text("correct,student,exercise\n0,b,7\n")
    assert rows(read_dataset(tmp_path)) == [(str(2**60 + 1), "7", True), ("b", "7", False)]
    (parts / "c.csv").write_text(HEADER + "c,7,2\n")
    with pytest.raises(DllmError, match=r"c\.csv, row 2"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("extension", [".xlsx", ".parquet"])
def test_numbers_as_ids(tmp_path, extension):
    frame = pd.DataFrame({"student": [7, "7", 7.0, " 007"], "exercise": [1.0, 2.0, 2.5, 1.0], "correct": True})
    write_table(frame, tmp_path / f"log{extension}")
    expected = [("007", "1", True), ("7", "1", True), ("7", "2", True), ("7", "2.5", True)]
    assert rows(read_dataset(frame)) == rows(read_dataset(tmp_path / f"log{extension}")) == expected


def test_rows_that_differ_only_in_concept_are_one_response(folder):
    log = "s,e1,1,a\ns,e1,1,b\n" * 2 + "s,e1,0,a\ns,e1,0,b\n" + "s,e2,1,a\n" * 2
    path = folder(responses="student,exercise,correct,concept\n" + log)
    dataset = read_dataset(path)
    assert rows(dataset) == [("s", "e1", False)] + [("s", "e1", True)] * 2 + [("s", "e2", True)] * 2
    assert dataset.curriculum.q_matrix.toarray().tolist() == [[1, 1], [1, 0]]
    assert len(read_responses(path / "responses.csv")) == 5


@pytest.mark.parametrize(
    ("tables", "expected", "said"),
    [
        (
            {"q_matrix": TAGGED},
            {"e1": ["a"], "e2": ["b"], "new": ["a", "c"]},
            ["gives others: 1.", "concept: 1 ('e9')"],
        ),
        ({}, {"e1": ["c"], "e2": ["no topic"], "e9": ["no topic"], "new": ["a", "c"]}, ["'no topic': 2"]),
    ],
)
def test_the_table_of_exercises_places_what_nothing_else_does(folder, capsys, tables, expected, said):
    exercises = "exercise,text,Topic\ne1,One?,c\nnew,Two?,a; c\ne9,Nine?,\n"
    curriculum = read_dataset(folder(responses=CLEAN, exercises=exercises, **tables)).curriculum
    concepts = [curriculum.concepts.index[row].tolist() for row in curriculum.q_matrix.tolil().rows]
    assert dict(zip(curriculum.exercises.index, concepts, strict=True)) == expected
    assert curriculum.exercises["text"]["new"] == "Two?"
    heard = " ".join(capsys.readouterr().err.split())
    assert all(part in heard for part in said)


def test_the_curriculum(folder):
    path = folder(
        responses="student,exercise,correct,seconds\ns,e1,1,10\nt,e1,1,20\ns,e2,0,5\n",
        q_matrix=TAGGED + "e3,b\ne3,b\n",
        concepts="concept,name,parent\na,Adding,number\nnumber,Number,maths\nb,,maths\n",
        prerequisites="prerequisite,concept\na,b\na,b\nnumber,b\n",
        exercises='exercise,text,options,answer,seconds,active\ne2,1 + 1?,"[2, 2.50]",2,30,no\n',
    )
    curriculum = read_dataset(path).curriculum
    assert curriculum.concepts["name"].to_dict() == {"a": "Adding", "b": "b"}
    assert curriculum.q_matrix.toarray().tolist() == [[1, 0], [0, 1], [0, 1]]
    assert curriculum.prerequisites.toarray().tolist() == [[0, 1], [0, 0]]
    assert curriculum.ancestors.toarray().tolist() == [[1, 1], [1, 0]]
    assert curriculum.exercises.loc["e2"].tolist() == ["1 + 1?", '["2", "2.50"]', "2", 30, False]
    assert curriculum.exercises["active"].tolist() == [True, False, True]
    np.testing.assert_array_equal(curriculum.exercises["seconds"], [15, 30, np.nan])


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%a %b %d %H:%M:%S %Y",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_spellings_of_time(spelling):
    moments = pd.to_datetime(["2024-01-02 09:30", "2024-01-31 17:05"])
    for values in (moments, moments.strftime(spelling), ["2024-01-02T10:30+01:00", "2024-01-31 17:05"]):
        assert read_responses(timed("timestamp", values))["time"].tolist() == [1704187800, 1706720700]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024", "03/02/2024"], "which is day and which month"),
        (["13/02/2024", "02/13/2024"], "which is day and which month"),
        (["2024-01-02", "10:30"], "row 2, column 'timestamp'"),
        (["2024-01-02", "2024-13-01"], "row 2, column 'timestamp'"),
        (["2024-02-01", "2024-03-01", "13/01/2024"], "taken the others' days for months"),
        (["1,234"], "thousands or decimals"),
    ],
)
def test_unclear_times_are_refused(values, message):
    with pytest.raises(DllmError, match=message):
        read_dataset(timed("timestamp", values))


@pytest.mark.parametrize(("dates", "expected"), [("day-first", "2024-02-01"), ("month-first", "2024-01-02")])
def test_an_option_says_which_is_the_day(dates, expected):
    read = read_responses(timed("timestamp", ["01/02/2024"]), how=ReadSettings(dates=dates))
    assert read["time"].tolist() == [pd.Timestamp(expected).timestamp()]


@pytest.mark.parametrize("number", [45293.5, 1704196800, 1704196800_000, 1704196800_000_000])
def test_numbers_that_are_dates(number):
    assert read_responses(timed("timestamp", [number]))["time"].tolist() == [1704196800]


def test_a_date_that_contradicts_the_option_is_refused():
    with pytest.raises(DllmError, match="expected a time with the month first"):
        read_responses(timed("timestamp", ["13/02/2024"]), how=ReadSettings(dates="month-first"))


def test_spellings_of_numbers():
    values = ["12,5", "1,230.25", "1.230,25", "1\xa0230,25", "1,000,000", "1e3", "NA"]
    expected = [12.5, 1230.25, 1230.25, 1230.25, 1e6, 1e3, np.nan]
    np.testing.assert_array_equal(read_responses(timed("order", values))["time"], expected)


def test_one_time_for_each_student_is_unordered():
    assert not read_dataset(timed("order", [1, 1, 2]).assign(student=["a", "a", "b"])).responses.ordered
    assert read_dataset(timed("order", [1, 2])).responses.ordered


def test_further_responses():
    history = read_responses([{"exercise": 7, "correct": "yes"}], student="me")
    assert history.iloc[0, :3].tolist() == ["me", "7", True]
    assert np.isnan(history["time"][0])
    for nothing in ([], pd.DataFrame(), pd.DataFrame(columns=["student", "exercise", "correct"])):
        assert read_responses(nothing).dtypes.equals(history.dtypes)
    with pytest.raises(DllmError, match="no column 'student'"):
        read_responses([{"exercise": 7, "correct": 1}])


def test_pairs_keep_their_order_and_other_columns():
    pairs = read_pairs(pd.DataFrame({"Note": [1.5, 2.5], "Student": ["b ", 7], "exercise": [2, 1]}, index=[9, 3]))
    assert pairs.to_dict("list") == {"Note": [1.5, 2.5], "student": ["b", "7"], "exercise": ["2", "1"]}


@pytest.mark.parametrize("extension", WRITERS)
def test_the_fingerprint_ignores_format_and_row_order(tmp_path, extension):
    tables = demo_tables()
    for name, frame in tables.items():
        write_table(frame.sample(frac=1, random_state=0), tmp_path / f"{name}{extension}")
    assert fingerprint(read_dataset(tmp_path)) == fingerprint(read_dataset(tables))


def test_the_fingerprint_sees_every_table():
    tables = demo_tables()
    shortened = [tables | {name: frame[1:]} for name, frame in tables.items() if name != "q_matrix"]
    retagged = tables | {"q_matrix": tables["q_matrix"].assign(concept=np.roll(tables["q_matrix"]["concept"], 1))}
    assert len({fingerprint(read_dataset(each)) for each in [tables, retagged, *shortened]}) == 6
