"""Where each student stands on each concept, and what they should practise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from dllm.analysis.weaknesses import FEWEST_ANSWERS, SURE, weakness_chances
from dllm.assessment.advice import ready_to_practise
from dllm.bank.mastery import Mastery
from dllm.data.dataset import Dataset
from dllm.model import Model

PRACTISE, UNSURE, SECURE = range(3)
CLEAR = 0.75
"""How probable it must be that mastery is above the threshold, or below it, for a verdict."""
SUGGESTIONS = 3


@dataclass(frozen=True, eq=False)
class Standing:
    """Arrays are students by concepts."""

    dataset: Dataset
    threshold: float
    mastery: Mastery
    answers: np.ndarray
    right: np.ndarray
    weakness: np.ndarray
    """The probability of a specific weakness. NaN where it can't be judged."""
    trusted: np.ndarray
    """For each exercise, whether its key is above suspicion."""

    @classmethod
    def of(cls, model: Model, students: np.ndarray, threshold: float, trusted: np.ndarray) -> Self:
        """`students` are sorted, distinct positions among the model's."""
        mastery = model.predictor.mastery(model.dataset.responses, students, threshold)
        dataset = model.dataset.of_students(students)
        responses, q_matrix = dataset.responses, dataset.curriculum.q_matrix
        pairs, shape = (responses.student, responses.exercise), (len(students), q_matrix.shape[0])
        answers, right = (
            (sparse.csr_array((counted.astype(np.int32), pairs), shape) @ q_matrix.astype(np.int32)).toarray()
            for counted in (np.ones(len(responses)), responses.correct)
        )
        weakness = np.full(answers.shape, np.nan, np.float32)
        if bank := model.predictor.bank:
            weakness = weakness_chances(bank, responses, len(students), trusted)
        return cls(dataset, threshold, mastery, answers, right, weakness, trusted)

    @cached_property
    def weak(self) -> np.ndarray:
        """To be a little less than perfect on one concept is no weakness."""
        return (self.weakness >= SURE) & (self.right < self.threshold * self.answers)

    @cached_property
    def level(self) -> np.ndarray:
        """PRACTISE, UNSURE or SECURE.

        The other concepts move this one's mastery. Still, a weakness is never secure, and full marks need no practice.
        """
        chance = self.mastery.p_mastered
        return ((chance > 1 - CLEAR) | self.faultless).astype(np.int8) + ((chance >= CLEAR) & ~self.weak)

    @cached_property
    def faultless(self) -> np.ndarray:
        return (self.right == self.answers) & ~self.thin

    @cached_property
    def thin(self) -> np.ndarray:
        return self.answers < FEWEST_ANSWERS

    @cached_property
    def overall(self) -> np.ndarray:
        return self.mastery.mastery.mean(axis=1)

    @cached_property
    def suggestions(self) -> list[list[int]]:
        """For each student, the concepts to practise next.

        Weaknesses come first. Then come the unmastered concepts whose prerequisites are in place: those that they have
        met, lowest first, and the others, nearest first. Last come those that are probably mastered, but not securely.
        """
        mastery, chance, met = self.mastery.mastery, self.mastery.p_mastered, self.answers > 0
        # A prerequisite that is only guessed to be weak holds back nothing that the student is already working on.
        resume, begin = (
            ready_to_practise(self.dataset.curriculum, each) for each in (np.where(met, chance, 1), chance)
        )
        nearly = met & (chance >= 0.5) & (self.level == UNSURE)
        turn = np.select([self.weak, resume, begin, nearly], [mastery - 1, mastery, 2 - mastery, 2 + mastery], 9)
        turn[self.faultless] = 9
        first = np.argsort(turn, axis=1)[:, :SUGGESTIONS]
        return [row[due].tolist() for row, due in zip(first, np.take_along_axis(turn, first, 1) < 9, strict=True)]
