"""Tells a gradebook from a log whose columns aren't known, and from tables that only look like one."""

import numpy as np

from dllm.data.account import examples
from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.words import is_numbered
from dllm.data.layouts import LOG, key
from dllm.data.settings import ReadSettings
from dllm.errors import DllmError


def may_be_gradebook(header: list[str], how: ReadSettings) -> bool:
    """Whether a table that lacks some of a log's columns wasn't meant as one either."""
    named = LOG.find(header, how).keys() & LOG.required.keys()
    meant_as_log = len(named) > 1 and ("exercise" in named or any("correct" in key(name) for name in header))
    numbered = sum(map(is_numbered, header)) > 1
    return len(header) > 1 and (numbered or not meant_as_log) and not how.columns.keys() & {"exercise", "correct"}


def refuse_other_tables(sheet: Sheet, rows: Rows, columns: list[int]) -> None:
    titles = [sheet.header[column] for column in columns]
    named = rows.students[sheet.named[rows.students]]
    names = sheet.labels[named]
    numbered = sum(map(is_numbered, titles)) >= len(titles) / 2
    as_marks = sheet.marks.points[sheet.title_row, columns]
    in_rows = sheet.kinds[sheet.names_row] == "question" or all(name[0] in "Qq" and is_numbered(name) for name in names)
    in_words = sheet.marks.unreadable[np.ix_(named, sheet.naming)].any()
    binary = not (sheet.marks.points[np.ix_(rows.students, np.array(columns, int))] > 1).any()
    one_question = sheet.says_who and len(titles) == 1 and list(filter(is_numbered, sheet.header)) == titles
    if len(columns) < 2 and np.isin(sheet.cells[rows.students], ["x", "X"]).any(axis=0).sum() > 1:
        reason = "an x alone could mark a right answer or a wrong one. Write 1 for right, and 0 for wrong"
    elif len(columns) < 2 and not one_question:
        reason = "it needs at least two columns of marks. Letters need a row labelled Key"
    elif not sheet.says_who and not np.isnan(as_marks).any() and not (np.diff(as_marks) > 0).all():
        reason = "it has no row of exercises' names"
    elif len(names) > 3 and len(set(names)) < 0.6 * len(names):
        reason = "its students come many times"
    elif not numbered and not sheet.says_who and in_rows and len(names):
        reason = "its exercises seem to be in rows. Turn it round, so that each row is a student"
    elif not (numbered or rows.headings or in_words or (binary and sheet.naming) or "student" in sheet.how.columns):
        reason = "no column holds the students' names. If one holds their ids, give --columns student=NAME"
    else:
        return
    raise no_gradebook(sheet.name, sheet.header, reason)


def no_gradebook(name: str, header: list[str], reason: str) -> DllmError:
    return DllmError(
        f"{name} is no log, which has the columns student, exercise and correct, or those that --columns "
        f"student=NAME,exercise=NAME,correct=NAME names. Nor is it a gradebook: {reason}. "
        f"Its columns are {examples([name for name in header if name]) or 'unnamed'}."
    )
