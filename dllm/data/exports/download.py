"""What the exports share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.columns import ids, per_row
from dllm.data.formats import READERS, delimited, extension
from dllm.data.formats.cells import Search
from dllm.data.layouts import Layout
from dllm.data.loading import header_of, load_path, without_empty_rows
from dllm.data.settings import ReadSettings
from dllm.data.table import Table
from dllm.errors import DllmError


@dataclass(frozen=True)
class Download:
    """The files that came with a log."""

    files: list[Path]
    how: ReadSettings
    account: Account

    def table(self, name: str, layout: Layout) -> Table | None:
        """The one file that has the layout's columns."""
        search = Search([layout], ReadSettings(encoding=self.how.encoding))
        # Only a text file's header is quick to see.
        texts = [file for file in self.files if READERS[extension(file)] is delimited]
        found = [file for file in texts if search.fitting(header_of(file, search))]
        if len(found) > 1:
            raise DllmError(f"There are two candidates for {name}: {found[0]} and {found[1]}. Keep one.")
        if not found:
            return None
        self.account.used[name] = str(found[0])
        return without_empty_rows(
            load_path(found[0], search, self.account).named(layout, search.how), name, self.account
        )


class Export(NamedTuple):
    title: str
    layout: Layout
    tables: Callable[[Table, Download], dict[str, Table]]
    """From its log, whose columns are named by the layout, to a data set's tables."""
    parts: str | None = None
    """If the log comes in several files, a pattern for their names."""


def keep(log: Table, rows: np.ndarray, others: str, account: Account) -> Table:
    account.note(others, len(log) - int(rows.sum()))
    return log[rows]


def tagged(log: Table, q_matrix: Table, account: Account) -> dict[str, Table]:
    """The Q-matrix, and the responses to its exercises."""
    exercise = ids(log, "exercise")
    known = per_row(exercise, exercise.categories.isin(pd.Index(q_matrix.frame["exercise"])), False)
    log = keep(log, known, "Rows left out, since their exercise has no skill", account)
    return {"responses": log.assign(concept=None), "q_matrix": q_matrix}
