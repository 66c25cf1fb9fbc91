"""Gradebooks that hold answers, and a key to mark them by."""

import re

import pytest


def test_chosen_letters_with_a_key(saved, read):
    result = read(saved("Name,1,2,3\nKey,A,B,D\nAnn,A,b,C\nBob,B,,D\nCy,A,A,A\n"))
    assert result.answers == {"Ann": "110", "Bob": "01", "Cy": "100"}


@pytest.mark.parametrize(
    ("key", "ann", "bob"),
    [
        ("Key,T,F,T", "TRUE,FALSE,FALSE", "FALSE,FALSE,TRUE"),
        ("Key,True,False,True", "T,F,F", "false,False,t"),
        ("Key,1,0,1", "1,0,0", "0,0,1"),
        ("Key,Y,N,Y", "yes,no,no", "no,no,yes"),
        ("Key,2.5,1/2,-12", '"2,50",0.5,12', "25,1/2,-12.0"),
        ("Key,1 1/2,x + 1,1/2", "1 1/2,X+1,2/4", "11/2,x + 1,1/2"),
        ("Correct option,4,1,3", "4,1,2", "3,1,3"),
        ("Correct,4,1,3", "4,1,2", "3,1,3"),
        ("ANS,4,1,3", "4,1,2", "3,1,3"),
        ("Key,B or C,A/B,D", "c,A,B", "A,B,D"),
        ("Key,B,C,D", "✓,✓,B", "A,✓,✓"),
        ("Key,-4,1,36\nPoints,2,2,2", "-4,1,35", "-3,1,36"),
        ("Key,Na,none,D", "Na,none,A", "K,None,D"),
        ("Key,B,C,4", "B,C,0", "A,C,3"),
        ("Key,B,C,1\nMax marks,1,1,4", "B,C,1", "A,C,4"),
        ("Key,B,F,T", "TRUE,TRUE,FALSE", "FALSE,TRUE,TRUE"),
        ("Model answers,4,1,3", "4,1,2", "3,1,3"),
    ],
)
def test_answers_are_marked_however_they_are_spelled(saved, read, key, ann, bob):
    result = read(saved(f"Name,Q1,Q2,Q3\n{key}\nAnn,{ann}\nBob,{bob}\n"), blank="wrong")
    assert result.answers == {"Ann": "110", "Bob": "011"}


@pytest.mark.parametrize(
    "text",
    [
        "Name,Q1,Q2,Q1 mark,Q2 mark\nKey,A,B,,\nAnn,A,C,1,0\nBob,D,B,0,1\n",
        "Name,Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2\nAnn,A,A,1,C,C,B,0,X\nBob,D,A,0,X,B,B,1,C\n",
        "Email,Name,3 x 4?,Capital?\nt@s.org,ANSWER KEY,12,Paris\na@s.org,Ann,12,Rome\nb@s.org,Bob,7,Paris\n",
        "Name,Q1,Q2\nKey,A,B\nAnn,A,C\nBob,D,B\nCy,did not sit,\nChose A,1,0\nMost common,A,B\n",
    ],
)
def test_other_sheets_of_answers(saved, read, text):
    assert read(saved(text)).answers == {"Ann": "10", "Bob": "01"}


def test_a_number_that_nobody_answered_is_wrong_for_all(files, read):
    result = read(files({"marks.csv": "Name,Q1,Q2,Q3\nKey,4,10,3\nAnn,4,10.0,7\nBob,3,10,8\n"}))
    assert result.answers == {"Ann": "110", "Bob": "010"}
    assert "Other spellings of a key, which count as right: 1 ('10.0 for 10')." in result.text


@pytest.mark.parametrize("key", ["T,F,F", "B,D,A", "1,3,4", "12,0,1"])
@pytest.mark.parametrize(("right", "wrong"), ["10", "✓✗"])
def test_a_key_over_marks_is_said_to_be_unused(files, read, key, right, wrong):
    result = read(files({"marks.csv": f"Name,Q1,Q2,Q3\nKey,{key}\nAnn,{right},{right},{wrong}\n"}))
    assert result.answers == {"Ann": "110"}
    assert "Row 2 (Key) isn't used, since the cells hold marks." in result.text


def test_a_key_that_most_of_the_class_contradicts_is_pointed_out(files, read):
    rows = "".join(f"Kid {letter},A,{'D' if letter == 'a' else 'c'}\n" for letter in "abcdefgh")
    text = read(files({"marks.csv": f"Name,Q1,Q2\nKey,A,D\n{rows}"})).text
    assert re.findall("Check the key.*", text) == ["Check the key of 'Q2': 1 chose 'D', and 7 'C'."]
