"""When each response was given: its `order`, or its `timestamp` as seconds since 1970."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from dllm.data.columns import cast, numbers, per_row, plain_numbers, refuse_values, texts
from dllm.data.settings import ReadSettings
from dllm.data.table import Table

YEAR_LAST = r"^(\d{1,2})([/.-]) ?(\d{1,2})[/.-] ?(\d{4}|\d{2})\b,?"
WHOLE_DATE = (
    r"^\d{4}\D\d\d?\D\d\d?\b|^\d{8}T|^\d\d?-[A-Za-z]{3}-\d\d\b"
    r"|(?:\d\d?(?:st|nd|rd|th)?\W+[A-Za-z]{3,}|[A-Za-z]{3,}\W+\d\d?(?:st|nd|rd|th)?)\W+(?:[\d:]+ )?\d{4}\b"
)
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def time_column(table: Table) -> str | None:
    return next((name for name in ("order", "timestamp") if name in table and not table.is_blank(name)), None)


def times(table: Table, how: ReadSettings) -> np.ndarray:
    """NaN where a row has no time. A time that names no zone is in UTC."""
    if time_column(table) != "timestamp":
        return numbers(table, "order")
    column = table.frame["timestamp"]
    if column.dtype.kind == "M":
        return _seconds(pd.Index(column))
    if (values := plain_numbers(column)) is not None:
        return _from_numbers(values)
    if isinstance(column.dtype, pd.StringDtype) and not column.hasnans:
        for zone in (None, "UTC"):  # Arrow is much the fastest, but takes only strict ISO 8601 of one kind.
            if (moments := cast(column, pa.timestamp("us", zone))) is not None:
                return moments.view(np.int64) / 1e6
    cells = texts(table, "timestamp")
    if cells.categories.str.fullmatch(r"-?[\d,]*\.?\d+([eE][+-]?\d+)?").all():
        return _from_numbers(numbers(table, "timestamp"))
    seconds = _parse(_year_first(table, cells, how))
    order = f" with the {how.dates.replace('-', ' ')}, or one" if how.dates else ""
    refuse_values(table, "timestamp", cells, np.isnan(seconds), f"a time{order} like 2024-01-31 09:30:00")
    return per_row(cells, seconds, np.nan)


def _from_numbers(values: np.ndarray) -> np.ndarray:
    """Seconds, if the numbers are this century's dates in another unit. Others stay as they are."""
    earliest, latest = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if 36_526 <= earliest <= latest < 73_051:  # A spreadsheet's days, of which 1970 began with number 25,569.
        return ((values - 25_569) * 86_400).round(3)
    per_second = next((unit for unit in (1e3, 1e6, 1e9) if 9.4e8 * unit < earliest <= latest < 4.1e9 * unit), None)
    return values / per_second if per_second else values


def _year_first(table: Table, cells: pd.Categorical, how: ReadSettings) -> pd.Index:
    """The categories, with dates like 31/01/2024 turned round, and those like 2024年1月31日 in ISO's spelling."""
    spelled = cells.categories.str.replace(
        r"^(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?)[日일.]?", r"\1-\2-\3", regex=True
    )
    # The slow parser would take GMT+1 as POSIX does, for an hour behind.
    spelled = spelled.str.replace(r" (UTC|GMT)$", "Z", regex=True).str.replace(r"(UTC|GMT)([+-])", r"\2", regex=True)
    turned = spelled.str.match(YEAR_LAST)
    if not turned.any():
        return spelled
    dates = pd.Series(spelled[turned].str.replace(f"{YEAR_LAST}.*", r"\1 \3 \2", regex=True).unique())
    fields = dates.str.split(" ", expand=True)
    first, second = fields[0].astype(int), fields[1].astype(int)
    early = spelled[~turned].str.match(r"\d{4}-\d\d-(0\d|1[0-2])")
    if len(early) > 1 and early.all() and (np.maximum(first, second) > 12).all():
        advice = "dates of one kind: a spreadsheet seems to have taken the others' days for months"
        refuse_values(table, "timestamp", cells, turned, advice)
    day_first, month_first = bool((first > 12).any() or (fields[2] == ".").all()), (second > 12).any()
    if how.dates:
        day_first = how.dates == "day-first"
    elif (day_first and month_first) or not (day_first or month_first or (first == second).all()):
        advice = "--dates day-first or --dates month-first, since the column doesn't show which is day and which month"
        refuse_values(table, "timestamp", cells, turned, advice)
    rewritten = spelled.str.replace(YEAR_LAST, r"\4-\3-\1" if day_first else r"\4-\1-\3", regex=True)
    return rewritten.where(~turned, rewritten.str.replace(r"^(\d\d-)", r"20\1", regex=True))


def _parse(spelled: pd.Index) -> np.ndarray:
    seconds = _seconds(spelled.where(spelled.str.match(r"\d{4}\D\d")), "ISO8601").copy()
    # Other spellings take a slow parser, which would invent whatever part of a date is missing.
    whole = spelled.str.contains(WHOLE_DATE)
    others = np.isnan(seconds) & whole & ~spelled.str.match(r"\d{4}\D(?:1[3-9]|[2-9]\d)")
    with warnings.catch_warnings(action="ignore"):
        for spelling in ("%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p", "%d %b %Y %H:%M", "mixed"):
            seconds[others] = _seconds(spelled[others], spelling)
            others &= np.isnan(seconds)
    return seconds


def _seconds(moments: pd.Index, spelling: str | None = None) -> np.ndarray:
    parsed = pd.to_datetime(moments, format=spelling, utc=True, errors="coerce", cache=False).as_unit("us")
    return (parsed - EPOCH).total_seconds().to_numpy()
