"""What a student's answers add up to: overall, on an exercise's concepts, and on the exercise itself."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from dllm.bank.cells import Cells, Columns, Positions, sum_into
from dllm.data.dataset import Responses
from dllm.training.collective import total

HALF_LIVES = (1, 4, 16)
"""In an ordered log, each tally is kept again with answers fading at these rates."""
PRIOR_ANSWERS = 4
"""A rate is smoothed as if it had this many more answers, at the rate of the level above."""
SCOPES, PER_TALLY = 3, 5
EXERCISE_FEATURES = PER_TALLY + 1


def tally_width(ordered: bool) -> int:
    return SCOPES * PER_TALLY * (1 + ordered * len(HALF_LIVES))


class Tallies:
    """Each method takes the answers that are `visible`, as ones and zeros."""

    def __init__(
        self, history: Responses, students: int, shares: sparse.csr_array, ordered: bool, device: torch.device
    ):
        self._students, self._exercises = students, shares.shape[0]
        overall = sparse.csr_array(np.ones((self._exercises, 1), np.float32))
        itself = sparse.eye_array(self._exercises, dtype=np.float32, format="csr")
        self.student, self.exercise = (torch.as_tensor(v, device=device) for v in (history.student, history.exercise))
        self.correct = torch.as_tensor(history.correct, device=device).float()
        self._scopes = [Columns(scope, device) for scope in (overall, shares, itself)]
        self._cells = [Cells(self.student, self.exercise, scope) for scope in self._scopes]
        self._ages = torch.as_tensor(history.ages(), device=device).float() if ordered else None
        self._fading = torch.tensor([0.0] + [math.log(2) / life for life in HALF_LIVES], device=device)

    def by_exercise(self, values: Tensor) -> Tensor:
        return sum_into(values, self.exercise, self._exercises)

    def strength(self, visible: Tensor, expected: Tensor) -> Tensor:
        """For each answer, how far its student's other answers were above what their exercises lead one to expect."""
        surprise, strength = self._surprise(expected) * visible, torch.zeros_like(visible)
        for cells in self._cells[:2]:
            amount, count = (cells.to_pairs(cells.to_cells(own, power=0)) - own for own in (surprise, visible))
            strength = _smoothed(amount, count, strength, 2 * PRIOR_ANSWERS)
        return strength * visible

    def count(self, visible: Tensor, expected: Tensor) -> list[Tensor]:
        """For each scope's cells: right answers, wrong ones, and right ones beyond each exercise's `expected` rate."""
        weight = visible[None]
        if self._ages is not None:
            hidden = sum_into(1 - visible, self.student, self._students).index_select(0, self.student)
            ages = (self._ages - hidden).clamp(0, 80)  # any older, and the weights would be slow denormal numbers
            weight = visible * torch.exp(-ages * self._fading[:, None])
        outcomes = torch.stack([self.correct, 1 - self.correct, self._surprise(expected)])
        signals = (outcomes[:, None] * weight).flatten(0, 1).T
        return [cells.to_cells(signals, power=0) for cells in self._cells]

    def features(self, counts: list[Tensor], student: Positions, exercise: Positions) -> Tensor:
        described = []
        for scope, cells, values in zip(self._scopes, self._cells, counts, strict=True):
            asked = Cells(student, exercise, scope)
            described.append(asked.to_pairs(_describe(asked.look_up(cells, values))))
        return torch.cat(described, dim=1)

    def _surprise(self, expected: Tensor) -> Tensor:
        return self.correct - expected.index_select(0, self.exercise)


def tally_exercises(parts: Sequence[Tallies], visible: Sequence[Tensor], shares: Tensor) -> tuple[Tensor, Tensor]:
    """Over all parts and workers: each exercise's smoothed rate of right answers, and its features."""

    def summed(values_of: Callable[[Tallies, Tensor], Tensor]) -> Tensor:
        sums = (part.by_exercise(values_of(part, shown)) for part, shown in zip(parts, visible, strict=True))
        return total(reduce(torch.add, sums))

    right, answers = summed(lambda part, shown: part.correct * shown), summed(lambda _, shown: shown)
    overall = _smoothed(right.sum(), answers.sum(), 0.5)
    by_concept = _smoothed(shares.T @ right, shares.T @ answers, overall)
    expected = _smoothed(right, answers, shares @ by_concept)
    # An exercise is harder than its rate suggests if those who answered it do well elsewhere.
    counts = torch.stack([right, answers - right, summed(lambda part, shown: part.strength(shown, expected))], dim=1)
    return expected, torch.cat([_describe(counts), expected.logit(1e-4)[:, None]], dim=1)


def _smoothed(amount: Tensor, count: Tensor, prior: Tensor | float, weight: float = PRIOR_ANSWERS) -> Tensor:
    return (amount + weight * prior) / (count + weight)


def _describe(tally: Tensor) -> Tensor:
    """Features of about unit size, which are zero for an empty tally and tell small counts apart."""
    right, wrong, surprise = tally.chunk(3, dim=1)
    counts = torch.cat([right, wrong], dim=1)
    return torch.cat([counts.log1p() / 2, -(-counts / 2).expm1(), 4 * _smoothed(surprise, right + wrong, 0.0)], dim=1)
