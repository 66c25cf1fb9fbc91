import re

import pandas as pd
import pytest

from dllm import DllmError
from dllm.data.reading import read_responses

HEADER = "Name,Q1,Q2,Q3,Q4\n"
MARKS = "Ann,1,0,2,4\nBob,0,1,1,1\nCy,1,1,0,2\nDi,0,0,2,0\nEd,1,1,2,3\n"
TOPICS = "Topic,Number,Number,Shape,Shape\n"
MAXIMA = "Max,1,1,2,4\n"
ANSWERS = {"Ann": "1011", "Bob": "0110", "Cy": "1101", "Di": "0010", "Ed": "1111"}
PLAIN = HEADER + MARKS


def with_column(text, place, *cells):
    rows = [line.split(",") for line in text.splitlines()]
    return "".join(
        ",".join([*row[:place], str(cell), *row[place:]]) + "\n" for row, cell in zip(rows, cells, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("Name", ""),
        PLAIN.replace("Name", "Apprenant"),
        PLAIN.replace("Q", ""),
        PLAIN.replace("Q1,Q2,Q3,Q4", "Adding,Mean,Percent of 50,What is the total of 3 and 4?"),
        "Year 7 test\nName:,Fractions\nTotal marks:,8\nTopic:,Fractions\n\n" + PLAIN,
        HEADER + MAXIMA + MARKS + "\nAverage,0.6,0.6,1.4,2\nMax,1,1,2,4\nMin,0,0,0,0\n% correct,60%,60%,70%,50%\n",
        PLAIN + "Total,3,3,7,10\n",
        PLAIN + ",3,3,7,10\n",
        PLAIN + "Keskiarvo,0.6,0.6,1.4,2\n",
        PLAIN + "Marked by Ms Lee\n",
        PLAIN + "\nAverage,0.6,0.6,1.4,2\nReteach?,1,0,0,1\n",
        PLAIN + "No. with full marks,3,3,3,1\n",
        PLAIN.replace("Cy", HEADER + "Cy"),
        with_column(PLAIN, 5, "Total /8", 7, 3, 4, 2, 7),
        with_column(PLAIN, 5, "Yhteensä", 7, 3, 4, 2, 7),
        with_column(PLAIN, 3, "Section A", 1, 1, 2, 0, 2),
        with_column(PLAIN, 5, "%", 0.875, 0.375, 0.5, 0.25, 0.875),
        with_column(PLAIN, 5, "Grade", "A", "C", "B", "D", "A"),
        with_column(PLAIN, 5, "Pass?", "Yes", "No", "Yes", "No", "Yes"),
        with_column(PLAIN.replace("Q", "Score "), 5, "Total", 7, 3, 4, 2, 7),
        PLAIN + "Flo,(abs),(abs),,\nGus,Absent - ill,,,\n",
        with_column(PLAIN, 5, "Comment", "", "late", "", "", ""),
        with_column(PLAIN, 5, "Reading age", 11, 12, 9, 10, 13),
        with_column(PLAIN, 5, "Effort", 1, 2, 3, 1, 2),
        with_column(HEADER + MAXIMA + MARKS, 5, "Neatness", "", 1, 2, 3, 1, 2),
        with_column(PLAIN + "Flo,0,0,0,0\n", 5, "Comment", "", "", "", "", "", "Absent"),
        HEADER + "Pass mark,1,1,1,2\n" + MARKS + "\nTarget,1,1,1,3\n",
        with_column(HEADER + "AO,1,1,2,3\n" + MARKS, 1, "Class", "", *"AAAAA"),
        HEADER + "Key,B,T,2,0.5\n" + MARKS,
        HEADER + "Answers,12,F,37,4\n" + MAXIMA + MARKS,
        with_column(PLAIN, 5, "KS2", 101, 98, 110, 95, 104),
        with_column(PLAIN, 1, "SEN", 0, 1, 0, 0, 1),
        with_column(PLAIN, 1, "Bus", "Y", "N", "N", "N", "Y"),
        with_column(PLAIN, 0, "No.", 1, 2, 3, 4, 5),
        with_column(PLAIN, 0, "", 0, 1, 2, 3, 4),
        with_column(PLAIN, 1, "Email", *"abcde"),
        PLAIN.replace("Ann,1,0,2,4", "Ann,✓,✗,100%,4/4").replace("Bob,0,1", "Bob,x,yes"),
    ],
)
def test_sheets_as_teachers_keep_them(saved, read, text):
    result = read(saved(text))
    assert {student: sorted(answers) for student, answers in result.answers.items()} == {
        student: sorted(answers) for student, answers in ANSWERS.items()
    }
    assert result.roster[["marks", "maximum"]].loc["Ann"].tolist() == [7, 8]
    assert result.report.concepts == 1


