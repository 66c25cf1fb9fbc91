"""The report's folder. It is replaced whole, so it may hold nothing but an untouched report."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dllm.errors import DllmError
from dllm.files import Location, check_writable, exists, files_in, is_folder, local_copy, replacing

FORMAT = 1
MANIFEST = ".dllm-report.json"
LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_report_destination(out: Location) -> None:
    """Refuses a place that holds a file which no report wrote, or which has been edited since."""
    check_writable(out)
    if not exists(out):
        return
    if not is_folder(out):
        raise DllmError(f"Can't write a report as {out}: it is a file, and a report is a folder.")
    names = [name for name in files_in(out) if Path(name).name not in LEFT_BY_FILE_BROWSERS]
    if lost := _edited_or_foreign(out, names) if MANIFEST in names else names:
        raise DllmError(
            f"Can't write a report in {out}: {lost[0]} would be lost, and it isn't a file as a report wrote it. "
            "Move it, or choose a new folder."
        )


@contextmanager
def report_folder(out: Location) -> Iterator[Path]:
    """Yields an empty folder, which takes `out`'s place once it is whole."""
    with replacing(out) as draft:
        draft.mkdir()
        yield draft
        digests = {name: _digest(draft / name) for name in files_in(draft)}
        (draft / MANIFEST).write_text(json.dumps({"format": FORMAT, "sha256": digests}))
        check_report_destination(out)


def _edited_or_foreign(out: Location, names: list[str]) -> list[str]:
    with local_copy(out) as folder:
        try:
            digests = json.loads((folder / MANIFEST).read_bytes())["sha256"]
            return [name for name in names if name != MANIFEST and digests.get(name) != _digest(folder / name)]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return names


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
