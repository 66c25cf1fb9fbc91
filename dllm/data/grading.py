"""Marks each row of a log right or wrong."""

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.columns import ids, numbers, per_row, refuse_values, texts
from dllm.data.layouts import SCORE, key, keys
from dllm.data.marks import EXPECTED, Marks, account_for, is_right, stands_out
from dllm.data.settings import ReadSettings
from dllm.data.table import Table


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
    partial = (shares > 0) & (shares < 1)
    part_marks = partial[codes].sum() if partial.any() else 0
    account_for(how, account, excused=excused.sum(), part_marks=part_marks, blanks=(unmarked & ~excused).sum())
    return log.assign(correct=is_right(shares, how)[codes])[~(excused if how.blank == "wrong" else unmarked)]


def _shares(log: Table, marks: Marks, account: Account) -> np.ndarray:
    """Each mark as a share of the row's maximum, or else of the exercise's highest."""
    header = log.headers.get("correct", "correct")
    if "maximum" in log:
        maximum = numbers(log, "maximum")
        log.refuse("maximum", ~(maximum > 0) & (marks.points >= 0) & np.isnan(marks.out_of), "a number above 0")
    elif "%" in header:
        maximum = np.full(len(log), 100.0)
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
