"""How far the network corrects the bank's predictions, as learned on validation rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import expit, log_expit
from torch import Tensor

from dllm.training.collective import gather

CAUTION = np.array([10.0, 100.0, 100.0])
"""The precision of the prior on the weights, so that a few validation rows leave the bank nearly as it is."""
RARELY_FEWER = 0.02


@dataclass(frozen=True)
class Blend:
    weights: Tensor
    """Of the network's disagreement with the bank, of the bank's logit, and of a constant."""
    familiar: Tensor
    """How many answers a student, and an exercise, nearly always had in validation.
    The correction fades below that, where nothing has shown that it helps."""

    @classmethod
    def fit(
        cls,
        bank: np.ndarray,
        network: np.ndarray,
        answers: np.ndarray,
        correct: np.ndarray,
        earlier: Self | None = None,
    ) -> Self:
        """The weights are drawn around an `earlier` model's, or else around zero."""
        from scipy.optimize import minimize  # A trained model doesn't need it, and it is slow to import.

        bank, network, answers, correct = map(gather, (bank, network, answers, correct))
        expected, familiar = (
            (earlier.weights.numpy(), earlier.familiar.numpy()) if earlier else (np.zeros(3), np.zeros(2))
        )
        if len(correct):
            familiar = np.quantile(answers, RARELY_FEWER, axis=0)
        terms, sign = _terms(bank, network, answers, familiar), np.where(correct, 1, -1)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logit = bank + terms @ weights
            slope = terms.T @ (expit(logit) - correct) + CAUTION * (weights - expected)
            return CAUTION @ (weights - expected) ** 2 / 2 - log_expit(sign * logit).sum(), slope

        def curvature(weights: np.ndarray) -> np.ndarray:
            chance = expit(bank + terms @ weights)
            return terms.T * (chance * (1 - chance)) @ terms + np.diag(CAUTION)

        best = minimize(loss, expected, jac=True, hess=curvature, method="trust-exact")
        return cls(torch.tensor(best.x), torch.tensor(familiar))

    def __call__(self, bank: np.ndarray, network: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Probabilities, from the two logits and each pair's numbers of answers by its student and to its exercise."""
        return expit(bank + _terms(bank, network, answers, self.familiar.numpy()) @ self.weights.numpy())


def _terms(bank: np.ndarray, network: np.ndarray, answers: np.ndarray, familiar: np.ndarray) -> np.ndarray:
    trust = np.minimum((answers + 0.01) / (familiar + 0.01), 1).prod(axis=1, keepdims=True)
    return trust * np.stack([network - bank, bank, np.ones_like(bank)], axis=1)
