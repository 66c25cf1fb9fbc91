"""Expectation propagation: each answer is stood in for by a Gaussian site, and all sites are refined at once."""

import torch
from scipy import sparse
from torch import Tensor

from dllm.bank.cells import Cells, Columns
from dllm.bank.exercises import Exercises
from dllm.bank.posterior import Evidence, Posterior, Prior
from dllm.data.dataset import Responses

ROUNDS = 8
"""The count is fixed so that a belief doesn't depend on who else is in the batch."""
DAMPING = 0.75
"""How far a site moves towards its new value in one round. Full steps can oscillate."""


class Sites:
    def __init__(self, history: Responses, students: int, shares: sparse.csr_array, weight: Tensor):
        """`weight` is how much each answer counts."""
        self.students, self.weight = students, weight
        self.cells = Cells(history.student, history.exercise, Columns(shares, weight.device))
        self.exercise = torch.as_tensor(history.exercise, device=weight.device)
        self.correct = torch.as_tensor(history.correct).to(weight)
        self._precision, self._shift = weight.new_zeros(2, len(history))
        self._evidence = Evidence(*weight.new_zeros(3, len(self.cells)))

    def posterior(self, prior: Prior) -> Posterior:
        return Posterior(prior, self.cells, self._evidence, self.students)

    def settle(self, prior: Prior, exercises: Exercises) -> Posterior:
        answered = exercises[self.exercise]
        for _ in range(ROUNDS):
            self.refine(self.posterior(prior), answered)
        return self.posterior(prior)

    @torch.no_grad()
    def refine(self, posterior: Posterior, answered: Exercises, fitting: bool = False) -> tuple[Tensor, Tensor]:
        """One round. Returns the mean and variance of the ability behind each answer, judged from all the others."""
        cells = self.cells
        abilities = posterior.at(cells)
        mean, variance = abilities.of_pairs(cells)
        left = (1 - self._precision * variance).clamp(min=0.1)
        others_mean, others_variance = mean - variance * (self._shift - self._precision * mean) / left, variance / left

        if fitting:  # An exercise's own answers surprise it too little, and students would seem too much alike.
            answered = answered.without(self.correct, others_mean, others_variance)
        slope, information = answered.evidence(self.correct, others_mean, others_variance)
        scale = self.weight / (1 - information * others_variance)
        self._precision = self._precision.lerp(scale * information, DAMPING)
        self._shift = self._shift.lerp(scale * (slope + information * others_mean), DAMPING)

        # An answer on several concepts is shared among them, which keeps its pull on their present means exact.
        precision = cells.to_cells(self._precision)
        shift = cells.to_cells(self._shift - self._precision * mean) + precision * abilities.mean
        self._evidence = Evidence(precision, shift, cells.to_cells(self._precision, power=2))
        return others_mean, others_variance
