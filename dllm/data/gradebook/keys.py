"""Columns that hold what each student answered, and are marked against a row of right answers."""

import re
from collections import Counter
from fractions import Fraction
from functools import lru_cache

import numpy as np

from dllm.data.account import Account
from dllm.data.gradebook.rows import Rows
from dllm.data.gradebook.sheet import Sheet
from dllm.data.marks import Marks

FEW_CHOICES = 5
SYNONYMS = {
    **dict.fromkeys(["true", "t", "wahr", "w", "vrai", "v", "verdadero", "verdadeiro", "vero"], "1"),
    **dict.fromkeys(["false", "f", "falsch", "faux", "falso"], "0"),
    "y": "yes",
    "n": "no",
}
TICKS = list("✓✔✅☑√")
EITHER_LETTER = r"[A-H]((\s*/\s*| or | OR )[A-H])+"
DECIMAL_COMMA = r"(?<=\d),(?!\d{3}$)"
NUMBER = r"[+-]?(\d{1,30}/[1-9]\d{0,30}|\d{0,30}\.?\d{1,30})"


def keys_of(sheet: Sheet, rows: Rows, columns: list[int], maximum: np.ndarray) -> np.ndarray:
    """Each exercise's right answer, if its cells hold answers. A key may also stand over marks.

    `maximum` is NaN where the sheet states none.
    """
    keys, block = rows.heading("key")[columns], np.ix_(rows.students, np.array(columns))
    if "key" not in rows.headings:
        return keys
    keys[~_hold_answers(keys, sheet.cells[block], sheet.marks.at(block), maximum)] = ""
    for row in (row for row in rows.unused if sheet.kinds[row] == "key"):
        for column, key in zip(columns, keys, strict=True):
            if key and sheet.filled[row, column] and _differ(sheet.cells[row, column], key):
                sheet.refuse(row, column, f"{key!r}, as in the first key. Give each version of a test its own sheet")
    return keys


def are_right(cells: np.ndarray, key: str) -> np.ndarray:
    """Some teachers copy out only the wrong answers, and tick the others."""
    return _matches(cells, key) | np.isin(cells, TICKS)


def _hold_answers(keys: np.ndarray, cells: np.ndarray, marks: Marks, maximum: np.ndarray) -> np.ndarray:
    marked = ~np.isnan(marks.points)
    has_marks = marked.any(axis=0)
    if {*cells[marked]} <= {"0", "1"} and not {*keys[has_marks]} <= {"0", "1", ""}:
        return ~has_marks
    matched = np.array([_matches(own, key).any() for own, key in zip(cells.T, keys, strict=True)])
    values = np.array([float(value) if isinstance(value := _meaning(key), Fraction) else np.nan for key in keys])
    too_high = ~np.isnan(values) & ((marks.shares(maximum) > 1).sum(axis=0) > 1)  # One may be a slip.
    certain = marks.unreadable.any(axis=0) | ~has_marks | too_high
    unclear = (keys != "") & ~certain

    # True and false are answers only if every key over them is true or false too.
    flags = unclear & (np.vectorize(str.isalpha)(cells) >= marked).all(axis=0)
    certain |= flags & all(_meaning(key) in (0, 1, "yes", "no") for key in keys[flags]) & matched[flags].any()
    # Beside letters stand written questions, whose key may be their answer or their maximum.
    highest = np.fmax.reduce(marks.points)
    written = (maximum > 1) | ((highest > 1) & (highest <= values) & (marks.points == 0).any(axis=0))
    if any(map(str.isalpha, keys[marks.unreadable.any(axis=0)])):
        certain |= np.isin(cells, TICKS).any(axis=0)
        unclear &= ~written | too_high.any()
    unclear &= ~(flags | certain)
    # The rest go by the majority: now and then a mark equals the key by chance, or nobody has the right answer.
    majority = 2 * matched[unclear].sum() > unclear.sum()
    return certain | (unclear & majority & (matched | ~(np.isnan(values) | (maximum > 1))))


def _matches(cells: np.ndarray, key: str) -> np.ndarray:
    """`2.50` is `2.5`, and `T` is `true`. But `2/4` isn't `1/2`, since the task may have been to simplify it."""
    accepted = {key, *re.findall(r"\b\w\b", key)} if re.fullmatch(EITHER_LETTER, key) else {key}
    equal = {cell for cell in set(cells) - {""} if _meaning(cell) in map(_meaning, accepted)}
    return np.isin(cells, [cell for cell in equal if not ("/" in cell and "/" in key and _differ(cell, key))])


def account_for_keys(sheet: Sheet, rows: Rows, columns: list[int], keys: np.ndarray, account: Account) -> None:
    """Only here are the answers seen. A report has just the marks."""
    respelled: dict[str, None] = {}
    for place in np.flatnonzero(keys):
        cells, key = sheet.cells[rows.students, columns[place]], keys[place]
        right = are_right(cells, key)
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