@pytest.mark.parametrize(
    "text",
    [
        HEADER + TOPICS + MAXIMA + MARKS,
        TOPICS + MAXIMA + PLAIN,
        PLAIN + TOPICS + MAXIMA,
        ",Number,,Shape,\n" + PLAIN,
        HEADER + ",Number,Number,Shape,Shape\n,1,1,2,4\n" + MARKS,
        "Question,Q1,Q2,Q3,Q4\n" + TOPICS + "Marks available,1,1,2,4\nName,,,,\n" + MARKS,
        ",Q1,Q2,Q3,Q4\nName,Number,Number,Shape,Shape\n" + MARKS,
        "Name,Number,,Shape,\n,Q1,Q2,Q3,Q4\n" + MARKS,
        with_column(HEADER + TOPICS + MARKS, 5, "Number", "", 1, 1, 2, 0, 2),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in (HEADER + TOPICS + MAXIMA + MARKS).splitlines()),
    ],
)
def test_rows_of_topics_and_maxima(saved, read, text):
    result = read(saved(text))
    assert result.answers == ANSWERS
    assert result.topics == {"Q1": ["Number"], "Q2": ["Number"], "Q3": ["Shape"], "Q4": ["Shape"]}


@pytest.mark.parametrize("title", ["Q4 (10)", "Q4 /10", "Q4/10", "Q4 [10 marks]", "Q4 (max 10)", "Q. 4 /10.00"])
def test_a_maximum_in_the_header(files, read, title):
    assert read(files({"marks.csv": PLAIN.replace("Q4", title)})).roster["maximum"].iloc[0] == 14


def test_parts_of_a_question_and_fractions_are_no_maxima(files, read):
    for titles in ("1(1),1(2),2(1),2(2)", "1/2 + 1/3,3/4 - 3/8,2/5 + 1/5,5/6 - 1/9"):
        assert read(files({"marks.csv": f"Name,{titles}\n{MARKS}"})).roster["maximum"].iloc[0] == 8


def test_part_marks_count_by_the_stated_rule(files, read):
    path = files({"marks.csv": "Name;Q1;Q2\nMax marks;3;10\nAnn;1,5;4\nBob;3;5\n"})
    assert read(path).answers == {"Ann": "10", "Bob": "11"}
    assert read(path, credit=1).answers == {"Ann": "00", "Bob": "10"}
    assert "count as right from 50% of the maximum (see --credit): 3." in read(path).text


def test_halves_and_crosses(files, read):
    assert read(files({"marks.csv": "Name,Q1,Q2\nMax marks,2,1\nAnn,½,x\nBob,1½,1\n"})).answers == {
        "Ann": "00",
        "Bob": "11",
    }


def test_blanks_and_absences(saved, read):
    path = saved(PLAIN + "Flo,1,,-,abs\nGus,,,,\nHal,absent,,,\n")
    result = read(path)
    assert (result.answers, result.report.blanks) == (ANSWERS | {"Flo": "1"}, 2)
    assert "left out as absences: 2 ('Gus', 'Hal')." in result.text
    assert "'Q3': an exercise, out of 2 (its highest mark), 1 blank" in result.text
    assert read(path, blank="wrong").answers == ANSWERS | {"Flo": "100"}
    assert result.roster.loc["Flo", ["marks", "maximum"]].tolist() == [1, 4]


def test_a_sheet_with_no_zeros_is_asked_what_its_blanks_mean(files, read):
    text = HEADER + "".join(f"Kid {number}x,1,,1,1\nPupil {number}x,1,1,,\n" for number in range(10))
    with pytest.raises(DllmError, match=r"only right answers, and 30 blanks.*--blank wrong"):
        read(files({"marks.csv": text}))
    assert set(read(files({"marks.csv": text}), blank="wrong").answers.values()) == {"1011", "1100"}
    assert "no mark of 0, and 30 blanks" in read(files({"marks.csv": text + "Al,3,1,1,1\nBo,3,1,1,1\n"})).text


