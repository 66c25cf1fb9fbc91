"""A sweep's folder, on a disk or on S3: its record, its page, the best settings and the winner's model."""

from pathlib import Path

from pydantic import ValidationError

from dllm.errors import DllmError
from dllm.evaluation.sweep.record import Sweep
from dllm.files import Location, absolute, check_writable, exists, files_in, is_folder, is_url, local_copy, replacing
from dllm.reports.sweep import sweep_page

RECORD, PAGE, BEST, MODEL = "sweep.json", "sweep.html", "best.yaml", "model"


class SweepFolder:
    def __init__(self, location: Location):
        self.location = absolute(location)
        if exists(self.location) and not is_folder(self.location):
            raise DllmError(f"{self.location} is a file, and a sweep needs a folder.")
        check_writable(self / RECORD)

    def __truediv__(self, name: str) -> str:
        return f"{self.location}/{name}"

    @property
    def page_link(self) -> str:
        return self / PAGE if is_url(self.location) else Path(self / PAGE).as_uri()

    def resume(self, fresh: Sweep) -> Sweep:
        """The sweep that is here, if it is this one, or else `fresh`. Nobody else's files are ever replaced."""
        if not exists(self / RECORD):
            if taken := [name for name in files_in(self.location) if name.startswith((PAGE, "best", f"{MODEL}/"))]:
                raise DllmError(f"{self.location} holds {taken[0]}, which a sweep could replace. Give another folder.")
            return fresh
        try:
            with local_copy(self / RECORD) as file:
                held = Sweep.model_validate_json(file.read_bytes())
        except (OSError, ValidationError):
            raise DllmError(f"{self / RECORD} isn't a sweep's record of format 1. Give another folder.") from None
        if not any(trial.state in ("stopped", "finished") for trial in held.trials):
            return fresh
        if differences := held.differences(fresh):
            raise DllmError(
                f"{self.location} holds a sweep that differs from this one in its {' and '.join(differences)}. "
                "Repeat its command to resume it, or give another folder."
            )
        return held

    def save_record(self, sweep: Sweep) -> None:
        self._write(RECORD, sweep.model_dump_json(indent=1))

    def save_findings(self, sweep: Sweep) -> None:
        self._write(PAGE, sweep_page(sweep))
        best = {f"best-noise-{100 * noise:g}.yaml": trial.candidate for noise, trial in sweep.best_by_level().items()}
        for name, candidate in (best | {BEST: sweep.winner()}).items():
            if candidate:
                self._write(name, sweep.settings_file(candidate))

    def _write(self, name: str, text: str) -> None:
        with replacing(self / name) as draft:
            draft.write_text(text, encoding="utf-8")
