"""Finds a data set's files in a folder or an archive."""

import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from dllm.data.account import examples
from dllm.data.exports import EXPORTS
from dllm.data.exports.download import Export
from dllm.data.formats import READERS, extension, stem
from dllm.data.formats.cells import MAX_UNPACKED_BYTES, Search
from dllm.data.layouts import LOG, TABLES, Layout, key
from dllm.data.loading import header_of, is_table
from dllm.errors import DllmError

NAMES = {key(name): name for name in ("responses", *TABLES)}
DEPTH = 3
MAX_FOLDERS = 200
MANY_FILES = 100
"""A folder with more tables than this holds the parts of one, and is judged by the first."""
COMPANIONS = (".", "metadata", "contents", "../metadata", "../contents", "../../EdNet-Contents/contents")
"""Where publishers keep the other files, seen from the log's folder."""


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """What a .zip file holds, and any other path as it is."""
    if extension(path) != ".zip" or not path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="dllm-zip.") as scratch:
        folder = Path(scratch, "archive", path.name)
        try:
            with ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise DllmError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first.")
                folder.mkdir(parents=True)
                archive.extractall(folder)
        except (OSError, BadZipFile, zlib.error, RuntimeError) as error:
            raise DllmError(f"Can't unpack {path}: {error}.") from None
        yield folder


def entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise DllmError(f"Can't read {folder}: {error.strerror}.") from None


def innermost(folder: Path) -> Path:
    """Archives often hold just one folder."""
    held = [entry for entry in entries(folder) if not entry.name.startswith((".", "_"))]
    wraps = len(held) == 1 and held[0].is_dir() and key(held[0].name) not in NAMES
    return innermost(held[0]) if wraps else folder


def named_tables(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for entry in entries(folder):
        given = entry.name if entry.is_dir() else stem(entry) if is_table(Path(entry.name)) else ""
        if (name := NAMES.get(key(given), "")) in found:
            raise DllmError(f"{folder} has two candidates for {name}: {found[name].name} and {entry.name}. Keep one.")
        if name and not given.startswith((".", "_")):
            found[name] = entry
    return found


def tables_under(folder: Path) -> list[list[Path]]:
    """The files that may be tables, folder by folder."""

    def walk() -> Iterator[list[Path]]:
        for place, folders, files in os.walk(folder):
            deeper = len(Path(place).relative_to(folder).parts) < DEPTH
            folders[:] = sorted(name for name in folders if deeper and not name.startswith((".", "_")))
            yield [Path(place, name) for name in sorted(files) if is_table(Path(name))]

    return list(islice(walk(), MAX_FOLDERS))


def companions(log: Path) -> list[Path]:
    places = [Path(os.path.normpath(log.parent / place)) for place in COMPANIONS]
    groups = [
        [file for file in entries(place) if is_table(Path(file.name))]
        for place in places
        if os.access(place, os.R_OK | os.X_OK) and place.is_dir()
    ]
    return [file for files in groups if len(files) <= MANY_FILES for file in files if file != log]


def find_log(folder: Path, groups: list[list[Path]], search: Search, *, in_parts: bool) -> list[Path]:
    """The files of a log that isn't named `responses`. With `in_parts`, any log may be several files."""
    exports: dict[Layout | None, Export] = {export.layout: export for export in EXPORTS}
    layouts: dict[Path, Layout | None] = {}
    for files in groups:
        first = [search.fitting(header_of(file, search)) for file in (files if len(files) <= MANY_FILES else files[:1])]
        layouts |= dict(zip(files, first * (len(files) // max(len(first), 1)), strict=True))
    logs = [
        file
        for file, layout in layouts.items()
        if layout in exports or (layout and (in_parts or file.parent == folder))
    ]
    if not logs and len(groups[0]) == 1:
        return groups[0]  # Perhaps a gradebook.
    if not logs:
        held = examples([entry.name for entry in entries(folder)]) or "nothing"
        raise DllmError(
            f"{folder} has no responses ({', '.join(READERS)} or a folder of parts). It holds {held}. "
            "Name the log or gradebook `responses`, as in responses.xlsx, and a table of questions `exercises`."
        )
    if len({layouts[file] for file in logs}) == 1:
        if in_parts and layouts[logs[0]] is LOG:
            return [file for files in groups for file in files if extension(file) != ".txt"]
        export = exports.get(layouts[logs[0]])
        if export and export.parts and len({file.parent for file in logs}) == 1:
            logs_in_parts = [file for file in logs if re.fullmatch(export.parts, stem(file))]
            if logs_in_parts:
                return logs_in_parts
        # A challenge's test files lack the answers, or repeat them.
        logs = [file for file in logs if export and "train" in file.name] or logs
    if len(logs) > 1:
        raise DllmError(
            f"{folder} has several logs: {examples([str(file.relative_to(folder)) for file in logs])}. "
            "Give one of them, or put those that belong together in a subfolder named responses."
        )
    return logs
