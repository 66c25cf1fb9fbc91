"""What the formats share: what is asked of them, what they give back, and the search for a header below a title."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CellError

from dllm.data.layouts import Layout
from dllm.data.settings import AUTOMATIC, ReadSettings

HEADER_ROWS = 50
"""The header must be among a file's first rows."""
MAX_ROWS = 500_000_000
MAX_UNPACKED_BYTES = 8 * 2**30


@dataclass(frozen=True)
class Search:
    """What is looked for in a file."""

    layouts: Sequence[Layout]
    """The first that fits the header says which columns are needed."""
    how: ReadSettings = AUTOMATIC
    every_column: bool = False
    header_only: bool = False
    in_parts: bool = False
    """Whether the file will be joined to others, whose columns must then be of the same types."""

    def fitting(self, header: Sequence[str]) -> Layout | None:
        return next((layout for layout in self.layouts if layout.fits(header, self.how)), None)

    def roles(self, header: Sequence[str]) -> dict[int, str]:
        """The positions of the columns to load, each with its role if it has one."""
        if self.every_column or not (layout := self.fitting(header)):
            return dict.fromkeys(range(len(header)), "")
        return {position: role for role, positions in layout.find(header, self.how).items() for position in positions}

    def score(self, row: Sequence[str]) -> int:
        return max((layout.score(row, self.how) for layout in self.layouts), default=0)

    def header(self, rows: Sequence[Sequence[str]]) -> int:
        """The row that names most of the columns, or else the first that is about as full as any."""
        rows = rows[:HEADER_ROWS]
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        wide = [2 * count > max(filled) for count in filled]
        return max(range(len(rows)), key=lambda number: (self.score(rows[number]), wide[number]))


@dataclass(frozen=True)
class Grid:
    """The table in one file, or on one sheet."""

    header: list[str]
    body: pa.Table
    """The columns that were loaded, named by their positions."""
    above: list[list[str]] | None = None
    """The rows above the header. None in a format whose header is no row."""
    short_rows: Sequence[int] = ()
    """The positions of rows with fewer cells than the header."""
    encoding: str | None = None
    """That of a text file, with a sample to judge it by. None for UTF-8 and UTF-16."""
    sheet: str | None = None
    other_sheets: dict[str, list[str]] = field(default_factory=dict)
    """The header of each sheet that wasn't read."""
    gaps: Sequence[int] = ()
    """For each empty line that isn't among the rows, how many of them come before it."""


def cell_text(value: Any) -> str:
    """A value as a person would type it: 7.0 is `7`, a list is JSON, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([cell_text(item) for item in value], ensure_ascii=False)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, CellError):
        return value.value
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)
