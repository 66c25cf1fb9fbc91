"""A log, with a row for each response, in whatever words its columns and marks are written."""

import re

import numpy as np
import pandas as pd

from dllm.data.account import Account, examples
from dllm.data.columns import ids, numbers, per_row, refuse_values, texts
from dllm.data.layouts import ABOUT_STUDENT, SCORE, Layout, key, keys
from dllm.data.marks import EXPECTED, Marks, account_for, is_right, stands_out
from dllm.data.q_matrices import UNTAGGED, has_lists, listed_pairs, separators
from dllm.data.settings import ROLES, ReadSettings
from dllm.data.table import Table, blank
from dllm.errors import DllmError

TOTAL = r"(grand)?totals?|sum|average|mean"
CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
ROUNDED_BY_EXCEL = r"\d([.,]\d+)?E\+\d\d"


def name_columns(table: Table, layout: Layout, how: ReadSettings, account: Account) -> Table:
    """The layout's columns by role, with an account of them and of the others."""
    named = table.named(layout, how)
    account.columns += [f"{name!r}: {role}" for role, name in named.headers.items() if role in ROLES and name != role]
    if unused := [name for name in table.header if name and name not in named.header]:
        account.columns.append(f"Columns of responses that aren't used: {examples(unused)}.")
    return named


def log_tables(log: Table, how: ReadSettings, account: Account) -> dict[str, Table]:
    """The responses of a log whose columns are named, and the Q-matrix if its concepts need sorting out."""
    log = _with_time(_without_totals(log, account), account)
    if "adaptive" in log and len(log) and _mostly_true(texts(log, "adaptive")):
        account.warnings.append(
            "Nearly every exercise here was chosen by an adaptive test, and alone that shrinks their difficulties. "
            "Add the log that the model was trained on."
        )
    if "concept" not in log or (key(log.headers["concept"]) == "concept" and not has_lists(log)):
        return {"responses": log}
    if log.is_blank("concept"):
        return {"responses": log.assign(concept=None)}
    if not has_lists(log) and not blank(log.frame["concept"]).any():
        return {"responses": log}
    pairs = listed_pairs(log, separators(log)).frame
    untagged = ids(log, "exercise").categories.difference(pd.Index(pairs["exercise"]))
    account.name(f"Exercises with no concept, put under {UNTAGGED!r}", untagged)
    pairs = pd.concat([pairs, pd.DataFrame({"exercise": untagged, "concept": UNTAGGED})])
    return {"responses": log.assign(concept=None) if has_lists(log) else log, "q_matrix": Table.of(log.name, pairs)}


def graded(log: Table, how: ReadSettings, account: Account) -> Table:
    """The rows that were answered, with `correct` as booleans."""
    if log.frame["correct"].dtype == bool:
        return log
    cells = texts(log, "correct")
    marks = Marks.parse(cells.categories.append(pd.Index([""], dtype="str")))
    refuse_values(log, "correct", cells, marks.unreadable[:-1], EXPECTED)
    binary = np.isin(np.nan_to_num(marks.shares(1)), (0, 1)).all()
    if binary and key(log.headers.get("correct", "")) not in keys(SCORE):
        log = log.assign(maximum=None)  # It is that of some other column.
    if binary and "maximum" not in log and not np.isnan(marks.points[:-1]).any() and cells.codes.min(initial=0) >= 0:
        return log.assign(correct=np.isin(cells.codes, np.flatnonzero(marks.shares(1) == 1), kind="sort"))
    if "maximum" in log or (marks.points > np.fmax(marks.out_of, 1)).any():
        shares, codes = _shares(log, marks.at(cells.codes), account), np.arange(len(log))
    else:
        shares, codes = marks.shares(1), cells.codes
    unmarked = np.isnan(shares)[codes]
    if log.short_rows:
        log.refuse("correct", unmarked & log.frame.index.isin(log.short_rows), "a mark, but the row is cut short")
    excused = marks.excused[cells.codes] if marks.excused.any() else np.zeros(len(log), bool)
    if excused.any() and cells.categories.str.lower().isin(["a"]).any():
        log.refuse("correct", excused, EXPECTED)  # It may as well be the option that was chosen.
    account.note("Marks that say absent or excused, left out", int(excused.sum()))
    partial = (shares > 0) & (shares < 1)
    account_for(int(partial[codes].sum()) if partial.any() else 0, int((unmarked & ~excused).sum()), how, account)
    return log.assign(correct=is_right(shares, how)[codes])[~(excused if how.blank == "wrong" else unmarked)]


