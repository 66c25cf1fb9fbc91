"""A table's column as ids, text, flags or numbers. The work is done once for each distinct value."""

import unicodedata
from collections.abc import Hashable
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dllm.data.coding import recoded
from dllm.data.formats.cells import cell_text
from dllm.data.table import Table
from dllm.data.threads import BLOCK_ROWS

MAX_ID_CHARACTERS = 1000
RIGHT = """true t yes y correct right pass wahr vrai verdadero verdadeiro vero waar истина ja oui sí si sim да 是 对
    ✓ ✔ ✅ ☑ √ ○ ◯"""
WRONG = """false f no n incorrect wrong fail falsch faux falso onwaar ложь nein non não nee нет 否 错
    ✗ ✘ ❌ ✕ ✖ ☒ \N{MULTIPLICATION SIGN}"""
FLAGS = dict.fromkeys(RIGHT.split(), 1.0) | dict.fromkeys(WRONG.split(), 0.0)
NO_NUMBER = ["na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "\N{EN DASH}", "\N{EM DASH}"]
THOUSANDS = {r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?": ",", r"-?[1-9]\d{0,2}(\.\d{3})+,\d+": "."}


def texts(table: Table, column: Hashable) -> pd.Categorical:
    """Cells less their outer spaces, with sorted categories. Empty cells are missing, as in an absent column."""
    if column not in table:
        return pd.Categorical.from_codes(np.full(len(table), -1, np.int8), pd.Index([], dtype="str"), validate=False)
    cells = table.frame[column]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, values = cells.array.codes, cells.cat.categories
    else:
        codes, values = pd.factorize(cells.map(cell_text) if cells.dtype == object else cells)
    if not isinstance(values.dtype, pd.StringDtype):
        values = pd.Index([cell_text(value) for value in values])
    stripped = _one_spelling(pd.Index(values, dtype="str").str.strip())
    filled, present = stripped != "", np.zeros(len(values) + 1, bool)
    for block in range(0, len(codes), BLOCK_ROWS):
        present[codes[block : block + BLOCK_ROWS]] = True
        if (present[:-1] >= filled).all():
            break
    return recoded(codes, stripped.where(filled & present[:-1]))


def _one_spelling(values: pd.Index) -> pd.Index:
    """Unicode can write é, and a space, in two ways that look the same. Where a column has both, they become one."""
    composed = normalized(values, "NFC").str.replace("\N{NO-BREAK SPACE}", " ")
    if composed.equals(values):
        return values
    return values.where(values.unique().get_indexer(composed) < 0, composed)


def normalized(values: pd.Index, form: Literal["NFC", "NFKC"]) -> pd.Index:
    """Most columns are so already, and that is much quicker to see in all their values at once."""
    if values.str.isascii().all() or unicodedata.is_normalized(form, "\n".join(values.dropna().tolist())):
        return values
    return values.str.normalize(form)


def per_row(cells: pd.Categorical, values: np.ndarray | pd.Index | pd.Series, missing: float) -> np.ndarray:
    """Spreads a value for each category over the rows."""
    return np.append(values, missing)[cells.codes]


def refuse_values(table: Table, column: Hashable, cells: pd.Categorical, bad: np.ndarray, expected: str) -> None:
    """`bad` has a flag for each of the cells' categories."""
    if bad.any():
        table.refuse(column, per_row(cells, bad, False), expected)


def ids(table: Table, column: Hashable, *, blanks: bool = False) -> pd.Categorical:
    cells = texts(table, column)
    if not blanks:
        table.refuse(column, cells.codes < 0, "an id")
    too_long = cells.categories.str.len() > MAX_ID_CHARACTERS
    refuse_values(table, column, cells, too_long, f"an id of at most {MAX_ID_CHARACTERS:,} characters")
    return cells


def flags(table: Table, column: Hashable, default: bool | None = None) -> np.ndarray:
    """0 and 1, however they are spelled. An empty cell is an error unless there is a default."""
    cells = texts(table, column)
    words = cells.categories.str.lower().str.replace(r"^([01])[.,]0*$", r"\1", regex=True)
    meanings = words.map(FLAGS | {"0": 0.0, "1": 1.0}).to_numpy(dtype=float)
    values = per_row(cells, meanings, np.nan if default is None else default)
    table.refuse(column, np.isnan(values), "0 or 1 (or true/false, yes/no)")
    return values == 1


def numbers(table: Table, column: Hashable) -> np.ndarray:
    """Floats, with NaN for an empty cell."""
    if column not in table:
        return np.broadcast_to(np.nan, len(table))
    if (values := plain_numbers(table.frame[column])) is not None:
        return values
    cells = texts(table, column)
    spelled = normalized(cells.categories, "NFKC").str.replace(r"(\d) (\d{3})", r"\1\2", regex=True)
    unclear = spelled.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
    if not spelled.str.fullmatch(r"-?(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)").any():  # Or commas are seen to be decimal.
        refuse_values(table, column, cells, unclear, "a number without a comma, which could mark thousands or decimals")
    for grouped, separator in THOUSANDS.items():
        spelled = spelled.where(unclear | ~spelled.str.fullmatch(grouped), spelled.str.replace(separator, ""))
    parsed = pd.to_numeric(spelled.str.replace(",", ".").to_series(), errors="coerce").to_numpy(dtype=float)
    refuse_values(table, column, cells, ~np.isfinite(parsed) & ~spelled.str.lower().isin(NO_NUMBER), "a number")
    return per_row(cells, parsed, np.nan)


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """The column as floats, if every cell is a finite number that needs no cleaning."""
    if cells.dtype.kind == "f" and not np.isinf(floats := cells.to_numpy(dtype=float, na_value=np.nan)).any():
        return floats
    if cells.dtype.kind in "iu" or isinstance(cells.dtype, pd.StringDtype):
        values = cast(cells, pa.float64())
        if values is not None and np.isfinite(values).all():
            return values
    return None


def cast(cells: pd.Series, kind: pa.DataType) -> np.ndarray | None:
    """None, if some cell isn't of that kind. Arrow is slow to fail on a long column, so it tries a few cells first."""
    with suppress(pa.ArrowInvalid):
        column = pa.array(cells)
        pc.cast(column[:100], kind, safe=False)
        return pc.cast(column, kind, safe=False).to_numpy(zero_copy_only=False)
    return None
