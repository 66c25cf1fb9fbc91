"""Each answer beside what the student's other answers say of their ability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from dllm.bank.bank import Bank
from dllm.bank.propagation import Sites
from dllm.data.dataset import Responses


@dataclass(frozen=True, eq=False)
class JudgedAnswers:
    """An entry a response. The ability leaves that response out, or every exercise would seem to discriminate."""

    responses: Responses
    mean: np.ndarray
    variance: np.ndarray
    chance: np.ndarray
    """Of a right answer."""

    @classmethod
    def of(cls, bank: Bank, responses: Responses, trust: np.ndarray) -> Self:
        """`trust` is how much each exercise's answers count towards ability."""
        students = int(responses.student.max(initial=0)) + 1
        weight = torch.as_tensor(trust[responses.exercise], dtype=torch.float32)
        sites = Sites(responses, students, bank.shares, weight)
        answered = bank.exercises[sites.exercise]
        mean, variance = sites.refine(sites.settle(bank.prior, bank.exercises), answered)
        return cls(responses, mean.numpy(), variance.numpy(), answered.chance(mean, variance).numpy())

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def sum_by(self, column: np.ndarray, shape: tuple[int, int], values: np.ndarray | None = None) -> np.ndarray:
        """Exercises by columns: the sum of `values`, or the number of answers."""
        cell = self.responses.exercise * shape[1] + column
        return np.bincount(cell, values, shape[0] * shape[1]).reshape(shape)
