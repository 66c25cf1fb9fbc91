"""From a gradebook's sheets to a data set's tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.coding import recoded
from dllm.data.gradebook.page import read_page
from dllm.data.gradebook.recognition import no_gradebook
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.students import identify
from dllm.data.marks import is_right
from dllm.data.q_matrices import with_untagged
from dllm.data.settings import ReadSettings
from dllm.data.table import Table

MAX_CELLS = 50_000_000


def tables(table: Table, how: ReadSettings, account: Account) -> dict[str, Table]:
    if table.frame.size > MAX_CELLS:
        raise no_gradebook(table.name, table.header, f"it has more than {MAX_CELLS:,} cells")
    part_of = table.part_of_each_row()
    pages = []
    for number, part in enumerate(table.parts):
        page = read_page(Sheet(replace(table, frame=table.frame[part_of == number]), part, how), account)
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
    return found | {"q_matrix": Table.of(table.name, with_untagged(topics, shares.columns, account))}
