"""A gradebook's cells, its header, and the columns that say who each student is."""

import re
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

from dllm.data.columns import texts
from dllm.data.formats.cells import HEADER_ROWS
from dllm.data.gradebook.words import ASIDES, COUNTERS, NAMING, PART, WHO, is_numbered, is_summary, row_kind
from dllm.data.layouts import key, require_chosen
from dllm.data.marks import Marks
from dllm.data.settings import ReadSettings
from dllm.data.table import Part, Table, bad_cell


class Sheet:
    """Every cell as text, from the first row down."""

    def __init__(self, table: Table, part: Part, how: ReadSettings) -> None:
        self.name, self.how, width = part.name, how, len(table.header)
        top = [(row + [""] * width)[:width] for row in (*(part.above or ()), table.header)]
        columns = (texts(table, position) for position in range(width))
        # Empty rows stay, so that a row's position gives its number.
        body = np.column_stack([np.append(cells.categories, "")[cells.codes] for cells in columns])
        self.cells = np.vstack([np.array(top, dtype=object), body])
        self.first_number = 0 if part.above is None else 1
        codes, spelled = pd.factorize(self.cells.ravel())
        self.marks = Marks.parse(pd.Index(spelled, dtype="str")).at(codes.reshape(self.cells.shape))
        self.filled = self.cells != ""
        self.names_row = self._names_row()
        """The row that labels the columns about students."""
        require_chosen(self.name, self.cells[: self.names_row + 1].ravel().tolist(), how)
        self.who = self._who(self.names_row)
        """Those columns, by role."""
        self.says_who = bool(self.who.keys() & NAMING)
        if not self.says_who and (column := self._likeliest_names()) is not None:
            self.who["name"] = column
        self.naming = [self.who[role] for role in NAMING if role in self.who]
        self.named = self.filled[:, self.naming].any(axis=1)
        self.identity = self.filled[:, list(self.who.values())]
        """For each row, which of the columns in `who` it fills."""
        self.title_row = self._title_row()
        """The row that names the exercises."""

    def refuse(self, row: int, column: int, expected: str) -> NoReturn:
        raise bad_cell(self.name, row + self.first_number, self.title(column), self.cells[row, column], expected)

    def title(self, column: int) -> str:
        return self.header[column] or f"column {xl_col_to_name(column)}"

    @cached_property
    def header(self) -> list[str]:
        titles, names = self.cells[self.title_row].copy(), self.cells[self.names_row]
        if self.parts_row is not None:
            questions, parts = pd.Series(titles, dtype="str").replace("", None).ffill(), self.cells[self.parts_row]
            for column in np.flatnonzero(self.filled[self.parts_row] & questions.notna()).tolist():
                if part := re.fullmatch(PART, parts[column]):
                    titles[column] = f"{questions[column]}({part[1]})"
        return [
            names[column] or title if column in self.who.values() else title or names[column]
            for column, title in enumerate(titles)
        ]

    @cached_property
    def parts_row(self) -> int | None:
        """The row of a, b, c under questions' numbers in merged cells."""
        row = self.title_row + 1
        if row == len(self.cells) or (self.named[row] and row != self.names_row):
            return None
        under_a_gap = self.cells[row, self.filled[row] & ~self.filled[self.title_row] & ~self.margin]
        parts = [bool(re.fullmatch(PART, cell)) for cell in under_a_gap if not is_summary(cell)]
        return row if parts and all(parts) else None

    @cached_property
    def asides(self) -> np.ndarray:
        """Which columns are about the student, without saying who that is."""
        return np.array([self._is_aside(column, key(name)) for column, name in enumerate(self.cells[self.names_row])])

    @cached_property
    def margin(self) -> np.ndarray:
        """The columns in which a row's label may stand: those about the student, and those left of the exercises."""
        numbered = np.array([is_numbered(name) for name in self.cells[self.names_row]])
        margin = self.asides.copy()
        margin[list(self.who.values())] = True
        margin[: numbered.argmax() if numbered.mean() > 0.3 else 0] = True
        return margin

    @cached_property
    def labels(self) -> np.ndarray:
        """What each row calls itself: its student, or else whatever stands beside its marks."""
        names = (" ".join(filter(None, row)) for row in self.cells[:, self.naming])
        beside = (next(filter(None, row), "") for row in self.cells[:, self.margin])
        return np.array([name or other for name, other in zip(names, beside, strict=True)], dtype=object)

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each row's label, and an empty one where it has none."""
        return np.array([label and row_kind(label) for label in self.labels], dtype=object)

    def _is_aside(self, column: int, name: str) -> bool:
        if name not in COUNTERS:
            return name in ASIDES
        points = self.marks.points[self.names_row + 1 :, column]
        points = points[~np.isnan(points)]
        return len(set(points)) == len(points) or points.max() > 20

    def _who(self, row: int) -> dict[str, int]:
        return {role: columns[0] for role, columns in WHO.find(list(self.cells[row]), self.how).items()}

    def _names_row(self) -> int:
        top = self.cells[:HEADER_ROWS]
        filled = self.filled[:HEADER_ROWS].sum(axis=1)
        if rows := [row for row in range(len(top)) if self._who(row).keys() & NAMING]:
            # A row of marks may say "student" too, and a row of details above the table "Name".
            words = self.marks.unreadable[:HEADER_ROWS].sum(axis=1)
            return max(rows, key=lambda row: words[row] + len(set(top[row]) - {""}))
        numbered = [len({cell for cell in row if is_numbered(cell) and cell[0].isalpha()}) for row in top]
        if max(numbered) > 2:
            return int(np.argmax(numbered))
        labelled = np.array([row_kind(next(filter(None, row), "")) in ("topic", "maximum", "key") for row in top])
        return int(np.argmax((2 * filled > filled.max()) & ~labelled))

    def _likeliest_names(self) -> int | None:
        """Under a header that says nothing known, the first column whose cells mostly differ: words before numbers."""
        below, columns = slice(self.names_row + 1, None), []
        for column, name in enumerate(self.cells[self.names_row]):
            cells = self.cells[below, column][self.filled[below, column]]
            words = self.marks.unreadable[below, column].sum() > len(cells) / 2
            distinct = len(set(cells)) >= 0.7 * len(cells) > 0
            if distinct and column not in self.who.values() and not is_numbered(name) and (words or column == 0):
                columns.append((not words or key(name) in ASIDES, column))
        return min(columns)[1] if columns else None

    def _title_row(self) -> int:
        """The exercises' titles may stand above or below the row that labels the students."""
        end = self.names_row + 1
        while self.naming and end < min(len(self.cells), self.names_row + 6) and self.kinds[end] != "other":
            end += 1

        def merit(row: int) -> tuple[int, int, bool]:
            titles = {cell for cell in self.cells[row, ~self.margin] if cell and not is_summary(cell)}
            titles -= {title for title in titles if title.islower() and re.fullmatch(PART, title)}
            return len(titles), sum(map(is_numbered, titles)), row == self.names_row

        rows = [row for row in range(end) if row == self.names_row or self.kinds[row] == "question"]
        if merit(self.names_row)[1] < 2:
            rows += [row for row in range(end) if not self.kinds[row] and merit(row)[1] > 1]
        return max(rows, key=merit)
