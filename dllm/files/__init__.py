"""Where dllm keeps its own files, and how it reads and writes a user's, on a disk or on S3."""

from dllm.files.disk import home
from dllm.files.locations import (
    Location,
    absolute,
    check_writable,
    exists,
    files_in,
    filesystem,
    in_registry,
    is_folder,
    is_url,
    local_copy,
    replacing,
    shared,
)

__all__ = [
    "Location",
    "absolute",
    "check_writable",
    "exists",
    "files_in",
    "filesystem",
    "home",
    "in_registry",
    "is_folder",
    "is_url",
    "local_copy",
    "replacing",
    "shared",
]
