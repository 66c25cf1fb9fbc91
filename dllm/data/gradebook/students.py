"""Who a gradebook's students are. Two with one name are never merged."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.gradebook.sheet import Sheet
from dllm.data.rosters import refuse_shared_students
from dllm.data.table import Table


def students_of(sheet: Sheet, rows: np.ndarray, present: np.ndarray) -> pd.DataFrame:
    """For each row: student (its id, if it has one), name, email, class and group, as far as the sheet has them."""
    about = pd.DataFrame(
        {role: sheet.cells[rows, column] for role, column in sheet.who.items()}, range(len(rows)), dtype="str"
    )
    if not sheet.naming:
        return about.assign(student=(present.cumsum()).astype(str))
    for row in rows[present & ~sheet.named[rows]]:
        sheet.refuse(row, sheet.naming[0], "a student's name or id, since the row has marks")
    # Beside a first or a last name, the column called name is the other of the two.
    pieces = [role for role in ("first", "name", "last") if role in about]
    if pieces:
        whole = [" ".join(filter(None, names)) for names in about[pieces].to_numpy()]
        about["name"] = about["name"] if len(pieces) == 3 else whole
    return about.drop(columns=["first", "last"], errors="ignore")


def identify(students: pd.DataFrame, table: Table, account: Account) -> np.ndarray:
    """Each row's id: its own, or else its name. Rows that share one are told apart by class, or else by number."""
    given = students.reindex(columns=["student", "name", "email", "class"]).astype("str").fillna("")
    ids = given["student"].replace("", None).fillna(given["name"].replace("", None)).fillna(given["email"])
    whole = given["student"] + "\n" + given["name"] + "\n" + given["email"]
    refuse_shared_students(table, pd.Categorical(whole), students.index.get_level_values(0).to_numpy())
    # One id with one name is one student, who sat the test again.
    again = given.duplicated() & (given["student"] != "") & (given["name"] != "")
    account.name("Students with a second row under the same id and name, whose answers all count", ids[again].tolist())
    own = ids[~again]
    shared = own.duplicated(keep=False)
    account.name("Names or ids that several rows share, each of which is a student of its own", own[shared].unique())
    classes = given["class"][~again]
    in_class = own + " (" + classes + ")"
    numbered = shared & ((classes == "") | in_class.duplicated(keep=False) | in_class.isin(own))
    own = own.mask(shared, in_class).mask(numbered)
    taken = set(own.dropna())
    counters: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for row, name in zip(np.flatnonzero(numbered).tolist(), ids[~again][numbered], strict=True):
        own.iloc[row] = next(new for number in counters[name] if (new := f"{name} ({number})") not in taken)
    return own.reindex(ids.index).groupby([given[role] for role in given]).ffill().to_numpy()
