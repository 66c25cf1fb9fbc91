"""Lets training go on from where a killed run, or worker, left off.

A run calls `fit` several times, always in the same order. A checkpoint holds how far each of those calls got.
Every worker has the same parameters, so the first one writes it.
"""

import hashlib
import io
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self
from zipfile import is_zipfile

import torch

from dllm.files import Location, exists, filesystem, local_copy, replacing, shared

FORMAT = 1
SECONDS_BETWEEN = 10.0
"""A checkpoint is written at the end of a pass, if the last is at least this old."""

State = dict[str, Any]


class Checkpoint:
    """The latest one, on the driver. With a `location`, it outlives this process."""

    def __init__(self, location: Location | None = None):
        self.seconds, self._location = SECONDS_BETWEEN, location
        self.content: bytes | None = None
        if location and exists(location):
            with local_copy(location) as file:
                self.content = file.read_bytes() if is_zipfile(file) else None  # A power cut may leave half.

    @classmethod
    def of_run(cls, *inputs: object) -> Self:
        """The stored checkpoint of the run that these inputs describe."""
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
        return cls(shared("checkpoints", f"v{FORMAT}-{digest}.pt"))

    def keep(self, content: bytes) -> None:
        self.content = content
        if self._location:
            with replacing(self._location) as draft:
                draft.write_bytes(content)

    def discard(self) -> None:
        if self._location and self.content:
            store, path = filesystem(self._location)
            with suppress(FileNotFoundError):  # A twin of this run may have finished first.
                store.delete_file(path)


class Journal:
    """A worker's record of each call to `fit`."""

    def __init__(self, content: bytes | None, keep: Callable[[bytes], None], seconds: float):
        self._earlier: list[State] = torch.load(io.BytesIO(content), "cpu", weights_only=True) if content else []
        self._states: list[State] = []
        self._keep, self._seconds, self._kept_at = keep, seconds, time.monotonic()

    def begin(self) -> State:
        """Starts the next call's entry, and returns how far that call got before. It is empty if nowhere."""
        self._states.append(self._earlier.pop(0) if self._earlier else {})
        return self._states[-1]

    def record(self, state: State) -> None:
        self._states[-1] = state
        if not self._earlier and time.monotonic() - self._kept_at >= self._seconds:
            torch.save(self._states, content := io.BytesIO())
            self._keep(content.getvalue())
            self._kept_at = time.monotonic()


_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


def current_journal() -> Journal:
    return _journal.get() or Journal(None, lambda content: None, math.inf)


@contextmanager
def journalled(journal: Journal | None) -> Iterator[None]:
    """Like the process group, the journal is the worker's own, and recipes needn't hand it on."""
    token = _journal.set(journal)
    try:
        yield
    finally:
        _journal.reset(token)
