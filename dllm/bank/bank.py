"""The bank: what is known of each exercise, and of how concepts go together."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from dllm.bank.cells import Cells, Columns
from dllm.bank.exercises import Exercises
from dllm.bank.mastery import MasteryCurves
from dllm.bank.posterior import Posterior, Prior
from dllm.bank.propagation import Sites
from dllm.data.dataset import Responses


@dataclass(frozen=True, eq=False)
class Bank:
    shares: sparse.csr_array
    """Exercises by concepts. An exercise calls on the mean ability of its concepts."""
    exercises: Exercises
    prior: Prior
    answers: Tensor
    """How many answers each exercise's parameters rest on."""
    guess_sd: Tensor
    slip_sd: Tensor
    half_life: Tensor
    """An answer counts half once the student has given this many later ones. Infinite if order doesn't matter."""

    @property
    def device(self) -> torch.device:
        return self.answers.device

    @cached_property
    def curves(self) -> MasteryCurves:
        return MasteryCurves(self.shares, Exercises(*(values.cpu() for values in vars(self.exercises).values())))

    def absorb(self, history: Responses, students: int) -> Posterior:
        """The beliefs about students 0 to `students` - 1."""
        weight = 1 / (1 + torch.as_tensor(history.ages(), device=self.device) / self.half_life)
        return Sites(history, students, self.shares, weight).settle(self.prior, self.exercises)

    def predict(self, posterior: Posterior, student: np.ndarray, exercise: np.ndarray) -> np.ndarray:
        cells = Cells(student, exercise, Columns(self.shares, self.device))
        exercises = self.exercises[torch.as_tensor(exercise, device=self.device)]
        return exercises.chance(*posterior.at(cells).of_pairs(cells)).cpu().numpy()

    def tensors(self) -> dict[str, Tensor]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        return own | vars(self.exercises) | vars(self.prior)

    @classmethod
    def restore(cls, shares: sparse.csr_array, tensors: dict[str, Tensor]) -> Self:
        rest = dict(tensors)
        exercises = Exercises(*(rest.pop(field.name) for field in fields(Exercises)))
        prior = Prior(*(rest.pop(field.name) for field in fields(Prior)))
        return cls(shares, exercises, prior, **rest)
