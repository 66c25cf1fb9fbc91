"""A whole report: pages for the teacher, each student, the owner of the exercises and the engineer, and tables."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from dllm.analysis.comparison import Comparison
from dllm.analysis.exercises import WRONG_KEY, Review, review_exercises
from dllm.analysis.standing import Standing
from dllm.bank.mastery import DEFAULT_THRESHOLD
from dllm.console import stderr
from dllm.data.retests import find_retest
from dllm.diagnosis.published.predictor import NoMasteryError
from dllm.errors import DllmError
from dllm.files import Location
from dllm.model import Model
from dllm.reports import tables
from dllm.reports.engineer import engineer_values
from dllm.reports.exercises import exercise_values
from dllm.reports.folder import REPORT
from dllm.reports.page import natural_key, natural_order, render
from dllm.reports.students import StudentPages
from dllm.reports.teacher import teacher_values
from dllm.settings import Settings

MOST_STUDENTS = 20_000
"""On the teacher's page and in the table of mastery."""
MOST_STUDENT_FILES = 500


class ReportSettings(Settings):
    threshold: float = Field(DEFAULT_THRESHOLD, gt=0, lt=1)
    """A concept is mastered when mastery is above this."""
    students: list[str] = Field([])
    """Ids of students whose pages are written as files, even where there are too many to write everyone's."""
    formats: list[Literal["csv", "xlsx", "parquet"]] = Field([])
    """Write every table whole, in these formats. By default, the formats and the rows suit a table's length."""
    keep_copies: bool = False
    """Whether the engineer's page leads with the figures that include copied students."""


USUAL = ReportSettings()


def write_report(model: Model, out: Location, settings: ReportSettings = USUAL) -> None:
    """Writes the folder whole or not at all. Its index.html says what the model couldn't give, and why."""
    REPORT.check(out)
    asked, bank, held = _positions(model, settings.students), model.predictor.bank, len(model.students)
    covered = np.union1d(np.arange(min(held, MOST_STUDENTS)), asked)
    review = standing = comparison = None
    suspects: list[str] = []
    if held:
        stderr.print("Looking at the exercises and the students")
        review = review_exercises(bank, model.dataset) if bank else None
        trusted = review.findings != WRONG_KEY if review else np.ones(len(model.curriculum.exercises), bool)
        suspects = sorted(model.curriculum.exercises.index[~trusted], key=natural_key)
        with suppress(NoMasteryError):
            standing = Standing.of(model, covered, settings.threshold, trusted)
        stderr.print("Comparing the model with plain IRT")
        comparison = Comparison.of(model, settings.keep_copies)

    answered_only = not settings.formats and len(covered) * len(model.curriculum.concepts) > tables.MOST_MASTERY_ROWS
    exports = _tables(model, standing, review, answered_only)
    with REPORT.writing(out) as folder:
        pages: dict[str, dict[str, Any]] = {}
        if bank and standing:
            with_files = np.arange(held) if held <= MOST_STUDENT_FILES else np.searchsorted(covered, asked)
            pages["teacher"] = _teacher(standing, set(with_files.tolist()), folder / "students")
        if bank:
            pages["exercises"] = exercise_values(model.dataset, exports["exercises"], review)
            exports["exercises"] = exports["exercises"].iloc[natural_order(exports["exercises"]["exercise"])]
        pages["engineer"] = engineer_values(model, standing, comparison)
        files = tables.export(exports, folder, settings.formats)
        pages["index"] = {"files": files, "answered_only": answered_only, "whole": bool(settings.formats)}
        shared = {
            "card": model.card,
            "held": held,
            "covered": len(covered),
            "has_bank": bool(bank),
            "suspects": suspects,
            "retest": find_retest(model.dataset.responses) if held else None,
        }
        for name, values in pages.items():
            page = render(f"{name}.html", page=name, pages=pages, **shared, **values)
            (folder / f"{name}.html").write_text(page, encoding="utf-8")


def _positions(model: Model, students: list[str]) -> np.ndarray:
    position = model.students.get_indexer(pd.Index(students, dtype="str").str.strip())
    if (position < 0).any():
        raise DllmError(f"The model holds no student with the id {students[position.argmin()]!r}.")
    return position


def _tables(
    model: Model, standing: Standing | None, review: Review | None, answered_only: bool
) -> dict[str, pd.DataFrame]:
    exports = {}
    if standing:
        exports["mastery"] = tables.mastery_rows(standing, answered_only)
    if model.predictor.bank:
        exports["exercises"] = tables.exercise_rows(model, review)
    if review:
        exports["guesses-and-slips"] = tables.unexpected_rows(model.dataset, review)
    return exports


def _teacher(standing: Standing, with_files: set[int], folder: Path) -> dict[str, Any]:
    students = StudentPages(standing)
    for student in with_files:
        folder.mkdir(exist_ok=True)
        (folder / students.file_name(student)).write_text(students.page(student), encoding="utf-8")
    return teacher_values(students, with_files)
