"""Who a log's students are."""

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.coding import joined, recoded
from dllm.data.columns import ids, per_row, refuse_values, texts
from dllm.data.layouts import ABOUT_STUDENT, FIRST_NAME, NAME, key, keys
from dllm.data.table import Table
from dllm.errors import DllmError

ROUNDED_BY_EXCEL = r"\d([.,]\d+)?E\+\d\d"
PART_OF_A_NAME = keys(f"name nom nombre nome naam navn имя {FIRST_NAME}")
"""What a column is called that is only the other half, beside a first or a last name."""
NAMES = {*keys(f"student {NAME} {FIRST_NAME}")} - {"user", "username"}


def with_whole_names(log: Table, account: Account) -> Table:
    """Where students go by their names, those who share one are told apart by the rest of it, and by class."""
    header = key(log.headers.get("student", ""))
    halves = [role for role in ("first", "last") if role in log]
    if header in PART_OF_A_NAME and len(halves) == 1:
        pair = ("first", "student") if halves == ["first"] else ("student", "last")
        account.columns.append(f"{log.headers[halves[0]]!r}: the rest of the student's name")
        log = log.assign(student=joined(texts(log, pair[0]), " ", texts(log, pair[1])))
    if header not in NAMES or "class" not in log:
        return log
    student, classes = ids(log, "student"), texts(log, "class")
    mixed = _last_and_mixed(student, classes)[1]
    shared = mixed & ~student.categories.str.contains(r"[\d@]")  # An id is one student in any class.
    if not shared.any() or mixed.mean() > 0.5:
        return log
    account.name("Names that are in several classes, and are a student in each", student.categories[shared])
    codes = np.where(per_row(student, shared, False), classes.codes, -1)
    return log.assign(student=joined(student, " ", recoded(codes, "(" + classes.categories + ")")))


def student_ids(log: Table) -> pd.Categorical:
    cells = ids(log, "student", blanks="student" not in log)
    advice = "a whole id: a spreadsheet has rounded this one, which would merge students"
    if cells.categories.str.contains("E+", regex=False).any():
        refuse_values(log, "student", cells, cells.categories.str.fullmatch(ROUNDED_BY_EXCEL), advice)
    return cells


def refuse_shared_students(table: Table, student: pd.Categorical, part: np.ndarray) -> None:
    """A sheet for each class is one table. Sheets of the same students may be other tests, or copies."""
    parts = pd.Series(part).groupby(student.codes).nunique()
    if (parts > 1).mean() > 0.3:
        first, second = (part.name for part in table.parts[:2])
        raise DllmError(f"{first} and {second} have the same columns and students. Choose one, by its file or --sheet.")


def roster(table: Table, student: pd.Categorical, account: Account) -> pd.DataFrame:
    """What the table says about each student, in the columns name, class and group."""
    about = pd.DataFrame(index=student.categories)
    for role in (role for role in ABOUT_STUDENT if role in table and not table.is_blank(role)):
        cells = texts(table, role)
        last, mixed = _last_and_mixed(student, cells)
        if mixed.mean() > 0.5:
            account.columns.append(f"{table.headers[role]!r}: not used, since it varies within most students")
            continue
        account.name(f"Students with more than one {role}, who each count as one student", about.index[mixed])
        about[role] = pd.Categorical.from_codes(last, cells.categories).astype("str")
    return about


def _last_and_mixed(student: pd.Categorical, cells: pd.Categorical) -> tuple[np.ndarray, np.ndarray]:
    """For each student, the code of their last cell that isn't empty, and whether another differs from it."""
    known = cells.codes >= 0
    last, mixed = np.full(len(student.categories), -1), np.zeros(len(student.categories), bool)
    last[student.codes[known]] = cells.codes[known]
    mixed[student.codes[known & (last[student.codes] != cells.codes)]] = True
    return last, mixed
