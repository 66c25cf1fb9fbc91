"""A table that can say where each of its cells came from."""

from bisect import bisect_right
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dllm.data.formats.cells import cell_text
from dllm.data.layouts import Layout
from dllm.data.settings import ROLES, ReadSettings
from dllm.data.threads import together
from dllm.errors import DllmError


class Part(NamedTuple):
    """One file, sheet or frame."""

    name: str
    start: int
    """The position of its first row in the whole table."""
    above: list[list[str]] | None = None
    """The rows above its header. None where the header is no row."""
    sheet: str | None = None
    gaps: Sequence[int] = ()
    """As in its grid."""

    def row_number(self, position: int) -> int:
        """The number that a spreadsheet shows beside a row of the whole table."""
        row = position - self.start
        return row + bisect_right(self.gaps, row) + (1 if self.above is None else len(self.above) + 2)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    frame: pd.DataFrame
    """Its columns go by position as loaded, and by role once `named`. The index holds each row's first position."""
    headers: Mapping[Any, str]
    """What the file calls each column, loaded or not."""
    parts: list[Part]
    short_rows: list[int] = field(default_factory=list)
    """The positions of rows that had fewer cells than the header."""
    other_sheets: dict[str, list[str]] = field(default_factory=dict)
    """The header of each sheet of its workbook that wasn't read."""

    @classmethod
    def of(cls, name: str, columns: Any) -> Self:
        """A table that was worked out, with columns by role."""
        return cls(name, pd.DataFrame(columns).reset_index(drop=True), {}, [Part(name, 0)])

    def __contains__(self, column: Hashable) -> bool:
        return column in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray) -> Self:
        if rows.all():
            return self
        # A frame would turn the mask into positions, which takes several times as long.
        arrays = (self.frame.index, *(cells.array for _, cells in self.frame.items()))
        index, *kept = together(len(rows), *(partial(array.__getitem__, rows) for array in arrays))
        kinds = self.frame.dtypes.items()
        columns = {name: pd.Series(own, index, kind, copy=False) for own, (name, kind) in zip(kept, kinds, strict=True)}
        return replace(self, frame=pd.DataFrame(columns, index, copy=False))

    @property
    def header(self) -> list[str]:
        return list(self.headers.values())

    def assign(self, **columns: Any) -> Self:
        """With these columns set, and without those that are None."""
        frame = self.frame.assign(**{role: cells for role, cells in columns.items() if cells is not None})
        gone = [role for role, cells in columns.items() if cells is None]
        return replace(self, frame=frame.drop(columns=gone, errors="ignore"))

    def named(self, layout: Layout, how: ReadSettings) -> Self:
        """Only the layout's columns, by role. Several columns of concepts become one, with `~~` between them."""
        found = layout.find(self.header, how)
        for role in (role for role in layout.required if role not in found):
            held = ", ".join(repr(name[:40]) for name in self.header[:20]) or "none"
            advice = f" If it goes by another name, give --columns {role}=NAME." * (role in ROLES)
            raise DllmError(
                f"{self.name} has no column {role!r}. It needs {', '.join(layout.required)}; it has {held}.{advice}"
            )
        columns = {}
        for role, (first, *others) in found.items():
            if others and role != "concept":
                raise DllmError(f"{self.name} has two columns named {self.headers[first]!r}.")
            columns[role] = self.frame[first]
            for other in others:
                columns[role] = (
                    columns[role].astype("str").fillna("") + "~~" + self.frame[other].astype("str").fillna("")
                )
        headers = {role: self.headers[positions[0]] for role, positions in found.items()}
        return replace(self, frame=pd.DataFrame(columns, copy=False), headers=headers)

    def renamed(self, old: str, new: str) -> Self:
        parts = [part._replace(name=part.name.replace(old, new)) for part in self.parts]
        return replace(self, name=self.name.replace(old, new), parts=parts)

    def is_blank(self, column: Hashable) -> bool:
        cells = self.frame[column]
        return bool(blank(cells.head(1)).all() and blank(cells).all())

    def part_of_each_row(self) -> np.ndarray:
        return np.searchsorted([part.start for part in self.parts], self.frame.index, side="right") - 1

    def refuse(self, column: Hashable, bad: np.ndarray, expected: str) -> None:
        """Raises an error that points to the first bad row, if there is one."""
        if not bad.any():
            return
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        position = self.frame.index[first]
        part = self.parts[bisect_right([part.start for part in self.parts], position) - 1]
        cell = cell_text(self.frame[column].iloc[first]).strip()
        row, more = part.row_number(position), f". Other rows like it: {others:,}" * bool(others)
        raise bad_cell(part.name, row, self.headers.get(column, str(column)), cell, expected + more)


def bad_cell(table: str, row: int, column: str, cell: str, expected: str) -> DllmError:
    found = repr(cell[:80]) if cell else "nothing"
    return DllmError(f"{table}, row {row}, column {column!r}: found {found}, expected {expected}.")


def blank(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, empty = column.array.codes, blank(column.cat.categories.to_series())
        return np.isin(codes, np.append(np.flatnonzero(empty), -1).astype(codes.dtype), kind="sort")
    if isinstance(column.dtype, pd.StringDtype):
        return (column.isna() | (column == "") | column.str.isspace()).to_numpy(dtype=bool)
    if column.dtype == object:
        return np.array([not cell_text(cell).strip() for cell in column], dtype=bool)
    return column.isna().to_numpy()