def test_a_grade_beside_zeros_is_no_absence(files, read):
    text = with_column(PLAIN + "Flo,0,0,0,0\n", 5, "Grade", *"ABCDEA")
    assert read(files({"marks.csv": text})).answers == ANSWERS | {"Flo": "0000"}


def test_an_unknown_row_that_lacks_a_class_is_pointed_out(files, read):
    text = read(files({"marks.csv": with_column(PLAIN + "Läpäisyraja,1,1,1,2\n", 1, "Class", *"AAAAA", "")})).text
    assert "though they lack what the others have: '7 (Läpäisyraja)'." in text


def test_the_title_of_a_second_class_is_no_absent_student(files, read):
    result = read(files({"marks.csv": PLAIN.replace("Cy", f"\nClass 7B\n{HEADER}Cy")}))
    assert (result.answers, "absences" in result.text) == (ANSWERS, False)


def test_two_students_with_one_name_are_never_merged(files, read):
    def students(text):
        return read(files({"marks.csv": text})).answers

    assert students("Name,Q1,Q2\nAl,1,0\nAl,0,1\nAl (1),1,1\n") == {"Al (1)": "11", "Al (2)": "10", "Al (3)": "01"}
    assert students("Name,Class,Q1,Q2\nAl,7A,1,0\nAl,7B,1,0\n") == {"Al (7A)": "10", "Al (7B)": "10"}
    assert students("ID,Name,Q1,Q2\n007,Al,1,0\n008,Al,0,1\n") == {"007": "10", "008": "01"}
    assert students("ID,Name,Q1,Q2\n1,Al,1,0\n1,Bo,0,1\n") == {"1 (1)": "10", "1 (2)": "01"}
    assert students("Surname,First name,Q1,Q2\nLee,Al,1,0\nKim,Al,0,1\n") == {"Al Kim": "01", "Al Lee": "10"}


@pytest.mark.parametrize("name", ["Max", "Mark", "Min", "Max Power", "Ans", "Ao"])
@pytest.mark.parametrize("text", [HEADER + "{},1,0,1,2\n" + MARKS, HEADER + MAXIMA + MARKS + "{},1,0,1,2\n"])
def test_a_student_whose_name_is_a_label(files, read, name, text):
    assert read(files({"marks.csv": text.format(name)})).answers == ANSWERS | {name: "1011"}


def test_a_student_called_max_with_full_marks(files, read):
    for text in (PLAIN.replace("Cy", "Max,1,1,2,4\nCy"), HEADER + "Out of,1,1,2,4\n" + MAXIMA + MARKS):
        assert read(files({"marks.csv": text})).answers == ANSWERS | {"Max": "1111"}


def test_a_student_called_max_under_the_row_of_maxima(files, read):
    assert read(files({"marks.csv": HEADER + TOPICS + "max,1,1,2,4\n" + MAXIMA + MARKS})).answers == ANSWERS | {
        "Max": "1111"
    }


FULL_NAMES = MARKS.replace(",", " Lee,", 1).replace("Bob", "Bob Ray").replace("Cy", "Cy Fox").replace("Di", "Di Orr")
SHUFFLED = "".join(reversed(MARKS.splitlines(keepends=True)))


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (PLAIN + MAXIMA, "Max marks"),
        (PLAIN + MAXIMA + "Average,0.7,0.7,1.5,2.3\n", "Max marks"),
        (HEADER + MAXIMA + SHUFFLED, "Max marks"),
        (HEADER + MAXIMA + MARKS + MAXIMA, "Max marks"),
        (PLAIN + "Min,0,0,0,0\n", "Lowest"),
    ],
)
def test_a_row_that_could_be_a_student_or_the_extremes_is_asked_about(files, read, text, label):
    with pytest.raises(DllmError, match=f"could be a student's marks or the m..ima.*add a surname.*label it '{label}'"):
        read(files({"marks.csv": text}))
    name = "Max" if "Max" in label else "Min"
    before, _, after = text.rpartition(name)
    assert len(read(files({"marks.csv": f"{before}{name} B{after}"})).answers) == 6
    assert read(files({"marks.csv": before + label + after})).answers == ANSWERS


