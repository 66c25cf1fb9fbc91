"""Q-matrices as people keep them: a pair a row, a list of concepts in a cell, or a column for each concept."""

import re

import numpy as np
import pandas as pd

from dllm.data.account import Account
from dllm.data.columns import flags, ids, texts
from dllm.data.layouts import EXERCISE, TABLES, Layout, key
from dllm.data.settings import ReadSettings
from dllm.data.table import Table
from dllm.data.threads import MANY_ROWS, in_blocks
from dllm.errors import DllmError

LIST = r"""\[((?:\s*(?:[\d.]+|"[^"]*"|'[^']*')\s*,?)*+)\s*\]"""
LISTED = r"""([\d.]+)|"([^"]*)"|'([^']*)'"""
SEPARATORS = r"~~|[;|]"
UNTAGGED = "no topic"
"""The concept of exercises that a teacher's sheet or a platform's log leaves without one."""
INDEX = r"|unnamed\d+|index|indexlevel\d+"
"""The key of the column that pandas or R adds."""


def read_q_matrix(table: Table, how: ReadSettings, account: Account) -> Table:
    """A pair of exercise and concept in each row."""
    if not TABLES["q_matrix"].fits(table.header, how) and len(table.header) > 1:
        return _from_wide(table, how, account)
    table = table.named(TABLES["q_matrix"], how)
    if not has_lists(table):
        return table
    return listed_pairs(table, separators(table))


def separators(table: Table) -> str:
    """A column that is called `concept` holds ids as they are, so a semicolon there is part of one."""
    return "~~" if key(table.headers["concept"]) == "concept" else SEPARATORS


def has_lists(table: Table) -> bool:
    return bool(texts(table, "concept").categories.str.contains(rf"^\[.*\]$|{separators(table)}").any())


def listed_pairs(table: Table, separator: str) -> Table:
    """The Q-matrix of a table whose `concept` cells may each name several: `[1, 2]`, or `a~~b`."""
    pairs = distinct_pairs(ids(table, "exercise"), texts(table, "concept"))
    lists = {cell: split(cell, separator) for cell in pairs["concept"].unique()}
    pairs = pairs.assign(concept=pairs["concept"].astype(object).map(lists)).explode("concept")
    return Table.of(table.name, pairs.dropna().astype("str").drop_duplicates())


def with_untagged(pairs: pd.DataFrame, exercises: pd.Index, account: Account) -> pd.DataFrame:
    """The pairs, and one more for each exercise that has none."""
    untagged = exercises.difference(pd.Index(pairs["exercise"]))
    account.name(f"Exercises with no topic, put under {UNTAGGED!r}", untagged)
    return pd.concat([pairs, pd.DataFrame({"exercise": untagged, "concept": UNTAGGED})])


def split(cell: str, separator: str) -> list[str]:
    if items := re.fullmatch(LIST, cell):
        return ["".join(item) for item in re.findall(LISTED, items[1])]
    return [name for piece in re.split(separator, cell) if (name := piece.strip())]


def distinct_pairs(
    left: pd.Categorical, right: pd.Categorical, names: tuple[str, str] = ("exercise", "concept")
) -> pd.DataFrame:
    """Each pair once, without those that lack a side."""
    if not len(right.categories):
        return pd.DataFrame(columns=list(names), dtype="str")
    some, others = one_for_each(left.codes, right.codes, len(left.categories))
    lefts = np.concatenate([np.arange(len(left.categories)), left.codes[others]])
    rights = np.concatenate([some[:-1], right.codes[others]])
    whole, width = (lefts >= 0) & (rights >= 0), len(right.categories)
    rows, columns = np.divmod(pd.unique(lefts[whole] * width + rights[whole]), width)
    return pd.DataFrame({names[0]: left.categories[rows], names[1]: right.categories[columns]})


def one_for_each(left: np.ndarray, right: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `count` left codes, and -1, a right code that comes with it or else -2; and the rows with another."""
    some = np.full(count + 1, -2, right.dtype)
    some[left[:MANY_ROWS]] = right[:MANY_ROWS]
    others = in_blocks(len(left), lambda rows: rows.start + np.flatnonzero(some.take(left[rows]) != right[rows]))
    rows = np.concatenate([np.empty(0, np.intp), *others])
    unseen = rows[some[left[rows]] == -2]
    some[left[unseen]] = right[unseen]
    return some, rows[some[left[rows]] != right[rows]]


def _from_wide(table: Table, how: ReadSettings, account: Account) -> Table:
    first = Layout({"exercise": f"{EXERCISE} id"}).find(table.header, how).get("exercise", [0])[0]
    exercise = ids(table, first)
    if set(exercise.categories) <= {"0", "1"} and len(exercise) > 2:
        raise DllmError(f"{table.name} needs a column of exercise ids, and a header that names the concepts.")
    table.refuse(first, pd.Index(exercise).duplicated(), "a row for each exercise, or else a column named 'concept'")
    pairs, unused = [], []
    for position, concept in table.headers.items():
        if position == first or (re.fullmatch(INDEX, key(concept)) and (position == 0 or table.is_blank(position))):
            continue
        cells = table.frame[position].astype(object)
        ticks = Table(table.name, cells.mask(cells.isin(["x", "X"]), 1).to_frame(), table.headers, table.parts)
        tagged = exercise[flags(ticks, position, default=False)]
        pairs.append(pd.DataFrame({"exercise": tagged.astype("str"), "concept": concept}))
        unused += [concept] * (len(tagged) == 0)
    account.columns.append(f"q_matrix: a column for each of {len(pairs):,} concepts")
    account.name("Concepts left out of q_matrix, since no exercise has them", unused)
    return Table.of(table.name, pd.concat(pairs)) if pairs else table.named(TABLES["q_matrix"], how)
