"""Reads what users bring: a data set, further responses, or pairs to predict."""

import numpy as np
import pandas as pd

from dllm.data.columns import flags, ids, numbers
from dllm.data.curricula import read_curriculum
from dllm.data.dataset import Dataset, Responses
from dllm.data.settings import AUTOMATIC, ReadSettings
from dllm.data.sources import COLUMNS, Account, DataSource, load_tables
from dllm.data.tables import Table, TableSource, load_table
from dllm.data.times import time_column, times
from dllm.errors import DllmError


def read_dataset(source: DataSource, how: ReadSettings = AUTOMATIC, account: Account | None = None) -> Dataset:
    """A data set from a folder, a file or frame of responses, or tables by name. `account` hears how it was read."""
    account = account or Account()
    tables = load_tables(source, account)
    table = tables["responses"]
    table.require("student", "exercise", "correct")
    if not len(table):
        raise DllmError(f"{table.name} has no responses.")
    log = _log(table)
    if column := time_column(table):
        table.refuse(column, np.isnan(log["time"].to_numpy()), "a value, as in the other rows")
    if column == "order" and "timestamp" in table:
        account.notes.append("The timestamps aren't used, since responses has an order.")
    curriculum = read_curriculum(tables, log, account)
    log = _once_each(log)
    account.note("Rows merged with one that differs only in concept", len(table) - len(log))
    student, exercise = log["student"].cat, log["exercise"].cat
    responses = Responses(
        student=student.codes.to_numpy(np.int64),
        exercise=curriculum.exercises.index.get_indexer(exercise.categories)[exercise.codes],
        correct=log["correct"].to_numpy(),
        time=log["time"].to_numpy(),
    )
    return Dataset(student.categories.rename("student"), curriculum, responses.sorted())


def read_responses(source: TableSource, student: str | None = None, how: ReadSettings = AUTOMATIC) -> pd.DataFrame:
    """Responses in their given order, perhaps none: student, exercise, correct, and time (NaN where there is none).

    With `student`, the table needs no student column: if it has none, all rows are that student's.
    """
    required = ("student", "exercise", "correct") if student is None else ("exercise", "correct")
    table = _load(source, "responses", COLUMNS["responses"], required)
    log = _once_each(_log(table)).astype({"student": "str", "exercise": "str"})
    if "student" not in table:
        log["student"] = pd.Series(student, index=log.index, dtype="str")
    return log[["student", "exercise", "correct", "time"]].reset_index(drop=True)


def read_pairs(source: TableSource, how: ReadSettings = AUTOMATIC) -> pd.DataFrame:
    """Pairs with clean `student` and `exercise` ids. Other columns and the order of rows are kept."""
    columns = ("student", "exercise")
    table = _load(source, "pairs", columns, columns)
    pairs = table.frame.assign(**{name: ids(table, name) for name in columns})
    return pairs.astype(dict.fromkeys(columns, "str")).reset_index(drop=True)


def _load(source: TableSource, name: str, columns: tuple[str, ...], required: tuple[str, ...]) -> Table:
    table = load_table(source, name, columns)
    if table.frame.shape == (0, 0) and not table.empty_rows:  # An empty list has no columns to check.
        return load_table(pd.DataFrame(columns=required), name, columns)
    table.require(*required)
    return table


def _log(table: Table) -> pd.DataFrame:
    columns = {
        "student": ids(table, "student", blanks="student" not in table),
        "exercise": ids(table, "exercise"),
        "correct": flags(table, "correct"),
        "time": times(table),
        "seconds": numbers(table, "seconds"),
        "concept": ids(table, "concept", blanks=True),
    }
    return pd.DataFrame(columns, copy=False)


def _once_each(log: pd.DataFrame) -> pd.DataFrame:
    """Merges rows that differ only in concept. A row that comes twice under one concept is two responses."""
    if len(log["concept"].cat.categories) < 2:
        return log
    concepts = log["concept"].cat.codes.groupby(log["exercise"].cat.codes)
    shared = log[concepts.transform("min") != concepts.transform("max")]
    attempt = shared.groupby(list(shared), dropna=False, sort=False).cumcount()
    copies = shared.assign(concept=attempt).duplicated()
    return log.drop(index=shared.index[copies]) if copies.any() else log
