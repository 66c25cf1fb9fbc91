"""A location is a path, or a URL such as s3://bucket/key. Each function here takes either."""

import os
import posixpath
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from pyarrow.fs import FileSystem, FileType, LocalFileSystem

from dllm.files import disk
from dllm.files.s3 import S3Location

Location = str | os.PathLike[str]


def is_url(location: Location) -> bool:
    # One slash is enough: that is what Path leaves of a URL, and it mustn't become a folder named "s3:".
    return re.match(r"[A-Za-z][A-Za-z0-9+]+:/", os.fspath(location)) is not None


def in_registry(location: Location) -> bool:
    """Whether it is an MLflow URI, which only the runtime can open."""
    return os.fspath(location).startswith(("models:", "runs:"))


def absolute(location: Location) -> str:
    """The location in full, fit to store, compare or print. A URL that could hold a secret is refused."""
    return str(_parse(location))


def shared(*parts: str) -> str:
    """A location for checkpoints and caches: under DLLM_STORAGE, which every node must see, or else DLLM_HOME."""
    return posixpath.join(absolute(os.environ.get("DLLM_STORAGE") or disk.home()), *parts)


def filesystem(location: Location) -> tuple[FileSystem, str]:
    """The file system and the path in it, as pyarrow and Ray take them. Never hand those libraries a URL."""
    place = _parse(location)
    return (LocalFileSystem(), str(place)) if isinstance(place, Path) else (place.store, place.path)


def exists(location: Location) -> bool:
    place = _parse(location)
    return place.exists() if isinstance(place, Path) else place.kind() != FileType.NotFound


def is_folder(location: Location) -> bool:
    place = _parse(location)
    return place.is_dir() if isinstance(place, Path) else place.kind() == FileType.Directory


def files_in(location: Location) -> list[str]:
    """The files at any depth of a folder, relative to it and sorted. None, if there is no such folder."""
    place = _parse(location)
    if isinstance(place, Path):
        return sorted(file.relative_to(place).as_posix() for file in place.rglob("*") if not file.is_dir())
    return place.files()


def local_copy(location: Location) -> AbstractContextManager[Path]:
    """Yields a path to read: the path itself, or a temporary copy, of the same name, of what is at the URL."""
    if is_url(location):
        return S3Location(os.fspath(location)).local_copy()
    return nullcontext(Path(location).expanduser())


def check_writable(location: Location) -> None:
    """Refuses a location that `replacing` couldn't write, so that a command can fail before its work."""
    if is_url(location):
        S3Location(os.fspath(location)).check_writable()
    else:
        disk.check_writable(Path(location).expanduser())


def replacing(location: Location) -> AbstractContextManager[Path]:
    """Yields a path at which to write a file or folder. It takes the location's place only once it is whole."""
    place = _parse(location)
    return disk.replacing(place) if isinstance(place, Path) else place.replacing()


def _parse(location: Location) -> Path | S3Location:
    return S3Location(os.fspath(location)) if is_url(location) else Path(location).expanduser().resolve()