def student_ids(log: Table) -> pd.Categorical:
    cells = ids(log, "student", blanks="student" not in log)
    advice = "a whole id: a spreadsheet has rounded this one, which would merge students"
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
        known = cells.codes >= 0
        last = np.full(len(about), -1)
        last[student.codes[known]] = cells.codes[known]
        mixed = about.index[np.unique(student.codes[known & (last[student.codes] != cells.codes)])]
        if len(mixed) > len(about) / 2:
            account.columns.append(f"{table.headers[role]!r}: not used, since it varies within most students")
            continue
        account.name(f"Students with more than one {role}, who each count as one student", mixed)
        about[role] = pd.Categorical.from_codes(last, cells.categories).astype("str")
    return about


def _mostly_true(cells: pd.Categorical) -> bool:
    return bool(per_row(cells, Marks.parse(cells.categories).points == 1, False).mean() > 0.95)


def _shares(log: Table, marks: Marks, account: Account) -> np.ndarray:
    """Each mark as a share of the row's maximum, or else of the exercise's highest."""
    header = log.headers.get("correct", "correct")
    if "maximum" in log:
        maximum = numbers(log, "maximum")
        log.refuse("maximum", ~(maximum > 0) & (marks.points >= 0) & np.isnan(marks.out_of), "a number above 0")
    elif key(header) in keys(SCORE):
        exercise = ids(log, "exercise")
        plain = np.where(np.isnan(marks.out_of), marks.points, np.nan)
        highest = np.ones(len(exercise.categories))
        np.fmax.at(highest, exercise.codes, plain)
        maximum = per_row(exercise, highest, np.nan)
        if stands_out(plain):
            log.refuse("correct", plain == highest.max(), "a mark like the others, or else a column named 'maximum'")
        account.notes.append(f"No column gives the maximum of {header!r}, so it is each exercise's highest mark.")
    else:
        log.refuse("correct", marks.shares(1) > 1, f"{EXPECTED}, or else a column named 'maximum'")
    shares = marks.shares(maximum)
    log.refuse("correct", shares > 1, "no more than the maximum")
    return shares


def _without_totals(log: Table, account: Account) -> Table:
    """A row of totals lacks a student or an exercise, and says what it is."""
    if "student" not in log or not len(log):
        return log
    last = log.frame.tail(5).astype(object)
    says = last.map(lambda cell: isinstance(cell, str) and bool(re.fullmatch(TOTAL, key(cell)))).any(axis="columns")
    totals = last.index[says & (blank(last["student"]) | blank(last["exercise"]))]
    account.note("Rows of totals left out", len(totals))
    return log[~log.frame.index.isin(totals)] if len(totals) else log


def _with_time(log: Table, account: Account) -> Table:
    """A column called `time` may be a timestamp, the time of day beside a date, or how long an answer took."""
    if "time" not in log:
        return log
    first = texts(Table.of(log.name, log.frame[["time"]].head(1000)), "time").categories
    if "timestamp" in log and first.str.fullmatch(CLOCK).all() and key(log.headers["timestamp"]) == "date":
        account.columns.append(f"{log.headers['time']!r}: the time of day")
        date, clock = (pd.Series(texts(log, role), log.frame.index).astype("str") for role in ("timestamp", "time"))
        return log.assign(timestamp=date.str.removesuffix(" 00:00:00") + (" " + clock).fillna(""), time=None)
    if "timestamp" not in log and first.str.contains(r"\d{9}|\d+[/.-]\d+[/.-]\d+|[A-Za-z]{3}.*\d{4}").all():
        account.columns.append(f"{log.headers['time']!r}: timestamp")
        return log.assign(timestamp=log.frame["time"], time=None)
    name = log.headers["time"]
    account.columns.append(f"{name!r}: not used. It could be --columns order={name}, or seconds={name}")
    return log.assign(time=None)
