"""Workbooks. Every cell is read as text, and text is never written as a formula or a link."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa
import xlsxwriter
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from dllm.data.formats.cells import HEADER_ROWS, Grid, Search, cell_text
from dllm.errors import DllmError, suggestion

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
MAX_CELLS = 100_000_000
MAX_UNPACKED_BYTES = 2 * 2**30


def read(path: Path, search: Search) -> list[Grid]:
    """The sheet that looks most like the table, and any others with the same header."""
    sheets = _sheets(path, search.how.sheet)
    if not sheets:
        raise ValueError("it is empty")
    heads = {
        name: [[cell_text(cell).strip() for cell in row] for row in rows[:HEADER_ROWS]] for name, rows in sheets.items()
    }
    starts = {name: search.header(rows) for name, rows in heads.items()}
    headers = {name: _trimmed(heads[name][start]) for name, start in starts.items()}

    def promise(name: str) -> tuple[bool, int]:
        """A class list or a summary has fewer small whole numbers than a sheet of marks."""
        marks = sum(len(cell) == 1 or cell in ("True", "False") for row in heads[name] for cell in row)
        return bool(search.fitting(headers[name])), marks

    best = max(sheets, key=promise)
    rivals = [name for name in sheets if headers[name] != headers[best] and search.fitting(headers[name])]
    if rivals:
        raise DllmError(f"{path} has such a table on {best!r} and on {rivals[0]!r}. Choose one with --sheet.")
    others = {name: header for name, header in headers.items() if header != headers[best]}
    grids = []
    for name in (name for name in sheets if name not in others):
        *above, header = heads[name][: starts[name] + 1]
        rows = sheets[name][starts[name] + 1 :]
        columns = {str(position): [cell_text(row[position]) for row in rows] for position in search.roles(header)}
        body = pa.table(columns, pa.schema(dict.fromkeys(columns, pa.large_string())))
        grids.append(
            Grid(header, body, above, sheet=name if len(sheets) > 1 or search.how.sheet else None, other_sheets=others)
        )
    return grids


def write(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) > MAX_ROWS:
        raise DllmError(
            f"{len(frame):,} rows don't fit in {path.name}: Excel holds {MAX_ROWS:,}. Use .csv or .parquet."
        )
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([frame.columns.tolist(), *frame.to_numpy(dtype=object).tolist()]):
            for column, cell in enumerate(cells):
                if isinstance(cell, int | float) and abs(cell) < 1e15:  # Excel keeps 15 digits.
                    sheet.write(row, column, cell)
                elif len(text := cell_text(cell)) > MAX_CELL_CHARACTERS:
                    raise DllmError(f"Row {row + 1} has a cell too long for {path.name}. Use .csv or .parquet.")
                elif text.startswith("<r>"):  # XlsxWriter would take it for markup, unless it comes in pieces.
                    sheet.write_rich_string(row, column, text[0], text[1], text[2:])
                elif text:
                    sheet.write_string(row, column, text)


def _trimmed(header: list[str]) -> list[str]:
    return header[: max((position + 1 for position, name in enumerate(header) if name), default=0)]


def _sheets(path: Path, only: str | None) -> dict[str, list[list[Any]]]:
    """The rows of the sheet named `only`, or else of each visible one that has any."""
    try:
        if is_zipfile(path):
            with ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise DllmError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Save it as .csv.")
        with CalamineWorkbook.from_path(path) as book:
            if only and only not in book.sheet_names:
                raise DllmError(f"{path} has no sheet {only!r}.{suggestion(only, book.sheet_names)}")
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            names = [only] if only else visible
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
            if sum((sheet.total_height + 1) * (sheet.total_width + 1) for sheet in sheets.values()) > MAX_CELLS:
                raise DllmError(f"{path} has more than {MAX_CELLS:,} cells. Save it as .csv.")
            rows = {
                name: sheet.to_python(skip_empty_area=False, preserve_errors=True) for name, sheet in sheets.items()
            }
    except (BadZipFile, CalamineError) as error:
        raise ValueError(f"it is damaged, or not a workbook ({error})") from None
    return {name: cells for name, cells in rows.items() if cells}
