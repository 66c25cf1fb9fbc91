"""Writes tables: the extension picks the format."""

from pathlib import Path, PurePosixPath
from types import ModuleType

import pandas as pd

from dllm.data.formats import WRITERS
from dllm.errors import DllmError
from dllm.files import Location, absolute, check_writable, exists, in_registry, is_folder, replacing


def write_table(frame: pd.DataFrame, location: Location) -> None:
    """Writes a table, in which text never becomes a formula. What was there stays until the new file is whole."""
    check_output(location)
    with replacing(location) as draft:
        # Through a link, the draft has the name of the link's target.
        named = draft.with_suffix(Path(location).suffix)
        _format(location).write(frame, named)
        named.replace(draft)


def check_output(location: Location, *inputs: Location | None) -> None:
    """Refuses a place that `write_table` can't write, or a file that is or lies in one of the command's `inputs`."""
    whole = PurePosixPath(absolute(location))
    _format(location)
    check_writable(location)
    if is_folder(location):
        raise DllmError(f"Can't write {location}: it is a folder.")
    sources = [source for source in inputs if source and not in_registry(source)]
    if exists(location) and any(whole.is_relative_to(absolute(source)) for source in sources):
        raise DllmError(f"Can't write {location}: it is among the inputs, and would be lost. Choose another --out.")


def _format(location: Location) -> ModuleType:
    if (suffix := Path(location).suffix.lower()) not in WRITERS:
        *others, last = WRITERS
        raise DllmError(f"{location} should end in {', '.join(others)} or {last}.")
    return WRITERS[suffix]
