"""Loads a table from a file, from several with the same columns, or from a frame."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dllm.data.account import Account
from dllm.data.coding import coded
from dllm.data.formats import READERS, extension
from dllm.data.formats.cells import MAX_ROWS, Grid, Search, cell_text
from dllm.data.layouts import is_coded, key
from dllm.data.table import Part, Table, blank
from dllm.data.threads import together
from dllm.errors import DllmError

MAX_FILE_BYTES = 32 * 2**30


def load_path(path: Path, search: Search, account: Account) -> Table:
    """A file, or a folder of part files."""
    if not path.is_dir():
        return load_files(str(path), [path], search, account)
    files = [file for file in sorted(path.rglob("*")) if file.is_file()]
    parts = [file for file in files if is_table(file.relative_to(path)) and extension(file) != ".txt"]
    if not parts:
        raise DllmError(f"{path} holds no tables.")
    account.ignored += map(str, sorted({*files} - {*parts}))
    return load_files(str(path), parts, search, account)


def is_table(file: Path) -> bool:
    """Spark, editors and Excel leave files of their own, under names that start with these marks."""
    return extension(file) in READERS and not any(step.startswith((".", "_", "~$")) for step in file.parts)


def header_of(file: Path, search: Search) -> list[str]:
    """Empty, if the file holds no table."""
    try:
        return _read(file, replace(search, header_only=True))[0].header
    except DllmError:
        return []


def load_files(name: str, files: Sequence[Path], search: Search, account: Account) -> Table:
    bodies: list[pa.Table] = []
    parts, short_rows, start = [], [], 0
    search = replace(search, in_parts=len(files) > 1)
    for file in files:
        for grid in _read(file, search):
            source = f"{file}, sheet {grid.sheet!r}" if grid.sheet else str(file)
            part = Part(source, start, grid.above, grid.sheet, grid.gaps)
            parts.append(part)
            if not bodies:
                first = grid
            bodies.append(_aligned(grid, first, f"{parts[0].name} and {part.name}"))
            short_rows += [start + row for row in grid.short_rows]
            if (start := start + len(grid.body)) > MAX_ROWS:
                raise DllmError(f"{name} has more rows than the limit of {MAX_ROWS:,}.")
            if grid.encoding:
                advice = "If names look wrong, give --encoding: Excel on a Mac saves mac-roman."
                account.notes.append(f"{file} was read as {grid.encoding}. {advice}")
        account.ignored += [f"{file}, sheet {sheet!r}" for sheet in grid.other_sheets]
    frame = _joined(bodies, search.roles(first.header))
    name = parts[0].name if len(parts) == len(files) == 1 and name == str(files[0]) else name
    return Table(name, frame, dict(enumerate(first.header)), parts, short_rows, first.other_sheets)


def load_frame(source: Any, name: str) -> Table:
    """From a DataFrame, or from records."""
    if isinstance(source, pd.DataFrame):
        levels = [level for level in source.index.names if level is not None and level not in source]
        frame = source.reset_index(levels) if levels else source
    else:
        records = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(record, Mapping) for record in records):
            raise DllmError(f"{name} should be a path, a DataFrame or a list of dicts, one for each row.")
        frame = pd.DataFrame(records, dtype=object)
    headers = {position: cell_text(column).strip() for position, column in enumerate(frame.columns)}
    return Table(name, frame.set_axis(list(headers), axis="columns").reset_index(drop=True), headers, [Part(name, 0)])


def without_empty_rows(table: Table, what: str, account: Account) -> Table:
    columns = [cells for _, cells in table.frame.items()]
    empty = np.flatnonzero(blank(columns[0])) if columns else np.arange(len(table))
    for cells in columns[1:] if len(empty) else ():
        empty = empty[blank(cells.iloc[empty])]
    account.note(f"Empty rows left out of {what}", len(empty) + sum(len(part.gaps) for part in table.parts))
    kept = np.ones(len(table), bool)
    kept[empty] = False
    return table[kept]


def _read(path: Path, search: Search) -> list[Grid]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DllmError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
        if extension(path) not in READERS:
            raise DllmError(f"{path} should end in {', '.join(READERS)} or .zip.")
        return READERS[extension(path)].read(path, search)
    except FileNotFoundError:
        raise DllmError(f"{path} doesn't exist.") from None
    except UnicodeError as error:
        raise DllmError(f"Can't read {path}: {error}. Name its encoding with --encoding.") from None
    except (OSError, ValueError, EOFError, zlib.error, pa.ArrowException) as error:
        raise DllmError(f"Can't read {path}: {str(getattr(error, 'strerror', None) or error).rstrip('.')}.") from None


def _aligned(grid: Grid, first: Grid, both: str) -> pa.Table:
    """A part's body, with its columns where the first part has them."""
    if grid.header == first.header:
        return grid.body
    if odd := [name for name in first.header + grid.header if _count(name, grid) != _count(name, first) and name]:
        raise DllmError(f"Only one of {both} has the column {odd[0]!r}. Parts must agree.")
    own = sorted(range(len(grid.header)), key=lambda position: key(grid.header[position]), reverse=True)
    theirs = sorted(range(len(first.header)), key=lambda position: key(first.header[position]), reverse=True)
    pairs = {str(to): str(position) for position, to in zip(own, theirs, strict=False)}
    return pa.table({to: grid.body[position] for to, position in pairs.items() if position in grid.body.column_names})


def _count(name: str, grid: Grid) -> int:
    return list(map(key, grid.header)).count(key(name))


def _joined(bodies: list[pa.Table], roles: dict[int, str]) -> pd.DataFrame:
    """As floats, long ids would lose digits, so whole numbers stay whole."""
    if any(body.schema != bodies[0].schema for body in bodies):
        frames = [body.to_pandas(integer_object_nulls=True).astype(object) for body in bodies]
        return pd.concat(frames, ignore_index=True).rename(columns=int)
    body = pa.concat_tables(bodies)

    def convert(name: str) -> pd.Series | pd.Categorical:
        column = body[name]
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if kind in (pa.string(), pa.large_string()) and is_coded(roles.get(int(name), "")):
            return coded(column)
        return column.to_pandas(integer_object_nulls=True)

    columns = together(len(body), *(partial(convert, name) for name in body.column_names))
    return pd.DataFrame(dict(zip(map(int, body.column_names), columns, strict=True)), copy=False)
