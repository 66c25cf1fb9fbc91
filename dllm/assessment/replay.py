"""Real students, replayed: a test asks from some of their recorded answers, and the rest check what it learned."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from dllm.assessment.eligibility import askable_exercises
from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.selectors import Scorer
from dllm.assessment.sitting import Sitting
from dllm.data.dataset import Responses

ASKABLE_SHARE = 0.8
STUDENTS_AT_ONCE = 128


def first_attempts(responses: Responses) -> Responses:
    return responses[responses.first_rows()].without_order()


@dataclass(frozen=True)
class Recording:
    """Students by slots, padded where a student has fewer answers."""

    exercise: np.ndarray
    correct: np.ndarray
    recorded: np.ndarray
    targets: Responses
    """The answers that can't be asked."""

    @classmethod
    def of(cls, responses: Responses, lots: np.ndarray) -> Self:
        """Students count from zero and answer each exercise once. `lots` has a random number for each answer."""
        responses = responses[np.lexsort((lots, responses.student))]
        counts = np.ceil(ASKABLE_SHARE * np.bincount(responses.student) - 0.5).astype(int)
        askable = responses.places() < counts[responses.student]
        recorded = np.arange(counts.max()) < counts[:, None]
        exercise, correct = np.zeros(recorded.shape, int), np.zeros(recorded.shape, bool)
        exercise[recorded], correct[recorded] = responses.exercise[askable], responses.correct[askable]
        return cls(exercise, correct, recorded, responses[~askable])

    def sitting(
        self, pool: Pool, options: TestOptions, rng: np.random.Generator, scorer: Scorer | None = None
    ) -> Sitting:
        askable = self.recorded & askable_exercises(pool, options)[self.exercise]
        return Sitting(pool, options, pool.start(options), pool.candidates(self.exercise), askable, rng, scorer)

    def respond(self, slot: np.ndarray) -> np.ndarray:
        return self.correct[np.arange(len(slot)), slot]


def recordings(responses: Responses, lots: np.ndarray) -> Iterator[Recording]:
    """In blocks of students with about as many answers, which keeps the padding small."""
    students, counts = np.unique(responses.student, return_counts=True)
    students = students[np.argsort(counts, kind="stable")]
    for start in range(0, len(students), STUDENTS_AT_ONCE):
        block = np.sort(students[start : start + STUDENTS_AT_ONCE])
        yield Recording.of(responses.of_students(block), lots[np.isin(responses.student, block, kind="table")])
