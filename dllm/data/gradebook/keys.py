"""Columns that hold what each student answered, and are marked against a row of right answers."""

import re
from collections import Counter
from fractions import Fraction
from functools import lru_cache

import numpy as np

from dllm.data.account import Account
from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet

FEW_CHOICES = 5
SYNONYMS = {
    **dict.fromkeys(["true", "t", "wahr", "w", "vrai", "v", "verdadero", "verdadeiro", "vero"], "1"),
    **dict.fromkeys(["false", "f", "falsch", "faux", "falso"], "0"),
    "y": "yes",
    "n": "no",
}
DECIMAL_COMMA = r"(?<=\d),(?!\d{3}$)"
NUMBER = r"[+-]?(\d{1,30}/[1-9]\d{0,30}|\d{0,30}\.?\d{1,30})"


def keys_of(sheet: Sheet, rows: Rows, columns: list[int], maximum: np.ndarray) -> np.ndarray:
    """Each exercise's right answer, if its cells hold answers. A key may also stand over marks.

    `maximum` is NaN where the sheet states none.
    """
    keys, block = rows.heading("key")[columns], np.ix_(rows.students, np.array(columns))
    if "key" not in rows.headings:
        return keys
    cells, marks = sheet.cells[block], sheet.marks.at(block)
    marked = ~np.isnan(marks.points)
    if {*cells[marked]} <= {"0", "1"} and not {*keys[marked.any(axis=0)]} <= {"0", "1", ""}:
        return np.where(marked.any(axis=0), "", keys)
    right = [own[matches(own, key)] for own, key in zip(cells.T, keys, strict=True)]
    in_words = [key.isalpha() and any(map(str.isalpha, own)) for own, key in zip(right, keys, strict=True)]
    numeric = np.array([isinstance(_meaning(key), Fraction) for key in keys])
    too_high = numeric & ((marks.shares(maximum) > 1).sum(axis=0) > 1)  # One may be a slip.
    no_marks = marks.unreadable.any(axis=0) | ~marked.any(axis=0) | in_words | too_high
    # The rest go by the majority: now and then a mark equals the key by chance, or nobody has the right answer.
    unclear, matched = (keys != "") & ~no_marks, np.array([len(own) > 0 for own in right])
    are_answers = 2 * matched[unclear].sum() > unclear.sum()
    return np.where(no_marks | (are_answers & (matched | (numeric & ~(maximum > 1)))), keys, "")


def matches(cells: np.ndarray, key: str) -> np.ndarray:
    """`2.50` is `2.5`, and `T` is `true`. But `2/4` isn't `1/2`, since the task may have been to simplify it."""
    equal = {cell for cell in set(cells) - {""} if _meaning(cell) == _meaning(key)}
    return np.isin(cells, [cell for cell in equal if not ("/" in cell and "/" in key and _differ(cell, key))])


def account_for_keys(sheet: Sheet, rows: Rows, columns: list[int], keys: np.ndarray, account: Account) -> None:
    """Only here are the answers seen. A report has just the marks."""
    respelled: dict[str, None] = {}
    for place in np.flatnonzero(keys):
        cells, key = sheet.cells[rows.students, columns[place]], keys[place]
        right = matches(cells, key)
        respelled |= {f"{cell} for {key}": None for cell in cells[right] if _differ(cell, key)}
        others = Counter(cell.upper() for cell in cells[~right] if cell)
        for favourite, count in others.most_common(1):
            if count > max((others.total() + right.sum()) / 2, 3 * right.sum(), FEW_CHOICES):
                chose = f"{right.sum():,} chose {key!r}, and {count:,} {favourite!r}"
                account.warnings.append(f"Check the key of {sheet.title(columns[place])!r}: {chose}.")
    account.name("Other spellings of a key, which count as right", respelled)


def _plain(answer: str) -> str:
    """Spaces matter only between two digits or letters, as in `1 1/2`."""
    return re.sub(r" (?!\w)|(?<!\w) ", "", " ".join(answer.casefold().split())).replace("\N{MINUS SIGN}", "-")


def _differ(answer: str, key: str) -> bool:
    return _plain(answer) != _plain(key)


@lru_cache(2**12)
def _meaning(answer: str) -> Fraction | str:
    text = SYNONYMS.get(_plain(answer), _plain(answer))
    number = re.sub(DECIMAL_COMMA, ".", text)
    return Fraction(number) if re.fullmatch(NUMBER, number) else text