@pytest.mark.parametrize(
    ("text", "students"),
    [
        (HEADER + FULL_NAMES + MAXIMA, 5),
        (HEADER + MAXIMA + MARKS, 5),
        (HEADER + MAXIMA.upper() + SHUFFLED, 5),
        (HEADER + MAXIMA + TOPICS + SHUFFLED, 5),
        (PLAIN + "\n" + MAXIMA, 5),
        (PLAIN + MAXIMA + "Min,0,0,0,0\n", 5),
        (with_column(PLAIN + MAXIMA, 1, "Class", *"AAAAA", ""), 5),
        (with_column(PLAIN + MAXIMA, 0, "No.", *"12345", ""), 5),
        (HEADER + MAXIMA + MARKS.replace("Cy", HEADER + MAXIMA + "Cy"), 5),
        (with_column(PLAIN + MAXIMA, 1, "Class", *"AAAAAA"), 6),
        (with_column(PLAIN + MAXIMA, 0, "No.", *"123456"), 6),
        (HEADER + MAXIMA + MAXIMA + MARKS, 6),
        (HEADER + MAXIMA + MARKS.replace("Cy", MAXIMA + "Cy"), 6),
        (HEADER + MAXIMA + MARKS + "Max,1,1,2,3\n", 6),
    ],
)
def test_a_sheet_that_shows_whether_max_is_a_student(files, read, text, students):
    assert len(read(files({"marks.csv": text})).answers) == students


@pytest.mark.parametrize("header", ["Name,Q1,,Q2,,Total\n,a,b,a,b,\n", ",Q1,,Q2,,\nName,(a),(b),a),b),Total\n"])
def test_parts_under_a_question_in_a_merged_cell(saved, read, header):
    result = read(saved(header + with_column(MARKS, 5, 7, 3, 4, 2, 7)))
    assert (result.answers, list(result.topics)) == (ANSWERS, ["Q1(a)", "Q1(b)", "Q2(a)", "Q2(b)"])
    assert "Rows left out" not in result.text


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("Name,Q1,Q2\nAl,1,0\n", {"Al": "10"}),
        ("Name,Q1 (4),Total\nAl,1,1\nBo,3,3\n", {"Al": "0", "Bo": "1"}),
        ("Name,Quiz 1 (%),Quiz 2 %\nAl,80,45\nBo,30,25\n", {"Al": "10", "Bo": "00"}),
        ("Name,Q1 Write 0.5 as a (%),Q2\nAl,2,1\nBo,0,0\n", {"Al": "11", "Bo": "00"}),
        ("Name;Aufgabe 1;Aufgabe 2\nAl;1;fehlt\nBo;0;1\n", {"Al": "1", "Bo": "01"}),
        ("Nom;Ex 1 /8;Ex 2 /12;Note /20\nAl;3,5;9;12,5\nBo;8;12;20\nCy;1;2;3\n", {"Al": "01", "Bo": "11", "Cy": "00"}),
    ],
)
def test_small_sheets(files, read, text, answers):
    assert read(files({"marks.csv": text})).answers == answers


def test_the_roster(files, read):
    roster = read(files({"marks.csv": "ID,Name,Form,Gender,Q1,Q2\nMax,,,,2,3\n7,Al,7A,m,1,\n"})).roster
    assert roster.to_dict("index") == {"7": {"name": "Al", "class": "7A", "group": "m", "marks": 1, "maximum": 5}}


def test_platforms_gradebooks(files, read):
    canvas = "Student,ID,SIS Login ID,Section,Quiz 1 (9001),Essay (9002),Current Score\n"
    canvas += '    Points Possible,,,,10,20,(read only)\n"Lee, Al",5,al,A,9,4,43.3\n"Kim, Bo",6,bo,A,EX,20,100\n'
    moodle = "Last name,First name,State,Time taken,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00\n"
    moodle += "Lee,Al,Finished,2 mins,1.00,1.00,0.00\nKim,Bo,Finished,1 min,1.00,-,1.00\nOverall average,,,,1,1,0.5\n"
    forms = "Timestamp,Username,Total score,2+2?,2+2? [Score],3+3?,3+3? [Score]\n"
    forms += "2024/01/02,al,1.00 / 2,4,1.00 / 1,5,0.00 / 1\n2024/01/02,bo,1.00 / 2,,-- / 1,6,1.00 / 1\n"
    for text in (canvas, moodle, forms):
        assert sorted("".join(sorted(own)) for own in read(files({"marks.csv": text})).answers.values()) == ["01", "1"]


