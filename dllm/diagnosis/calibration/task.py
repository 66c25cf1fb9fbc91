"""Fits the bank. Each step refines the students' sites, which stay on their worker, and then the shared parameters."""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from dllm.bank.bank import Bank
from dllm.bank.exercises import Exercises
from dllm.bank.posterior import Prior
from dllm.bank.propagation import Sites
from dllm.data.dataset import Responses
from dllm.diagnosis.calibration.hierarchy import Hierarchy
from dllm.diagnosis.inductive import chances
from dllm.training.collective import count_each, total, worker_count
from dllm.training.loop import Task
from dllm.training.parts import parts_of, released
from dllm.training.randomness import seeded
from dllm.training.validation import validation_metrics

STEPS_PER_EPOCH = 10
HALF_LIVES = (300.0, 100.0, 30.0, 10.0, 3.0)
CLEAR_GAIN = 3.0
"""In log likelihood: odds of 20 to 1."""


class BankTask(Task):
    name = "bank"

    def __init__(self, hierarchy: Hierarchy, train: Responses, validation: Responses, students: int, seed: int):
        super().__init__()
        self.hierarchy, self.train_rows, self.validation, self.seed = hierarchy, train, validation, seed
        device = next(hierarchy.parameters()).device
        self.parts = parts_of(train, students, device)
        self.answers = count_each(train.exercise, hierarchy.shares.shape[0], device)

    @cached_property
    def sites(self) -> list[Sites]:
        """Of each part. They follow from the parameters, so a checkpoint needn't hold anything about students."""
        bank, settled = self.bank(), []
        for part in self.parts:
            rows = part.take(self.train_rows)
            settled.append(Sites(rows, len(part), bank.shares, torch.ones(len(rows), device=bank.device)))
            settled[-1].settle(bank.prior, bank.exercises)
        return settled

    def batches(self, epoch: int) -> list[torch.Generator]:
        return [seeded(self.seed, epoch, step) for step in range(STEPS_PER_EPOCH)]

    def forward(self, batch: torch.Generator) -> Tensor:
        exercises, prior, penalty = self.hierarchy(self.answers > 0, batch)
        parameters = [*vars(prior).values(), *vars(exercises).values()]
        fit = sum(released(partial(_fit, sites), *parameters) for sites in self.sites)
        return (penalty / worker_count() - fit) / self.answers.sum()

    def validate(self) -> dict[str, float]:
        bank, chance = self.bank(), []
        for part, sites in zip(self.parts, self.sites, strict=True):
            rows = part.take(self.validation)
            chance.append(bank.predict(sites.posterior(bank.prior), rows.student, rows.exercise))
        return validation_metrics(self.validation.correct, np.concatenate(chance))

    @torch.no_grad()
    def bank(self) -> Bank:
        exercises, prior, _ = self.hierarchy(self.answers > 0, None)
        guess_sd, slip_sd = self.hierarchy.lapses.sd().T
        return Bank(self.hierarchy.shares, exercises, prior, self.answers, guess_sd, slip_sd, torch.tensor(math.inf))


def _fit(sites: Sites, loadings: Tensor, own_variance: Tensor, *exercises: Tensor) -> Tensor:
    """Refines the sites, and says how well the parameters explain their answers."""
    answered, posterior = Exercises(*exercises)[sites.exercise], sites.posterior(Prior(loadings, own_variance))
    mean, variance = sites.refine(posterior, answered, fitting=True)
    return answered.expected_log_chance(sites.correct, mean, variance).sum() + posterior.prior_fit()


def with_best_half_life(bank: Bank, train: Responses, validation: Responses) -> Bank:
    """Forgets faster for as long as that forecasts the validation rows better, unless the gain could be luck."""
    rows = total(torch.tensor(len(validation), device=bank.device)).item()

    def loss(candidate: Bank) -> float:
        chance = chances(candidate, train, validation.student, validation.exercise)
        return rows * validation_metrics(validation.correct, chance).get("log_loss", 0.0)

    best = bank
    least_loss = without_forgetting = loss(bank)
    for half_life in HALF_LIVES:
        candidate = replace(bank, half_life=torch.tensor(half_life))
        if (found := loss(candidate)) >= least_loss:
            break
        best, least_loss = candidate, found
    return best if without_forgetting - least_loss > CLEAR_GAIN else bank
