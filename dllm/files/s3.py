"""Files and folders on S3-compatible storage, which can replace one object at a stroke, but not a folder.

So a new folder goes up first as one archive, then file by file, and the archive is deleted last. While the archive is
there, it is the folder. Whenever the writer dies, a reader finds the old files or the new ones, and never a mixture.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

from pyarrow import ArrowException
from pyarrow.fs import FileInfo, FileSelector, FileType, LocalFileSystem, S3FileSystem, copy_files, resolve_s3_region

from dllm.errors import DllmError

PENDING = ".dllm-pending-v1.zip"
TRANSFERS = 4
CHUNK = 2**24
READ_ATTEMPTS = 3


class Store(S3FileSystem):
    """Travels to other nodes with its address but no credentials, and is as discreet there as here."""

    def __init__(self, endpoint: str | None, bucket: str) -> None:
        # Or the AWS SDK asks the cloud metadata address for a region and credentials. "false" allows an instance role.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        self._address = endpoint, bucket
        super().__init__(
            endpoint_override=endpoint,
            region=None if endpoint else resolve_s3_region(bucket),
            connect_timeout=5,
            request_timeout=30,
            allow_delayed_open=True,  # A small object then takes one request, not three.
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _store, self._address


@cache
def _store(endpoint: str | None, bucket: str) -> Store:
    return Store(endpoint, bucket)


class S3Location:
    def __init__(self, url: str) -> None:
        if not re.fullmatch(r"s3://[\w.-]+(/[^?]*)?", url):
            raise DllmError(  # It doesn't repeat the URL, which may hold a secret.
                f"Can't use this {url.partition(':')[0]}: URL. Give a path, or s3://BUCKET/KEY with no credentials or "
                "options in it: those go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL."
            )
        self.path = url.removeprefix("s3://").rstrip("/")
        if {"", ".", ".."} & set(self.path.split("/")):
            raise DllmError(f"Can't use {url}: a part of it between slashes is empty, '.' or '..'.")

    def __str__(self) -> str:
        return f"s3://{self.path}"

    @property
    def store(self) -> Store:
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or None
        with self._trying_to("reach"):
            return _store(endpoint, self.path.partition("/")[0])

    def kind(self) -> FileType:
        with self._trying_to("read"):
            return self.store.get_file_info(self.path).type

    def files(self) -> list[str]:
        with self._trying_to("read"):
            if PENDING not in (objects := self._objects()):
                return sorted(objects)
            with self.store.open_input_file(objects[PENDING].path) as file, ZipFile(file) as archive:
                return sorted(archive.namelist())

    @contextmanager
    def local_copy(self) -> Iterator[Path]:
        if (kind := self.kind()) == FileType.NotFound:
            raise DllmError(f"There is nothing at {self}.")
        for _ in range(READ_ATTEMPTS):
            with self._scratch() as copy:
                with self._trying_to("read"):
                    if kind == FileType.File:
                        self._download(self.path, copy)
                    elif not self._download_folder(copy):
                        continue
                yield copy
                return
        raise DllmError(f"Can't read {self}: it keeps changing. Try again once it has been written.")

    def check_writable(self) -> None:
        self._refuse_bucket()
        probe = f"{self.path}.probe-{uuid4().hex}"
        with self._trying_to("write"):
            self.store.open_output_stream(probe).close()
            self.store.delete_file(probe)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        self._refuse_bucket()
        with self._trying_to("write"), self._scratch() as draft:
            yield draft
            if draft.is_dir() and self.kind() == FileType.File:
                raise DllmError(f"Can't write a folder as {self}: it is a file.")
            if draft.is_dir():
                self._upload_folder(draft)
            elif self._objects():
                raise DllmError(f"Can't write a file as {self}: it is a folder.")
            else:
                self._upload(draft, self.path)

    def _upload_folder(self, draft: Path) -> None:
        names = sorted(file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file())
        with tempfile.NamedTemporaryFile(dir=draft.parent) as packed:
            with ZipFile(packed.name, "w", strict_timestamps=False) as archive:
                for name in names:
                    archive.write(draft / name, name)
            self._upload(Path(packed.name), f"{self.path}/{PENDING}")
        for name in self._objects().keys() - {PENDING, *names}:
            self.store.delete_file(f"{self.path}/{name}")
        with ThreadPoolExecutor(TRANSFERS) as pool:
            list(pool.map(lambda name: self._upload(draft / name, f"{self.path}/{name}"), names))
        self.store.delete_file(f"{self.path}/{PENDING}")

    def _download_folder(self, copy: Path) -> bool:
        """Whether the copy is good, which it isn't if the folder was written meanwhile."""
        copy.mkdir()
        before = self._objects()
        try:
            if PENDING in before:
                self._download(before[PENDING].path, packed := copy.with_name(PENDING))
                with ZipFile(packed) as archive:
                    archive.extractall(copy)
                return True
            with ThreadPoolExecutor(TRANSFERS) as pool:
                list(pool.map(lambda name: self._download(before[name].path, copy / name), before))
        except (OSError, BadZipFile):
            if _stamps(before) == _stamps(self._objects()):
                raise
            return False
        return _stamps(before) == _stamps(self._objects())

    def _objects(self) -> dict[str, FileInfo]:
        listed = self.store.get_file_info(FileSelector(self.path, recursive=True, allow_not_found=True))
        objects = {info.path.removeprefix(f"{self.path}/"): info for info in listed if info.is_file}
        for name in objects:
            if name.startswith("/") or ".." in name.split("/"):
                raise DllmError(f"Can't use {self}: it holds the key {name!r}, which leads out of the folder.")
        return objects

    def _download(self, path: str, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        copy_files(path, str(file), self.store, LocalFileSystem(), chunk_size=CHUNK, use_threads=False)

    def _upload(self, file: Path, path: str) -> None:
        # In one call: a stream that Python closed on Ctrl-C would put half a file in the old one's place.
        copy_files(str(file), path, LocalFileSystem(), self.store, chunk_size=CHUNK, use_threads=False)

    def _refuse_bucket(self) -> None:
        if "/" not in self.path:
            raise DllmError(f"Can't write {self}: it is a whole bucket. Add a name, as in {self}/algebra.")

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """A private path with this location's name. An error that names it names the URL instead."""
        with tempfile.TemporaryDirectory(prefix="dllm-s3.") as folder:
            path = Path(folder, PurePosixPath(self.path).name)
            try:
                yield path
            except DllmError as error:
                error.args = (str(error).replace(str(path), str(self)),)
                raise

    @contextmanager
    def _trying_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ArrowException, BadZipFile) as error:
            reason = str(error).rpartition("AWS Error ")[2].rstrip(". ")
            hint = " Check AWS_ENDPOINT_URL." if "NETWORK_CONNECTION" in reason else ""
            if "ACCESS" in reason or "SIGNATURE" in reason:
                hint = " Check your AWS credentials. An instance's role needs AWS_EC2_METADATA_DISABLED=false."
            raise DllmError(f"Can't {verb} {self}: {reason}.{hint}") from None


def _stamps(objects: dict[str, FileInfo]) -> dict[str, tuple[int, int]]:
    return {name: (info.size, info.mtime_ns) for name, info in objects.items()}
