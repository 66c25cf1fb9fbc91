"""The cache's files. Each is Parquet, appears whole and never changes, so any number of machines can share them."""

import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileSelector

from dllm.errors import DllmError
from dllm.files import filesystem, replacing, shared

FORMAT = 2
DIGEST = pa.binary(16)
OWNER = "owner"
"""The column that says, as the digest of their id, which student a row is about."""


def location(*folders: str) -> str:
    return shared(f"profiles-v{FORMAT}", *folders)


def digests(texts: Iterable[str]) -> np.ndarray:
    return np.array([hashlib.sha256(text.encode()).digest()[: DIGEST.byte_width] for text in texts], object)


def new_name() -> str:
    """Names sort by age."""
    return f"{time.time_ns()}-{secrets.token_hex(8)}"


def list_parts(folder: str, *, recursive: bool = False) -> list[str]:
    """Oldest first within a folder."""
    with explaining(folder):
        system, path = filesystem(folder)
        found = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
    return sorted(folder + info.path.removeprefix(path) for info in found if info.is_file)


def read_part(part: str, columns: list[str] | None = None) -> pa.Table:
    system, path = filesystem(part)
    with system.open_input_file(path) as file:
        return pq.ParquetFile(file, page_checksum_verification=True).read(columns, use_threads=False)


def write_part(table: pa.Table, part: str) -> None:
    with replacing(part) as draft:
        pq.write_table(table, draft, write_page_checksum=True)


def delete_part(part: str) -> None:
    system, path = filesystem(part)
    system.delete_file(path)


@contextmanager
def explaining(place: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise DllmError(
            f"{place} isn't there. If a student was erased or the cache deleted meanwhile, run again. "
            "On several machines, set DLLM_STORAGE to a place that all of them see."
        ) from None
    except (OSError, pa.ArrowInvalid) as error:
        raise DllmError(
            f"Can't use the profile cache at {place}: {error}. If it is damaged, delete it; it will be refilled."
        ) from None
