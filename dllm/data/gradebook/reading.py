"""From a gradebook's sheets to a data set's tables."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from dllm.data.account import Account, examples
from dllm.data.coding import recoded
from dllm.data.gradebook.exercises import columns_left_out, maxima_of, topics_of
from dllm.data.gradebook.recognition import no_gradebook, refuse_other_tables
from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.students import identify, students_of
from dllm.data.marks import account_for, is_right
from dllm.data.q_matrices import UNTAGGED
from dllm.data.settings import ReadSettings
from dllm.data.table import Table
from dllm.errors import DllmError

MAX_CELLS = 50_000_000
ROLE_WORDS = {"student": "the student's id", "first": "first name", "last": "last name"}


class Page(NamedTuple):
    """What one sheet says."""

    students: pd.DataFrame
    shares: pd.DataFrame
    """Students by exercises: each mark as a share of the maximum, or NaN."""
    topics: pd.DataFrame


def tables(table: Table, how: ReadSettings, account: Account) -> dict[str, Table]:
    if table.frame.size > MAX_CELLS:
        raise no_gradebook(table.name, table.header, f"it has more than {MAX_CELLS:,} cells")
    part_of = table.part_of_each_row()
    pages = []
    for number, part in enumerate(table.parts):
        page = _page(Sheet(replace(table, frame=table.frame[part_of == number]), part, how), account)
        if len(table.parts) > 1 and part.sheet and "class" not in page.students:
            page.students["class"] = part.sheet
        pages.append(page)
    account.columns = list(dict.fromkeys(account.columns))
    account.note("Rows with fewer cells than the header, read as ending in blanks", len(table.short_rows))
    students = pd.concat([page.students for page in pages], keys=range(len(pages)))
    students["student"] = identify(students, table, account)
    shares = pd.concat([page.shares for page in pages], ignore_index=True)
    absent = shares.isna().all(axis="columns").to_numpy()
    account.name("Rows with no marks, left out as absences", students["student"][absent].tolist())
    row, column = np.nonzero(shares.notna().to_numpy())
    responses = {
        "student": recoded(row, pd.Index(students["student"], dtype="str")),
        "exercise": recoded(column, pd.Index(shares.columns, dtype="str")),
        "correct": is_right(shares.to_numpy()[row, column], how),
    }
    found = {"responses": Table.of(table.name, responses), "students": Table.of(table.name, students[~absent])}
    topics = pd.concat([page.topics for page in pages]).drop_duplicates()
    if not len(topics):
        return found | {"exercises": Table.of(table.name, {"exercise": shares.columns})}
    untagged = shares.columns.difference(pd.Index(topics["exercise"]))
    account.name(f"Exercises with no topic, put under {UNTAGGED!r}", untagged)
    topics = pd.concat([topics, pd.DataFrame({"exercise": untagged, "concept": UNTAGGED})])
    return found | {"q_matrix": Table.of(table.name, topics)}


def _page(sheet: Sheet, account: Account) -> Page:
    rows = Rows(sheet)
    if not len(rows.students):
        raise DllmError(f"{sheet.name} has no responses.")
    left_out = columns_left_out(sheet, rows)
    columns = [column for column in range(len(sheet.header)) if column not in {*left_out, *sheet.who.values()}]
    refuse_other_tables(sheet, rows, columns)
    maximum, stated = maxima_of(sheet, rows, columns)
    answers, topics = _key(sheet, rows, columns), topics_of(rows, columns)
    shares, blank = _shares(sheet, rows, columns, maximum, answers)
    maximum[(answers != "") & ~stated] = 1
    present = ~np.isnan(shares).all(axis=1)
    students = students_of(sheet, rows.students, present)
    students["marks"], students["maximum"] = np.nansum(shares * maximum, axis=1).round(6), maximum.sum()

    blank &= present[:, None]
    account.note("Marks that say absent or excused, left out", int((np.isnan(shares) & ~blank)[present].sum()))
    account_for(int(((shares > 0) & (shares < 1)).sum()), int(blank.sum()), sheet.how, account)
    if sheet.how.blank == "wrong":
        shares[blank] = 0
    account.name("Rows left out, being titles or summaries", [_row_name(sheet, row) for row in rows.unused])

    account.name("Columns left out", [sheet.title(column) for column in left_out if sheet.filled[:, column].any()])
    assumed = [sheet.title(column) for column in np.array(columns)[~stated & (maximum > 1)]]
    account.name("Exercises with no stated maximum, for which the highest mark stands", assumed)

    names = _exercise_ids(sheet, columns)
    described = {column: ROLE_WORDS.get(role, role) for role, column in sheet.who.items()}
    described |= {column: f"left out, since {reason}" for column, reason in left_out.items()}
    for place, column in enumerate(columns):
        scale = f"out of {maximum[place]:g}" + ("" if stated[place] or maximum[place] == 1 else " (its highest mark)")
        facts = [f"right if {answers[place]!r}" if answers[place] else scale]
        facts += [f"on {examples(topics[place])}"] * bool(topics[place])
        facts += [f"{blank[:, place].sum():,} blank"] * bool(blank[:, place].any())
        facts += [f"as {names[place]!r}"] * (names[place] != sheet.title(column))
        described[column] = f"an exercise, {', '.join(facts)}"
    used = (column for column in sorted(described) if sheet.filled[:, column].any())
    account.columns += [f"{sheet.title(column)!r}: {described[column]}" for column in used]
    account.columns += [
        f"Row {_row_name(sheet, row)} gives each exercise's {kind}." for kind, row in rows.headings.items()
    ]
    pairs = [(name, topic) for name, own in zip(names, topics, strict=True) for topic in own]
    kept = present | sheet.named[rows.students]
    return Page(
        students[kept], pd.DataFrame(shares[kept], columns=names), pd.DataFrame(pairs, columns=["exercise", "concept"])
    )


def _key(sheet: Sheet, rows: Rows, columns: list[int]) -> np.ndarray:
    """Each exercise's right answer, if its cells hold what was chosen. A key may also stand over marks."""
    answers, block = rows.heading("key")[columns], np.ix_(rows.students, np.array(columns))
    if "key" not in rows.headings:
        return answers
    cells = pd.DataFrame(sheet.cells[block]).map(str.casefold).to_numpy()
    marked = ~np.isnan(sheet.marks.points[block])
    if np.isin(cells[marked], ["0", "1"]).all():
        answers[marked.any(axis=0)] = ""
    matched = (cells == [answer.casefold() for answer in answers]).any(axis=0)
    return np.where(matched | sheet.marks.unreadable[block].any(axis=0), answers, "")


