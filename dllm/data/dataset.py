"""A data set in memory. Ids are kept in indexes, and everything else refers to them by position."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from dllm.data.sorting import sort_responses
from dllm.data.threads import BLOCK_ROWS
from dllm.errors import DllmError


@dataclass(frozen=True, eq=False)
class Responses:
    """One entry a response, sorted by student, then time, exercise and outcome, so that row order never matters."""

    student: np.ndarray
    """int64 positions among the students."""
    exercise: np.ndarray
    """int64 positions among the curriculum's exercises."""
    correct: np.ndarray
    """bool."""
    time: np.ndarray
    """float64: `order`, or `timestamp` as seconds since 1970. NaN where the log has neither."""

    def __len__(self) -> int:
        return len(self.student)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.student[rows], self.exercise[rows], self.correct[rows], self.time[rows])

    def __add__(self, other: Self) -> Self:
        columns = (np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        return type(self)(*columns).sorted()

    def sorted(self) -> Self:
        return type(self)(*sort_responses(self.student, self.exercise, self.correct, self.time))

    def blocks(self) -> Iterator[Self]:
        """A few whole students at a time, so that a pass over a long log stays in the processor's cache."""
        starts = np.unique(np.searchsorted(self.student, self.student[::BLOCK_ROWS]))
        return (self[start:end] for start, end in pairwise([*starts, len(self)]))

    def starts(self, students: int) -> np.ndarray:
        """The row at which each of so many students starts, and that at which the last ends."""
        return np.searchsorted(self.student, np.arange(students + 1))

    def of_students(self, students: np.ndarray) -> Self:
        """The responses of these sorted, distinct students, who are renumbered from zero."""
        first = np.searchsorted(self.student, students)
        counts = np.searchsorted(self.student, students, side="right") - first
        rows = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
        return replace(self[rows], student=np.repeat(np.arange(len(students)), counts))

    @property
    def ordered(self) -> bool:
        """Whether any student answered at two different times."""
        return bool(np.any((self.student[1:] == self.student[:-1]) & (self.time[1:] > self.time[:-1])))

    def later(self) -> int:
        """How many responses were given after their student's first time."""
        starts = np.flatnonzero(np.append(True, self.student[1:] != self.student[:-1])[: len(self)])
        return int(np.count_nonzero(self.time > self.time[starts].repeat(np.diff(starts, append=len(self)))))

    def without_order(self) -> Self:
        return replace(self, time=np.full(len(self), np.nan)).sorted()

    def first_rows(self) -> np.ndarray:
        """For each pair of student and exercise, in their order, the first row that has it."""
        return np.unique(self.student * (self.exercise.max(initial=0) + 1) + self.exercise, return_index=True)[1]

    def places(self) -> np.ndarray:
        """For each response, how many of its student's rows come before it."""
        return np.arange(len(self)) - np.searchsorted(self.student, self.student)

    def ages(self) -> np.ndarray:
        """For each response, how many answers its student gave at a later time. Undated answers are the latest."""
        time = np.nan_to_num(self.time, nan=np.finfo(float).max)
        ends_student = np.diff(self.student, append=-1) != 0
        ends_moment = ends_student | (time != np.roll(time, -1))
        return _next_true(ends_student) - _next_true(ends_moment)

    def progress(self) -> np.ndarray:
        """For each response, the share of its student's answers that were given at an earlier time."""
        rows, places = np.arange(len(self)), self.places()
        starts_moment = (np.diff(self.ages(), prepend=-1) != 0) | (places == 0)
        earlier = places[np.maximum.accumulate(rows * starts_moment)]
        return earlier / np.bincount(self.student)[self.student]


def can_forecast(later: int, responses: int) -> bool:
    """A log in which most answers share their student's first time, or have none, can't be cut by time."""
    return 2 * later >= max(responses, 1)


def _next_true(flags: np.ndarray) -> np.ndarray:
    return np.flatnonzero(flags)[np.cumsum(flags) - flags]


@dataclass(frozen=True, eq=False)
class Curriculum:
    """All that a data set says about exercises and concepts. It holds nothing about students."""

    exercises: pd.DataFrame
    """Indexed by sorted `exercise` id: text, options (a JSON list, as text), answer, seconds, and active (bool).
    Every column is present; what isn't known is missing."""
    concepts: pd.DataFrame
    """Indexed by sorted `concept` id, for the concepts of the Q-matrix: name (the id where none is given)."""
    q_matrix: sparse.csr_array
    """Exercises by concepts, float32 ones. Every row and every column has at least one."""
    prerequisites: sparse.csr_array
    """Concepts by concepts: a one at [i, j] if i is a prerequisite of j."""
    ancestors: sparse.csr_array
    """Concepts by the subjects above them in the tree: a one for each ancestor. No columns without a tree."""

    def positions(self, exercises: Iterable[str]) -> np.ndarray:
        codes, ids = pd.factorize(pd.Series(exercises, dtype="str"), use_na_sentinel=False)
        position = self.exercises.index.get_indexer(ids)
        if len(unknown := ids[position < 0]):
            others = f", nor {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
            raise DllmError(
                f"The model doesn't know the exercise {unknown[0]!r}{others}. It knows those in its Q-matrix."
            )
        return position[codes]


@dataclass(frozen=True, eq=False)
class Dataset:
    students: pd.Index
    """Sorted ids."""
    curriculum: Curriculum
    responses: Responses
    roster: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed like `students`, with whichever of these the data gave: the text columns name, class and group, and the
    floats marks and maximum, which are a student's raw total in a gradebook and the most that it could be."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "roster", self.roster.reindex(self.students))

    def of_students(self, students: np.ndarray) -> Self:
        """The data set of the students at these sorted, distinct positions."""
        return replace(self, students=self.students[students], responses=self.responses.of_students(students))
