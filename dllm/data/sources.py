"""Finds a data set's tables in a folder, a file or frames, and brings them to one form."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dllm.data import folders, gradebook
from dllm.data.account import Account, examples
from dllm.data.columns import ids
from dllm.data.exports import EXPORTS, math2015
from dllm.data.exports.download import Download
from dllm.data.formats.cells import Search
from dllm.data.layouts import LOG, TABLES, Layout, require_chosen
from dllm.data.loading import load_files, load_frame, load_path, without_empty_rows
from dllm.data.logs import log_tables, name_columns
from dllm.data.q_matrices import read_q_matrix
from dllm.data.rosters import refuse_shared_students
from dllm.data.settings import ReadSettings
from dllm.data.table import Table
from dllm.errors import DllmError, suggestion
from dllm.files import Location, local_copy

GRADEBOOK = "a gradebook"

TableSource = Location | pd.DataFrame | Iterable[Mapping[str, Any]]
DataSource = Location | pd.DataFrame | Mapping[str, TableSource]


def load_tables(source: DataSource, how: ReadSettings, account: Account) -> dict[str, Table]:
    """The tables by name, with their columns by role."""
    if not isinstance(source, Mapping):
        return load_responses(source, LOG, how, account, in_parts=False)
    for name in source.keys() - folders.NAMES.values():
        raise DllmError(f"A data set has no table {name!r}.{suggestion(str(name), folders.NAMES.values())}")
    if "responses" not in source:
        raise DllmError("A data set needs a table named 'responses'.")
    tables = load_responses(source["responses"], LOG, how, account, in_parts=True)
    return tables | {name: _beside(name, source[name], how, account) for name in TABLES if name in source}


def load_responses(
    source: TableSource, log: Layout, how: ReadSettings, account: Account, *, in_parts: bool
) -> dict[str, Table]:
    """The responses, and the tables that come with them. With `in_parts`, a folder may be the parts of one log."""
    search = Search([*(export.layout for export in EXPORTS), log], how)
    if isinstance(source, pd.DataFrame) and source.index.dtype == "str" and source.index.name is None:
        source = source.reset_index(names="", allow_duplicates=True)  # A gradebook's students, perhaps.
    if not isinstance(source, str | PathLike):
        return _understood(load_frame(source, "responses"), search, [], account)
    with _opened(source, account) as path:
        if folder := math2015.folder_of(folders.innermost(path) if path.is_dir() else path):
            tables = math2015.tables(folder, account)
            account.used |= {name: table.name for name, table in tables.items()}
        elif path.is_dir():
            tables = _in_folder(folders.innermost(path), search, account, in_parts)
        else:
            tables = _in_file(path, search, account)
        used = set(account.used.values())
        account.ignored = [entry for entry in account.ignored if entry not in used]
    return {name: table.renamed(*_names(path, source)) for name, table in tables.items()}


def load_table(source: TableSource, name: str, search: Search, account: Account) -> Table:
    """One table as it stands."""
    if not isinstance(source, str | PathLike):
        return load_frame(source, name)
    with _opened(source, account) as path:
        table = load_path(path, search, account)
    return table.renamed(*_names(path, source))


def _names(path: Path, location: Location) -> tuple[str, str]:
    """A path's name, and the name by which the user knows it. They differ for a temporary copy."""
    return str(path), str(path) if path == Path(location).expanduser() else os.fspath(location)


@contextmanager
def _opened(location: Location, account: Account) -> Iterator[Path]:
    """A path on this machine's disk. If it is a temporary copy, the user hears of the original."""
    with local_copy(location) as local, folders.unpacked(local) as path:
        names = _names(path, location)
        try:
            yield path
        except DllmError as error:
            raise DllmError(str(error).replace(*names)) from None
        account.rename(*names)


