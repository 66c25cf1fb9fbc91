"""dllm's own folder, and writing on a disk without risk to what is there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dllm.errors import DllmError


def home() -> Path:
    """The durable folder for the default MLflow store, the test store and the caches."""
    path = Path(os.environ.get("DLLM_HOME") or "~/.dllm").expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise DllmError(f"Can't use {path} as DLLM_HOME: {error.strerror}.") from None
    return path


def check_writable(target: Path) -> None:
    """Refuses a path that `replacing` couldn't write, so that a command can fail before its work."""
    folder = next(parent for parent in (*target.resolve().parents, Path("/")) if os.path.exists(parent))  # noqa: PTH110
    if not folder.is_dir():
        raise DllmError(f"Can't write {target}: {folder} is a file.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise DllmError(f"Can't write {target}: you may not write in {folder}.")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path at which to write a file or folder. It takes `target`'s place only once it is whole."""
    target = target.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            _move(draft, target)
    except OSError as error:
        raise DllmError(f"Can't write {target}: {error.strerror or error}.") from None


def _move(draft: Path, target: Path) -> None:
    if not (draft.is_dir() and target.is_dir()):
        draft.replace(target)
        return
    # A rename can't replace a folder that has files, so the old one steps aside first.
    previous = draft.with_name(f"{draft.name}.previous")
    try:
        target.rename(previous)
        draft.rename(target)
    finally:
        if not target.exists():
            previous.rename(target)
