"""What was read from a data set, and what is odd about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csgraph

from dllm.console import stderr
from dllm.data.account import Account, examples
from dllm.data.copies import find_copies
from dllm.data.dataset import Curriculum, Dataset, can_forecast
from dllm.data.reading import read_dataset
from dllm.data.settings import AUTOMATIC, ReadSettings
from dllm.data.sources import GRADEBOOK, DataSource
from dllm.data.threads import together

UNSEEN = "[\\s\\x00\u200b\ufeff]|\\.0?$"
"""What tells two ids apart without a reader's noticing."""
LISTED = 20
FEW_ANSWERS = 5
ENOUGH_TO_JUDGE = 20
FEW_STUDENTS = 20
FEW_RESPONSES = 500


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
    forecasts: bool
    """Whether enough of it is ordered to be cut by time."""
    copies: int
    """Students whose answers are a copy of another's."""
    layout: str
    """What the responses were recognised as."""
    columns: list[str]
    """How each column was read."""
    blanks: int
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
            if self.forecasts
            else "The log is ordered, but most answers share their student's first time: it is modelled as unordered."
            if self.ordered
            else "The log is unordered: no student answered at two different times.",
        ]
        lines += [f"Blank marks: {self.blanks:,}."] * (self.layout == GRADEBOOK)
        sections = {
            f"Read as {self.layout}": [f"{name}: {source}" for name, source in self.used.items() if source != name],
            "Columns": self.columns,
            "Ignored": self.ignored[:LISTED]
            + [f"and {len(self.ignored) - LISTED:,} more"] * (len(self.ignored) > LISTED),
            "Left out or merged": self.notes,
            "Odd": self.warnings,
        }
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


class Tally(NamedTuple):
    wrong: np.ndarray
    """For each exercise."""
    right: np.ndarray
    repeats: int
    equal: int
    """Responses that equal another, time included."""
    later: int


def check_dataset(source: DataSource, how: ReadSettings = AUTOMATIC) -> tuple[Dataset, Report]:
    account = Account()
    dataset = read_dataset(source, how, account)
    curriculum, responses = dataset.curriculum, dataset.responses
    tally, found = together(len(responses), lambda: _tally(dataset), lambda: find_copies(dataset))
    copies = dataset.students[found]
    account.warnings += [*_oddities(dataset, tally, copies), *_curriculum_oddities(curriculum)]
    return dataset, Report(
        students=len(dataset.students),
        exercises=len(curriculum.exercises),
        concepts=len(curriculum.concepts),
        responses=len(responses),
        correct_rate=float(tally.right.sum() / len(responses)),
        repeats=tally.repeats,
        prerequisites=curriculum.prerequisites.nnz,
        ordered=tally.later > 0,
        forecasts=can_forecast(tally.later, len(responses)),
        copies=len(copies),
        **vars(account),
    )


def read_aloud(source: DataSource, how: ReadSettings) -> Dataset:
    """Reads a data set, and prints its check to stderr."""
    dataset, report = check_dataset(source, how)
    stderr.print(report.text())
    return dataset


def _tally(dataset: Dataset) -> Tally:
    exercises = len(dataset.curriculum.exercises)
    outcomes, repeats, equal, later = np.zeros(2 * exercises, np.int64), 0, 0, 0
    for block in dataset.responses.blocks():
        np.add.at(outcomes, 2 * block.exercise + block.correct, 1)
        later += block.later()
        pairs = block.student * exercises + block.exercise
        # Equal rows are neighbours. Undated ones never compare equal, and are ordinary repeats.
        again = np.flatnonzero(pairs[1:] == pairs[:-1])
        equal += int(
            ((block.time[again] == block.time[again + 1]) & (block.correct[again] == block.correct[again + 1])).sum()
        )
        if (pairs[1:] < pairs[:-1]).any():
            pairs.sort()
        repeats += int(np.count_nonzero(pairs[1:] == pairs[:-1]))
    return Tally(outcomes[::2], outcomes[1::2], repeats, equal, later)


def _oddities(dataset: Dataset, tally: Tally, copies: pd.Index) -> Iterator[str]:
    curriculum, responses = dataset.curriculum, dataset.responses
    exercises, concepts = curriculum.exercises.index, curriculum.concepts.index
    if len(copies):
        yield (
            f"Students whose answers are a copy of another's: {len(copies):,} ({examples(copies)}). "
            "They flatter any score, so evaluate leads with the one without them."
        )
    if len(dataset.students) < FEW_STUDENTS or len(responses) < FEW_RESPONSES:
        yield (
            f"Too little data for firm conclusions (under {FEW_STUDENTS} students or {FEW_RESPONSES} responses): "
            "expect wide intervals."
        )
    wrong, right = tally.wrong, tally.right
    answers = wrong + right
    few = np.diff(np.searchsorted(responses.student, np.arange(len(dataset.students) + 1))) < FEW_ANSWERS
    judged = answers >= ENOUGH_TO_JUDGE
    suspects = {
        f"Students with fewer than {FEW_ANSWERS} answers": dataset.students[few],
        "Students whose ids differ only in case or spacing, and count as different": _lookalikes(dataset.students),
        "Exercises whose ids differ only in case or spacing, and count as different": _lookalikes(exercises),
        "Concepts whose ids differ only in case or spacing, and count as different": _lookalikes(concepts),
        "Exercises that nobody answered": exercises[answers == 0],
        f"Exercises with fewer than {FEW_ANSWERS} answers": exercises[(answers > 0) & (answers < FEW_ANSWERS)],
        "Concepts that nobody answered": concepts[answers @ curriculum.q_matrix == 0],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all wrong": exercises[judged & (right == 0)],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all right": exercises[judged & (wrong == 0)],
    }
    yield from (f"{what}: {examples(ids)}." for what, ids in suspects.items() if len(ids))
    if not (right.any() and wrong.any()):
        yield f"Every response is {'right' if right.any() else 'wrong'}, so nothing tells students apart."
    if equal := tally.equal:
        yield f"Responses that equal another, time included (each counts; was a file joined twice?): {equal:,}."


def _curriculum_oddities(curriculum: Curriculum) -> Iterator[str]:
    concepts, q_matrix = curriculum.concepts.index, curriculum.q_matrix
    _, cycle = csgraph.connected_components(curriculum.prerequisites, connection="strong")
    exercise_set = np.random.default_rng(0).integers(2**40, size=q_matrix.shape[0]) @ q_matrix.astype(np.int64)
    for what, label in (
        ("Prerequisites that form a cycle", cycle),
        ("Concepts that the Q-matrix can't tell apart, since they have the same exercises", exercise_set),
    ):
        shared = pd.Index(label).duplicated(keep=False)
        groups = [examples(group) for group in concepts[shared].groupby(label[shared]).values()]
        if groups:
            yield f"{what}: {'; '.join(sorted(groups)[:5])}{f'; and {len(groups) - 5:,} more' * (len(groups) > 5)}."


def _lookalikes(ids: pd.Index) -> pd.Index:
    plain = (ids if ids.str.isascii().all() else ids.str.normalize("NFKC")).str.lower()
    plain = pd.Index(pc.replace_substring_regex(pa.array(plain), UNSEEN, "").to_pandas())
    return ids[:0] if plain.equals(ids) else ids[plain.duplicated(keep=False)]
