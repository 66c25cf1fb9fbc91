"""A log, with a row for each response, in whatever words its columns are named."""

import re

import pandas as pd

from dllm.data.account import Account, examples
from dllm.data.columns import ids, per_row, texts
from dllm.data.layouts import Layout, key
from dllm.data.marks import Marks
from dllm.data.q_matrices import has_lists, listed_pairs, separators, with_untagged
from dllm.data.quizzes import with_whole_exercises
from dllm.data.rosters import with_whole_names
from dllm.data.settings import ROLES, ReadSettings
from dllm.data.table import Table, blank

TOTAL = r"(?i)(?:\b|sub|grand)(?:totals?|sum|average|mean)\W*$"
CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"


def name_columns(table: Table, layout: Layout, how: ReadSettings, account: Account) -> Table:
    """The layout's columns by role, with an account of them and of the others."""
    named = table.named(layout, how)
    told = set(ROLES) - {"quiz"}  # Whether that one is used is decided later.
    account.columns += [f"{name!r}: {role}" for role, name in named.headers.items() if role in told and name != role]
    if unused := [name for name in table.header if name and name not in named.header]:
        account.columns.append(f"Columns of responses that aren't used: {examples(unused)}.")
    return named


def log_tables(log: Table, how: ReadSettings, account: Account) -> dict[str, Table]:
    """The responses of a log whose columns are named, and the Q-matrix if its concepts need sorting out."""
    log = with_whole_names(_with_time(_without_totals(log, account), account), account)
    log = with_whole_exercises(log, how, account)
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
    pairs = with_untagged(listed_pairs(log, separators(log)).frame, ids(log, "exercise").categories, account)
    return {"responses": log.assign(concept=None) if has_lists(log) else log, "q_matrix": Table.of(log.name, pairs)}


def _mostly_true(cells: pd.Categorical) -> bool:
    return bool(per_row(cells, Marks.parse(cells.categories).points == 1, False).mean() > 0.95)


def _without_totals(log: Table, account: Account) -> Table:
    """A log that has rows of totals ends in one, so a long log needn't be searched."""
    if "student" not in log or not len(_totals(log.frame.tail(5))):
        return log
    totals = _totals(log.frame)
    account.note("Rows of totals left out", len(totals))
    return log[~log.frame.index.isin(totals)]


def _totals(rows: pd.DataFrame) -> pd.Index:
    """A row of totals lacks a student or an exercise and says what it is, or else is the last and lacks both."""
    no_student, no_exercise = blank(rows["student"]), blank(rows["exercise"])
    gaps = rows[no_student | no_exercise].astype(object)
    says = gaps.map(lambda cell: isinstance(cell, str) and bool(re.search(TOTAL, cell))).any(axis="columns")
    return gaps.index[says].union(rows.index[-1:][(no_student & no_exercise)[-1:]])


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
