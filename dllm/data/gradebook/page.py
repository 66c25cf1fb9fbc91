"""One sheet's marks, and the account of how they were read."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from dllm.data.account import Account, examples
from dllm.data.gradebook.exercises import columns_left_out, maxima_of, topics_of
from dllm.data.gradebook.keys import account_for_keys, are_right, keys_of
from dllm.data.gradebook.recognition import refuse_other_tables
from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.students import students_of
from dllm.data.marks import account_for, is_right
from dllm.errors import DllmError

MANY_MARKS = 50
ROLE_WORDS = {"student": "the student's id", "first": "first name", "last": "last name"}


class Page(NamedTuple):
    """What one sheet says."""

    students: pd.DataFrame
    shares: pd.DataFrame
    """Students by exercises: each mark as a share of the maximum, or NaN."""
    topics: pd.DataFrame


def read_page(sheet: Sheet, account: Account) -> Page:
    rows = Rows(sheet)
    if not len(rows.students):
        raise DllmError(f"{sheet.name} has no responses.")
    left_out = columns_left_out(sheet, rows)
    columns = [column for column in range(len(sheet.header)) if column not in {*left_out, *sheet.who.values()}]
    refuse_other_tables(sheet, rows, columns)
    maximum, stated = maxima_of(sheet, rows, columns)
    answers, topics = keys_of(sheet, rows, columns, np.where(stated, maximum, np.nan)), topics_of(rows, columns)
    shares, blank = _shares(sheet, rows, columns, maximum, answers)
    maximum[(answers != "") & ~stated] = 1
    shares[_excused_beside_zeros(sheet, rows, shares, list(left_out))] = np.nan
    present = ~np.isnan(shares).all(axis=1)
    students = students_of(sheet, rows.students, present)
    excused, partial = np.isnan(shares) & ~blank & present[:, None], (shares > 0) & (shares < 1)
    students["marks"], students["maximum"] = np.nansum(shares * maximum, axis=1).round(6), (~excused @ maximum).round(6)

    blank &= present[:, None]
    _question_blanks(sheet, shares, blank, account)
    account_for(sheet.how, account, excused=excused.sum(), part_marks=partial.sum(), blanks=blank.sum())
    if sheet.how.blank == "wrong":
        shares[blank] = 0

    names, described = _exercise_ids(sheet, columns), {}
    for place, column in enumerate(columns):
        scale = f"out of {maximum[place]:g}" + ("" if stated[place] or maximum[place] == 1 else " (its highest mark)")
        facts = [f"right if {answers[place]!r}" if answers[place] else scale]
        facts += [f"on {examples(topics[place])}"] * bool(topics[place])
        facts += [f"{blank[:, place].sum():,} blank"] * bool(blank[:, place].any())
        facts += [f"as {names[place]!r}"] * (names[place] != sheet.title(column))
        described[column] = f"an exercise, {', '.join(facts)}"
    account_for_keys(sheet, rows, columns, answers, account)
    _account_for_layout(sheet, rows, described, left_out, bool(answers.any()), account)
    assumed = [sheet.title(column) for column in np.array(columns)[~stated & (maximum > 1)]]
    account.name(
        "Exercises with no stated maximum, for which the highest mark stands (answers need a Key row)", assumed
    )

    pairs = [(name, topic) for name, own in zip(names, topics, strict=True) for topic in own]
    kept = present | sheet.named[rows.students]
    return Page(
        students[kept], pd.DataFrame(shares[kept], columns=names), pd.DataFrame(pairs, columns=["exercise", "concept"])
    )


def _account_for_layout(
    sheet: Sheet, rows: Rows, exercises: dict[int, str], left_out: dict[int, str], keyed: bool, account: Account
) -> None:
    described = exercises | {column: ROLE_WORDS.get(role, role) for role, column in sheet.who.items()}
    described |= {column: f"left out, since {reason}" for column, reason in left_out.items()}
    used = sheet.filled.any(axis=0)
    account.columns += [f"{sheet.title(column)!r}: {described[column]}" for column in sorted(described) if used[column]]
    for kind, row in rows.headings.items():
        use = f"gives each exercise's {kind}" if keyed or kind != "key" else "isn't used, since the cells hold marks"
        account.columns.append(f"Row {_row_name(sheet, row)} {use}.")
    if strays := [_row_name(sheet, row) for row in rows.strays()]:
        account.warnings.append(f"Rows read as students, though they lack what the others have: {examples(strays)}.")
    account.name("Rows left out, being titles or summaries", [_row_name(sheet, row) for row in rows.unused])
    account.name("Columns left out", [sheet.title(column) for column in left_out if used[column]])


def _shares(
    sheet: Sheet, rows: Rows, columns: list[int], maximum: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each mark as a share of its maximum, and which cells are blank."""
    block = np.ix_(rows.students, np.array(columns))
    marks = sheet.marks.at(block)
    shares, unreadable = marks.shares(maximum), marks.unreadable.copy()
    blank = np.isnan(shares) & ~marks.excused & ~unreadable
    for place in np.flatnonzero(answers):
        chosen = sheet.cells[rows.students, columns[place]]
        right = are_right(chosen, answers[place])
        blank[right, place] = False  # `Na` and `none` may be the right answer.
        given = ~blank[:, place] & ~(marks.excused[:, place] & ~np.isin(chosen, ["a", "A"]))
        shares[:, place], unreadable[:, place] = np.where(given | right, right, np.nan), False
    for row, place in np.argwhere(unreadable | (shares > 1)):
        expected = f"a mark from 0 to {maximum[place]:g}, a blank, or 'absent'"
        sheet.refuse(rows.students[row], columns[place], expected)
    return shares, blank


def _excused_beside_zeros(sheet: Sheet, rows: Rows, shares: np.ndarray, left_out: list[int]) -> np.ndarray:
    """The students who have no mark above 0, and a comment such as `Absent`. An `A` or `Ex` may be a grade."""
    beside = np.ix_(rows.students, np.array(left_out, int))
    says_so = sheet.marks.excused[beside] & (np.vectorize(len, otypes=[int])(sheet.cells[beside]) > 2)
    return says_so.any(axis=1) & ~(shares > 0).any(axis=1)


def _question_blanks(sheet: Sheet, shares: np.ndarray, blank: np.ndarray, account: Account) -> None:
    """Some teachers write nothing for a wrong answer."""
    marks = shares[~np.isnan(shares)]
    if sheet.how.blank == "wrong" or len(marks) < MANY_MARKS or blank.sum() < len(marks) / 20 or not marks.all():
        return
    advice = f"and {blank.sum():,} blanks. If a blank is a wrong answer, give --blank wrong."
    if is_right(marks, sheet.how).all():
        raise DllmError(f"{sheet.name} has only right answers, {advice}")
    account.warnings.append(f"{sheet.name} has no mark of 0, {advice}")


def _exercise_ids(sheet: Sheet, columns: list[int]) -> list[str]:
    """Columns with one title are told apart by their letters."""
    counts = Counter(map(sheet.title, columns))
    return [
        sheet.title(column) + f" (column {xl_col_to_name(column)})" * (counts[sheet.title(column)] > 1)
        for column in columns
    ]


def _row_name(sheet: Sheet, row: int) -> str:
    return f"{row + sheet.first_number} ({(sheet.labels[row] or next(filter(None, sheet.cells[row])))[:40]})"