def _in_file(file: Path, search: Search, account: Account) -> dict[str, Table]:
    table = load_path(file, search, account)
    tables = _understood(table, search, [file], account)
    for sheet, header in table.other_sheets.items():
        how = search.how.model_copy(update={"sheet": sheet})
        if sheet in TABLES:
            tables[sheet] = _beside(sheet, file, how, account)
        elif "q_matrix" not in tables and "concept" not in tables["responses"] and TABLES["q_matrix"].fits(header, how):
            with suppress(DllmError):
                q_matrix = _beside("q_matrix", file, how, Account())
                if ids(tables["responses"], "exercise").categories.isin(ids(q_matrix, "exercise").categories).all():
                    tables["q_matrix"], account.used["q_matrix"] = q_matrix, q_matrix.name
    return tables


def _in_folder(folder: Path, search: Search, account: Account, in_parts: bool) -> dict[str, Table]:
    named = folders.named_tables(folder)
    beside = {name: path for name, path in named.items() if name != "responses"}
    if "responses" in named:
        table, logs, others = load_path(named["responses"], search, account), [named["responses"]], []
    else:
        groups = [
            [file for file in files if not {file, file.parent} & {*beside.values()}]
            for files in folders.tables_under(folder)
        ]
        logs = folders.find_log(folder, groups, search, in_parts=in_parts)
        table = load_files(str(logs[0] if len(logs) == 1 else logs[0].parent), logs, search, account)
        others = [file for files in groups if len(files) <= folders.MANY_FILES for file in files]
    tables = _understood(table, search, logs, account, others)
    how = search.how.model_copy(update={"sheet": None})
    tables |= {name: _beside(name, beside[name], how, account) for name in TABLES if name in beside}
    read = {*logs, *map(Path, account.used.values())}
    holders = {logs[0].parent, *(parent for path in map(Path, account.used.values()) for parent in path.parents)}
    places = [folder, *sorted(place for place in holders if place != folder and place.is_relative_to(folder))]
    account.ignored += [
        str(entry) for place in places for entry in folders.entries(place) if entry not in read and entry not in holders
    ]
    return tables


def _understood(
    table: Table, search: Search, logs: list[Path], account: Account, others: list[Path] | None = None
) -> dict[str, Table]:
    """Reads the responses as the export, log or gradebook that they are. `logs` are their files."""
    how, layout = search.how, search.fitting(table.header)
    account.used["responses"] = table.name
    if not layout and gradebook.may_be_gradebook(table.header, how):
        account.layout = GRADEBOOK
        return gradebook.tables(table, how, account)
    require_chosen(table.name, table.header, how)
    log = without_empty_rows(name_columns(table, layout or search.layouts[-1], how, account), "responses", account)
    if len(log.parts) > 1 and log.parts[0].sheet:
        refuse_shared_students(log, ids(log, "student", blanks=True), log.part_of_each_row())
    if not (export := next((export for export in EXPORTS if export.layout is layout), None)) or not len(log):
        return log_tables(log, how, account)
    account.layout = export.title
    files = {file.resolve(): file for file in (*(folders.companions(logs[0]) if logs else ()), *(others or ()))}
    own = set(logs)
    return export.tables(log, Download([file for file in files.values() if file not in own], how, account))


def _beside(name: str, source: TableSource, how: ReadSettings, account: Account) -> Table:
    """One of the tables that stand beside the responses, which go by the same names for students and exercises."""
    columns = {role: column for role, column in how.columns.items() if role in ("student", "exercise", "concept")}
    how = how.model_copy(update={"columns": columns})
    table = load_table(source, name, Search([TABLES[name]], how, every_column=True), account)
    account.used[name] = table.name
    table = without_empty_rows(table, name, account)
    named = read_q_matrix(table, how, account) if name == "q_matrix" else table.named(TABLES[name], how)
    if named.headers and (unused := [column for column in table.header if column and column not in named.header]):
        account.columns.append(f"Columns of {name} that aren't used: {examples(unused)}.")
    return named
