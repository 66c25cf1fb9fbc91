"""Which of a gradebook's rows are students, and what the others are."""

import re

import numpy as np

from dllm.data.gradebook.namesakes import is_student, may_be_student
from dllm.data.gradebook.sheet import Sheet
from dllm.data.gradebook.words import DETAILS
from dllm.data.layouts import key

LAST_ROWS = 6
"""How many rows at the bottom are tested for being computed from those above."""


class Rows:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._start = max(sheet.names_row, sheet.title_row) + 1
        rows = np.flatnonzero(sheet.filled.any(axis=1))
        rows = rows[(rows != sheet.title_row) & (rows != sheet.parts_row)]
        self.students = self._students(rows[rows >= self._start])
        """The rows that may be students', absent or not."""
        self._others = np.setdiff1d(rows, self.students)
        self.headings = {kind: row for kind in ("topic", "maximum", "key") if (row := self._heading(kind)) is not None}
        """The row that gives the exercises' topics, that of their maxima, and that of their right answers."""
        self.unused = [row for row in self._others if row != sheet.names_row and row not in self.headings.values()]

    def heading(self, kind: str) -> np.ndarray:
        """Its cell in each column, or empty ones if there is no such row."""
        sheet = self._sheet
        cells = sheet.cells[self.headings[kind]] if kind in self.headings else ""
        return np.where(sheet.margin, "", cells).astype(object)

    def strays(self) -> np.ndarray:
        """Students at either end of the list who lack the id or class that the rest have. They may be labels."""
        about = self._sheet.identity[self.students]
        whole = about[:, about.mean(axis=0) > 0.75].all(axis=1)
        return self.students[(whole.cumsum() == 0) | (whole[::-1].cumsum()[::-1] == 0)]

    def _students(self, rows: np.ndarray) -> np.ndarray:
        sheet = self._sheet
        rows = np.setdiff1d(rows, self._repeated_headings(rows))
        plain = np.isin(sheet.kinds[rows], ["other", ""])
        words = sheet.marks.unreadable[:, ~sheet.margin].sum(axis=1) > (~sheet.margin).sum() / 2
        # Before the first student may come rows without a name, and rows of words that aren't chosen answers.
        begun = plain & (sheet.named[rows] | (not sheet.naming)) & (~words[rows] | (words[rows[plain]].sum() > 3))
        if "key" in sheet.kinds:
            begun = plain & sheet.named[rows]
        certain = rows[plain & (np.cumsum(begun) > 0)] if begun.any() else rows[plain]
        students = np.union1d(certain, [row for row in rows[~plain] if is_student(sheet, row, certain)]).astype(int)
        students = np.setdiff1d(students, self._footer(students))
        return np.setdiff1d(students, self._computed(students)).astype(int)

    def _footer(self, students: np.ndarray) -> np.ndarray:
        """Last rows that stand apart and start with a summary are all summaries, unless they have a class or id."""
        sheet = self._sheet
        used = np.flatnonzero(sheet.filled.any(axis=1))
        start = used[np.diff(used, prepend=-2) > 1][-1]
        below = students[students > start]
        if sheet.kinds[start] != "summary" or start in students or len(below) > min(LAST_ROWS, len(students) / 3):
            return below[:0]
        return below[sheet.identity[below].sum(axis=1) < 2]

    def _repeated_headings(self, rows: np.ndarray) -> list[int]:
        """A sheet of several classes has them. But in the list of students, Max may be one with full marks."""
        sheet, repeated = self._sheet, []
        marked = ~np.isnan(sheet.marks.points[:, ~sheet.margin]).all(axis=1) & (sheet.kinds == "other")
        for heading in range(min(self._start + 3, len(sheet.cells))):
            if heading < self._start or sheet.kinds[heading] not in ("other", ""):
                for row in rows[(rows > heading) & (sheet.cells[rows] == sheet.cells[heading]).all(axis=1)]:
                    in_the_list = (marked[row - 1] or row - 1 == heading) and row - 1 not in repeated
                    if not (in_the_list and may_be_student(sheet, row)):
                        repeated.append(row)
        cells = sheet.filled.sum(axis=1)
        titles = [row - 1 for row in repeated if row > 1 and cells[row - 1] == 1 and not cells[row - 2]]
        return repeated + titles

    def _computed(self, students: np.ndarray) -> list[int]:
        """Whatever they are called, the last rows are summaries if they hold the rest's sums, means or percentages."""
        points = self._sheet.marks.points[np.ix_(students, ~self._sheet.margin)]
        for cut in range(max(3, len(students) - LAST_ROWS), len(students)):
            above = points[:cut]
            given, total = (~np.isnan(above)).sum(axis=0), np.nansum(above, axis=0)
            mean = total / np.maximum(given, 1)
            statistics = (total, 1e-6), (mean, 0.051), (100 * mean / np.fmax.reduce(above, initial=1), 0.51)
            computed = []
            for row, own in zip(students[cut:], points[cut:], strict=True):
                has = ~np.isnan(own) & (given > 0)
                unseen = (has & ~(above == own).any(axis=0)).sum() > has.sum() / 2
                if unseen and any((np.abs(own - value)[has] <= slack).mean() > 0.8 for value, slack in statistics):
                    computed.append(row)
            if computed:
                return computed
        return []

    def _heading(self, kind: str) -> int | None:
        """The first row with that label, or else one with no label that holds such things."""
        sheet, first = self._sheet, self.students[0] if len(self.students) else 0
        rows = [row for row in self._others if row >= self._start or self._is_over_the_columns(row)]
        labelled = (row for row in rows if sheet.kinds[row] == kind and self._suits(row, kind))
        if kind == "key":  # Below the list, `Correct` would count the right answers.
            above = (row for row in rows if row < first and key(sheet.labels[row]) == "correct")
            return next(labelled, next(above, None))
        bare = [row for row in rows if row < first and (not sheet.kinds[row] or row == sheet.names_row)]
        bare.sort(key=lambda row: abs(row - sheet.title_row))
        return next(labelled, next((row for row in bare if self._looks_like(row, kind)), None))

    def _is_over_the_columns(self, row: int) -> bool:
        """Whether a row above the header belongs to the table, and not to its title."""
        sheet = self._sheet
        cells = sheet.cells[row, ~sheet.margin]
        joined = sheet.filled[row : self._start].any(axis=1).all()
        if sheet.filled[row, ~sheet.margin].mean() > 0.7 and sheet.kinds[row] not in ("other", ""):
            joined = True
        return bool(joined and np.count_nonzero(cells) > 1 and not any(re.fullmatch(DETAILS, cell) for cell in cells))

    def _suits(self, row: int, kind: str) -> bool:
        """A row labelled `Total` or `Points` may hold sums and not maxima."""
        sheet = self._sheet
        own = sheet.marks.points[row, ~sheet.margin]
        if kind != "maximum" or not len(self.students):
            return bool(sheet.filled[row, ~sheet.margin].any())
        sums = np.nansum(sheet.marks.points[np.ix_(self.students, ~sheet.margin)], axis=0)
        says_total = key(sheet.labels[row]) in ("total", "totalmarks", "totalpoints", "marks", "points")
        return not says_total or (row < self.students[0] and (own == sums).sum() <= 0.8 * (own > 0).sum())

    def _looks_like(self, row: int, kind: str) -> bool:
        sheet = self._sheet
        columns = (
            ~sheet.margin & sheet.filled[sheet.title_row] & ~np.isnan(sheet.marks.points[self.students]).all(axis=0)
        )
        filled, words = sheet.filled[row, columns], sheet.marks.unreadable[row, columns]
        if not filled.any():
            return False
        if kind == "topic":
            return bool(words.sum() > 1 and words[0] and (words == filled).all())
        highest = np.fmax.reduce(sheet.marks.points[np.ix_(self.students, columns)], initial=0.5)
        return bool(filled.mean() > 0.7 and (sheet.marks.points[row, columns] >= highest)[filled].all())