def test_a_matrix_with_no_names(read):
    result = read(pd.DataFrame({"Item1": [1, 0], "Item2": [0, 0], "Item3": [1, 1]}))
    assert result.answers == {"1": "101", "2": "001"}
    assert read(pd.DataFrame({"Item1": [1, 0], "Item2": [0, 0]}, index=["Al", "Bo"])).answers == {
        "Al": "10",
        "Bo": "00",
    }


def test_workbooks_of_several_sheets(tmp_path, workbook, read):
    path = tmp_path / "marks.xlsx"
    topics = "Question,Topic\nQ1,a\nQ2,a\nQ3,b\nQ4,b\n"
    result = read(workbook(path, List="ID,Name,Class\n1,Ann,A\n", A=PLAIN, B=HEADER + "Flo,1,1,2,4\n", Topics=topics))
    assert (result.answers, result.topics["Q3"]) == (ANSWERS | {"Flo": "1111"}, ["b"])
    assert result.roster["class"].tolist() == [*"AAAAAB"]
    assert result.report.ignored == [f"{path}, sheet 'List'"]
    workbook(path, Autumn=PLAIN.replace("Ann,1", "Ann,0"), Spring=PLAIN)
    with pytest.raises(DllmError, match=r"the same columns and students. Choose one, by its file or --sheet"):
        read(path)
    assert read(path, sheet="Spring").answers == ANSWERS


def test_the_counts_of_several_sheets_add_up(tmp_path, workbook, read):
    text = read(workbook(tmp_path / "marks.xlsx", A=PLAIN + "Flo,1,,1,1\n", B=HEADER + "Gus,,,2,4\n")).text
    assert re.findall(r"see --blank\): (\d+)", text) == ["3"]


def test_a_gradebook_as_further_responses_and_beside_a_q_matrix(files, read):
    folder = files({"responses.csv": PLAIN, "q_matrix.csv": "exercise,concept\nQ1,a\nQ2,a\nQ3,b\nQ4,c\n"})
    assert read(folder).topics["Q4"] == ["c"]
    assert len(read_responses(folder / "responses.csv")) == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + MAXIMA + MARKS + "Flo,1,1,3,1\n", "row 8, column 'Q3': found '3', expected a mark from 0 to 2"),
        (PLAIN + "Flo,11,1,1,1\n", "row 7, column 'Q1': found '11', expected a mark like the others"),
        (PLAIN + "Flo,1,l,1,1\n", "row 7, column 'Q2': found 'l'"),
        (PLAIN + "Flo,1,-1,1,1\n", "row 7, column 'Q2': found '-1'"),
        (PLAIN + "Flo,1,#REF!,1,1\n", "found '#REF!'"),
        (PLAIN.replace("Cy", ""), "row 4, column 'Name': found nothing, expected a student's name"),
        ("Name,Q1,Q2\nAnn,x,\nBob,,x\n", "an x alone could mark a right answer or a wrong one"),
        ("Name,Q1,Q2\nAnn,B,C\nBob,A,D\n", "Letters need a row labelled Key"),
        ("Name,Q1,Q2\nKey A,A,B\nKey B,A,C\nAnn,B,C\n", "row 3, column 'Q2'.*each version of a test its own sheet"),
        ("Name,Q1,Q2\nKey,A,B\nAnn,B,C\n\nName,Q1,Q2\nKey,C,B\nBob,B,C\n", "row 6, column 'Q1'.*as in the first key"),
        ("Question,Ann,Bob,Cy\n1,1,0,1\n2,0,0,1\n", "Turn it round"),
        (",Ann,Bob,Cy\nQ1,1,0,1\nQ2,0,0,1\n", "Turn it round"),
        ("1,0,1,1\n0,0,1,1\n1,1,1,0\n", "no row of exercises' names"),
        (MARKS, "no row of exercises' names"),
        (HEADER, "has no responses"),
    ],
)
def test_what_is_unclear_is_refused(saved, read, text, message):
    with pytest.raises(DllmError, match=message):
        read(saved(text))
