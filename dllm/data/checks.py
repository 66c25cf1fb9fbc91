"""What was read from a data set, and what is odd about it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dllm.console import stderr
from dllm.data.dataset import Dataset
from dllm.data.reading import read_dataset
from dllm.data.settings import AUTOMATIC, ReadSettings
from dllm.data.sources import Account, DataSource, examples

FEW_ANSWERS = 5
ENOUGH_TO_JUDGE = 20


@dataclass(frozen=True)
class Report:
    students: int
    exercises: int
    concepts: int
    responses: int
    correct_rate: float
    repeats: int
    """Second and later responses of one student to one exercise."""
    prerequisites: int
    ordered: bool
    used: dict[str, str]
    """Where each table came from."""
    ignored: list[str]
    notes: list[str]
    """What was left out or merged."""
    warnings: list[str]
    """What is odd."""

    def text(self) -> str:
        lines = [
            f"{self.students:,} students, {self.exercises:,} exercises, {self.concepts:,} concepts, "
            f"{self.prerequisites:,} prerequisites",
            f"{self.responses:,} responses, {self.correct_rate:.1%} correct, {self.repeats:,} repeats",
            "The log is ordered, and is modelled to forecast what comes next."
            if self.ordered
            else "The log is unordered: no student answered at two different times.",
        ]
        sections = {
            "Read": [f"{name}: {source}" for name, source in self.used.items() if source != name],
            "Ignored": self.ignored,
            "Left out or merged": self.notes,
            "Odd": self.warnings,
        }
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def check_dataset(source: DataSource, how: ReadSettings = AUTOMATIC) -> tuple[Dataset, Report]:
    account = Account()
    dataset = read_dataset(source, how, account)
    curriculum, responses = dataset.curriculum, dataset.responses
    pairs = np.sort(responses.student * len(curriculum.exercises) + responses.exercise)
    return dataset, Report(
        students=len(dataset.students),
        exercises=len(curriculum.exercises),
        concepts=len(curriculum.concepts),
        responses=len(responses),
        correct_rate=float(responses.correct.mean()),
        repeats=int((pairs[1:] == pairs[:-1]).sum()),
        prerequisites=curriculum.prerequisites.nnz,
        ordered=responses.ordered,
        warnings=list(_oddities(dataset)),
        **vars(account),
    )


def _oddities(dataset: Dataset) -> Iterator[str]:
    curriculum, responses = dataset.curriculum, dataset.responses
    exercises, concepts = curriculum.exercises.index, curriculum.concepts.index
    answers = np.bincount(responses.exercise, minlength=len(exercises))
    right = np.bincount(responses.exercise[responses.correct], minlength=len(exercises))
    few = np.bincount(responses.student) < FEW_ANSWERS
    judged = answers >= ENOUGH_TO_JUDGE
    suspects = {
        f"Students with fewer than {FEW_ANSWERS} answers": dataset.students[few],
        "Students whose ids differ only in case or spacing, and count as different": _lookalikes(dataset.students),
        "Exercises whose ids differ only in case or spacing, and count as different": _lookalikes(exercises),
        "Concepts whose ids differ only in case or spacing, and count as different": _lookalikes(concepts),
        "Exercises that nobody answered": exercises[answers == 0],
        "Concepts that nobody answered": concepts[answers @ curriculum.q_matrix == 0],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all wrong": exercises[judged & (right == 0)],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all right": exercises[judged & (right == answers)],
    }
    yield from (f"{what}: {examples(ids)}." for what, ids in suspects.items() if len(ids))
    if right.sum() in (0, len(responses)):
        yield f"Every response is {'right' if right.any() else 'wrong'}, so nothing tells students apart."
    # Equal rows are neighbours. Undated ones never compare equal, and are ordinary repeats.
    copies = np.logical_and.reduce([column[1:] == column[:-1] for column in vars(responses).values()]).sum()
    if copies:
        yield f"Responses that equal another, time included (each counts; was a file joined twice?): {copies:,}."


def _lookalikes(ids: pd.Index) -> pd.Index:
    return ids[ids.str.normalize("NFKC").str.lower().str.replace(r"\s", "", regex=True).duplicated(keep=False)]


def read_aloud(source: DataSource, how: ReadSettings) -> Dataset:
    """Reads a data set, and prints its check to stderr."""
    dataset, report = check_dataset(source, how)
    stderr.print(report.text())
    return dataset
