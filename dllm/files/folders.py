"""Folders that dllm writes whole. One is replaced only if nothing of a user's would be lost."""

import hashlib
import json
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dllm.errors import DllmError
from dllm.files.locations import Location, check_writable, exists, files_in, is_folder, local_copy, replacing

FORMAT = 1
LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_replaceable(out: Location, what: str, manifest: str, own_files: Callable[[], Container[str]]) -> None:
    """`own_files` gives the names that may go, and is asked only if the folder holds the `manifest`."""
    check_writable(out)
    if not exists(out):
        return
    if not is_folder(out):
        raise DllmError(f"Can't write {what} as {out}: it is a file, and {what} is a folder.")
    held = [name for name in files_in(out) if Path(name).name not in LEFT_BY_FILE_BROWSERS]
    own = own_files() if manifest in held else ()
    if lost := [name for name in held if name not in own]:
        raise DllmError(
            f"Can't write {what} in {out}: it holds {lost[0]}, which would be lost. Move it, or choose a new folder."
        )


@dataclass(frozen=True)
class SealedFolder:
    """A kind of folder whose files people open and may edit, so its manifest keeps a checksum of each."""

    what: str
    """With its article: `a report`."""
    manifest: str

    def check(self, out: Location) -> None:
        check_replaceable(out, self.what, self.manifest, partial(self._untouched, out))

    @contextmanager
    def writing(self, out: Location) -> Iterator[Path]:
        """Yields an empty folder, which takes `out`'s place once it is whole. It names students, so it is private."""
        with replacing(out) as draft:
            draft.mkdir(mode=0o700)
            yield draft
            (draft / self.manifest).write_text(json.dumps({"format": FORMAT, "sha256": _digests(draft)}))
            self.check(out)

    def _untouched(self, out: Location) -> set[str]:
        with local_copy(out) as folder:
            try:
                written = json.loads((folder / self.manifest).read_bytes())["sha256"]
                return {self.manifest, *(name for name, _ in written.items() & _digests(folder).items())}
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                return set()


def _digests(folder: Path) -> dict[str, str]:
    digests = {}
    for name in files_in(folder):
        with (folder / name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests
