"""Reads what users bring: a data set, further responses, or pairs to predict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from dllm.console import stderr
from dllm.data.account import Account
from dllm.data.coding import spelled
from dllm.data.columns import ids, numbers
from dllm.data.curricula import read_curriculum
from dllm.data.dataset import Dataset, Responses
from dllm.data.formats.cells import Search
from dllm.data.grading import graded
from dllm.data.layouts import LOG, PAIRS, Layout
from dllm.data.loading import without_empty_rows
from dllm.data.q_matrices import one_for_each
from dllm.data.retests import find_retest, latest_answers
from dllm.data.rosters import roster, student_ids
from dllm.data.settings import AUTOMATIC, ReadSettings
from dllm.data.sources import DataSource, TableSource, load_responses, load_table, load_tables
from dllm.data.table import Table
from dllm.data.threads import together
from dllm.data.times import time_column, times
from dllm.errors import DllmError

LIMITS = {"students": 50_000_000, "exercises": 5_000_000, "concepts": 100_000}
OWN_LOG = Layout(
    {role: names for role, names in LOG.required.items() if role != "student"},
    {"student": LOG.required["student"].replace(" id ", " ")} | LOG.optional,
)
"""One student's log, which needn't name them."""


def read_dataset(source: DataSource, how: ReadSettings = AUTOMATIC, account: Account | None = None) -> Dataset:
    """A data set from a folder, a file or frame of responses, or tables by name.

    `account` hears how it was read. Without one, whatever is left out or changed goes to stderr.
    """
    with _heard(account) as account:
        tables = load_tables(source, how, account)
        table = tables["responses"] = graded(tables["responses"], how, account)
        if not len(table):
            raise DllmError(" ".join([f"{table.name} has no responses.", *account.notes]))
        log = _log(table, how)
        if column := time_column(table):
            table.refuse(column, np.isnan(log["time"].to_numpy()), "a value, as in the other rows")
        if column == "order" and "timestamp" in table:
            account.notes.append("The timestamps aren't used, since responses has an order.")
        curriculum = read_curriculum(tables, log, account)
        students = log["student"].cat.categories.rename("student")
        for what, count in zip(LIMITS, (len(students), *curriculum.q_matrix.shape), strict=True):
            if count > LIMITS[what]:
                raise DllmError(f"{table.name} has {count:,} {what}, and the limit is {LIMITS[what]:,}.")
        about = _roster(tables, log["student"].array, account)
        log = _once_each(log, account)
        responses = _responses(log, curriculum.exercises.index)
        return Dataset(students, curriculum, _after_a_retest(responses, how, account), about)


def read_responses(source: TableSource, student: str | None = None, how: ReadSettings = AUTOMATIC) -> pd.DataFrame:
    """Responses in their given order, perhaps none: student, exercise, correct, and time (NaN where there is none).

    With `student`, the table needs no student column: if it has none, all rows are that student's.
    """
    layout = LOG if student is None else OWN_LOG
    with _heard(None) as account:
        tables = load_responses(_or_header(source, layout), layout, how, account, in_parts=True)
        table = graded(tables["responses"], how, account)
        log = _once_each(_log(table, how), account)
    log = log.assign(**{name: spelled(log[name].array) for name in ("student", "exercise")})
    if "student" not in table:
        log["student"] = pd.Series(student, index=log.index, dtype="str")
    return log[["student", "exercise", "correct", "time"]].reset_index(drop=True)


def read_log(source: TableSource, how: ReadSettings) -> pd.DataFrame:
    """Further responses as a plain table, which a model reads with no settings."""
    return read_responses(source, how=how).rename(columns={"time": "order"})


def read_pairs(source: TableSource, how: ReadSettings = AUTOMATIC) -> pd.DataFrame:
    """Pairs with clean `student` and `exercise` ids. Other columns and the order of rows are kept."""
    how = how.model_copy(update={"sheet": None})
    with _heard(None) as account:
        table = load_table(_or_header(source, PAIRS), "pairs", Search([PAIRS], how, every_column=True), account)
        table = without_empty_rows(table, "pairs", account)
    named = table.named(PAIRS, how)
    roles = {positions[0]: role for role, positions in PAIRS.find(table.header, how).items()}
    columns = {}
    for position, name in enumerate(table.header):
        if position in roles:
            columns[roles[position]] = pd.Series(spelled(ids(named, roles[position])), table.frame.index)
        elif name or not table.is_blank(position):
            taken = not name or name in columns or name in PAIRS.required
            columns[f"{name or 'column'} {position + 1}" if taken else name] = table.frame[position]
    return pd.DataFrame(columns).reset_index(drop=True)


@contextmanager
def _heard(account: Account | None) -> Iterator[Account]:
    kept = account or Account()
    yield kept
    for note in kept.notes if account is None else ():
        stderr.print(note)


def _or_header(source: TableSource, layout: Layout) -> TableSource:
    """An empty list has no columns to check."""
    nothing = (
        source.shape == (0, 0) if isinstance(source, pd.DataFrame) else isinstance(source, list | tuple) and not source
    )
    return pd.DataFrame(columns=list(layout.required)) if nothing else source


def _log(table: Table, how: ReadSettings) -> pd.DataFrame:
    passes: dict[str, Callable[[], Any]] = {
        "student": lambda: student_ids(table),
        "exercise": lambda: ids(table, "exercise"),
        "correct": table.frame["correct"].to_numpy,
        "time": lambda: times(table, how),
        "concept": lambda: ids(table, "concept", blanks=True),
    }
    if "seconds" in table:
        passes["seconds"] = lambda: numbers(table, "seconds")
    return pd.DataFrame(dict(zip(passes, together(len(table), *passes.values()), strict=True)), copy=False)


def _responses(log: pd.DataFrame, exercises: pd.Index) -> Responses:
    student, exercise = log["student"].array, log["exercise"].array
    if len(exercises) > len(exercise.categories):
        exercise = exercise.set_categories(exercises)
    return Responses(student.codes, exercise.codes, log["correct"].to_numpy(), log["time"].to_numpy()).sorted()


def _after_a_retest(responses: Responses, how: ReadSettings, account: Account) -> Responses:
    if not (retest := find_retest(responses)):
        return responses
    if how.retest == "all":
        account.warnings.append(f"{retest}. Mastery will lie between the two: give --retest latest for the present.")
        return responses
    latest = latest_answers(responses)
    account.note(f"{retest}. Earlier answers left out (see --retest)", len(responses) - len(latest))
    return latest


def _roster(tables: dict[str, Table], student: pd.Categorical, account: Account) -> pd.DataFrame:
    about = roster(tables["responses"], student, account)
    if "students" not in tables:
        return about
    table = tables["students"]
    listed = ids(table, "student")
    totals = table.frame.filter(["marks", "maximum"]).set_axis(listed.astype("str"))
    account.name("Listed students left out, since they have no responses", listed.categories.difference(about.index))
    given = roster(table, listed, account).join(totals[~totals.index.duplicated()])
    return given.reindex(about.index).join(about.drop(columns=given.columns, errors="ignore"))


def _once_each(log: pd.DataFrame, account: Account) -> pd.DataFrame:
    """Merges rows that differ only in concept. A row that comes twice under one concept is two responses."""
    exercise, concept = log["exercise"].array.codes, log["concept"].array.codes
    if len(log["concept"].cat.categories) < 2:
        return log
    several = np.zeros(len(log["exercise"].cat.categories), bool)
    several[exercise[one_for_each(exercise, concept, len(several))[1]]] = True
    if not several.any():
        return log
    shared = log[several[exercise]]
    attempt = shared.groupby(list(shared), dropna=False, sort=False).cumcount()
    copies = shared.assign(concept=attempt).duplicated()
    account.note("Rows merged with one that differs only in concept", int(copies.sum()))
    return log.drop(index=shared.index[copies]) if copies.any() else log
