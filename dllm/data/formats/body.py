"""The rows of a text file below its header, some of which may have too few cells or too many."""

import csv
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dllm.errors import DllmError

UNCLOSED = "a quotation mark opens a cell and nothing closes it"


@dataclass(frozen=True)
class Body:
    path: Path
    text: pa.Buffer
    separator: str
    quoted: bool
    rows_above: int
    header_width: int
    width: int
    """That of most rows. The others are parsed one at a time, which is slow."""
    columns: list[int]
    """Those to read."""
    short_rows: set[int] = field(default_factory=set)
    """Those met so far."""
    gaps: list[int] = field(default_factory=list)
    """For each empty line that was skipped so far, how many rows came before it."""

    def options(self, block_bytes: int, check_utf8: bool = True, **parsing: Any) -> tuple[Any, Any, Any]:
        """For Arrow. Only a single thread knows the number of a row."""
        names, types = list(map(str, range(self.width))), dict.fromkeys(map(str, self.columns), pa.string())
        parsing |= {"delimiter": self.separator, "newlines_in_values": self.quoted, "ignore_empty_lines": False}
        return (
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_bytes),
            pa.csv.ParseOptions(**parsing),
            pa.csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=check_utf8),
        )

    def parse(self, lines: pa.Buffer, rows_before: int = 0) -> pa.Table:
        """Whole lines of the body, as text."""
        ragged: list[pa.csv.InvalidRow] = []

        def set_aside(row: pa.csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        try:
            table = pa.csv.read_csv(pa.BufferReader(lines), *self.options(2**22, invalid_row_handler=set_aside))
        except pa.ArrowInvalid as error:
            if "UTF8" in str(error):
                raise DllmError(f"{self.path} isn't UTF-8 throughout. Name its encoding with --encoding.") from None
            raise
        if not ragged:
            return table
        positions = np.array([row.number - 1 for row in ragged])
        rows = [self._cells(row.text, rows_before + row.number - 1) for row in ragged]
        mended = [[row[column] if column < len(row) else "" for row in rows] for column in self.columns]
        order = np.insert(np.arange(len(table)), positions - np.arange(len(rows)), len(table) + np.arange(len(rows)))
        return pa.concat_tables([table, pa.table(mended, schema=table.schema)]).take(order)

    def refuse_surplus(self, table: pa.Table) -> None:
        """The columns past the header's, which a separator at the end of each row makes, must be empty."""
        for name in map(str, range(self.header_width, self.width)):
            if (row := pc.index(pc.not_equal(pc.utf8_trim(table[name], " "), ""), True).as_py()) >= 0:
                raise self._too_long(row, self.width, f"…{self.separator}{table[name][row]}")

    def place(self, row: int) -> str:
        return f"{self.path}, row {self.rows_above + row + bisect_right(self.gaps, row) + 1}"

    def _cells(self, text: str, row: int) -> list[str]:
        try:
            cells = next(csv.reader([text.strip(" ")], delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise DllmError(f"{self.place(row)}: {UNCLOSED}.") from None
        if any(cells[self.header_width :]):
            raise self._too_long(row, len(cells), text)
        if len(cells) < self.header_width and any(cells):
            self.short_rows.add(row)
        return cells

    def _too_long(self, row: int, cells: int, text: str) -> DllmError:
        expected = f"expected {self.header_width} cells, as in the header"
        return DllmError(f"{self.place(row)}: {expected}, but found {cells}: {text[:80]!r}.")