def _shares(
    sheet: Sheet, rows: Rows, columns: list[int], maximum: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each mark as a share of its maximum, and which cells are blank."""
    block = np.ix_(rows.students, np.array(columns))
    marks = sheet.marks.at(block)
    shares, unreadable = marks.shares(maximum), marks.unreadable.copy()
    blank = np.isnan(shares) & ~marks.excused & ~unreadable
    for place in np.flatnonzero(answers):
        chosen = pd.Series(sheet.cells[rows.students, columns[place]], dtype="str").str.casefold()
        given = ~blank[:, place] & ~(marks.excused[:, place] & (chosen != "a")).to_numpy()
        right = (chosen == answers[place].casefold()).to_numpy()
        shares[:, place], unreadable[:, place] = np.where(given | right, right, np.nan), False
    for row, place in np.argwhere(unreadable | (shares > 1)):
        expected = f"a mark from 0 to {maximum[place]:g}, a blank, or 'absent'"
        sheet.refuse(rows.students[row], columns[place], expected)
    return shares, blank


def _exercise_ids(sheet: Sheet, columns: list[int]) -> list[str]:
    """Columns with one title are told apart by their letters."""
    counts = Counter(map(sheet.title, columns))
    return [
        sheet.title(column) + f" (column {xl_col_to_name(column)})" * (counts[sheet.title(column)] > 1)
        for column in columns
    ]


def _row_name(sheet: Sheet, row: int) -> str:
    return f"{row + sheet.first_number} ({next(filter(None, sheet.cells[row]))[:40]})"
