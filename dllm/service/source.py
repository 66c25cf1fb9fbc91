"""Where the served model comes from: a folder, which may be saved again, or an alias, which may be moved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from dllm.errors import DllmError
from dllm.files import absolute, filesystem, in_registry, is_url
from dllm.model import Model
from dllm.model.folder import MANIFEST, STUDENTS
from dllm.runtime import models, tracking


class Release(NamedTuple):
    stamp: str
    """Changes when the source does."""
    model: Model


Fetch = Callable[[str | None], Release | None]
"""Given the stamp of what the caller has, returns what the source holds if that is something else."""


@dataclass(frozen=True)
class Source:
    name: str

    @classmethod
    def of(cls, model: str) -> Self:
        """Means the same in every process. A link stays a link, since it may be pointed elsewhere."""
        if in_registry(model):
            return cls(model)
        return cls(absolute(model) if is_url(model) else str(Path(model).expanduser().absolute()))

    def fetch(self, known: str | None) -> Release | None:
        registered = in_registry(self.name)
        stamp = tracking.resolve(self.name) if registered else self._saved_at()
        return None if stamp == known else Release(stamp, models.load(stamp if registered else self.name))

    def _saved_at(self) -> str:
        files, folder = filesystem(self.name)
        try:
            manifests = files.get_file_info([f"{folder}/{MANIFEST}", f"{folder}/{STUDENTS}/{MANIFEST}"])
        except OSError as error:
            raise DllmError(f"Can't read the model at {self.name}: {error}") from None
        return repr([(manifest.mtime_ns, manifest.size) for manifest in manifests])
