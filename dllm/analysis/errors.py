"""Standard errors of the bank's parameters.

The bank's own variances serve its predictions, but are too small as errors: each takes the exercise's other parameters
as known, and a small class pulls all discriminations, guesses and slips together. These errors allow for both.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from dllm.bank.bank import Bank

LEAST_SPREAD = np.array([1.2, 0.3, 0.06, 0.03])
"""The standard deviations by which exercises are taken to differ in the four parameters, at the least."""
KNOWN_SHARE = 0.7
"""Of the variance of ability, the share that a student's other answers typically reveal."""


def standard_errors(bank: Bank) -> np.ndarray:
    """Four rows: of difficulty, the log of discrimination, guess and slip. They need no answers but their counts."""
    values = {name: tensor.double().numpy() for name, tensor in bank.tensors().items()}
    discrimination, answers = values["discrimination"], values["answers"]
    ability_variance = np.square(bank.shares @ values["loadings"]).sum(axis=1)
    ability_variance += bank.shares.power(2) @ values["own_variance"]
    information = answers[:, None, None] * _information(values, ability_variance)

    log_variance = np.log1p(values["discrimination_variance"] / discrimination**2)
    own = np.column_stack(
        [values["difficulty_variance"], log_variance, values["guess_sd"] ** 2, values["slip_sd"] ** 2]
    )
    # What the answers don't explain of the bank's certainty is its prior's pull, which can be wrong by the true spread.
    pull = (1 / own.clip(1e-8) - np.einsum("eii->ei", information)).clip(0.1 / own.clip(1e-8))
    spread = np.maximum(1 / pull, LEAST_SPREAD**2)
    bread = np.linalg.inv(information + pull[:, None] * np.eye(4))
    variance = np.einsum("eij,ejk,eki->ei", bread, information + (pull**2 * spread)[:, None] * np.eye(4), bread)
    # The students are a sample, so where the average one stands is uncertain too.
    variance[:, 0] += discrimination**2 * ability_variance / answers.max(initial=1)
    return np.sqrt(variance).T


def _information(values: dict[str, np.ndarray], ability_variance: np.ndarray) -> np.ndarray:
    """The Fisher information of one answer by a random student: exercises by parameters by parameters."""
    nodes, weights = hermegauss(9)
    discrimination, guess, slip = values["discrimination"], values["guess"], values["slip"]
    pushed = discrimination * np.outer(nodes, np.sqrt(KNOWN_SHARE * ability_variance))
    flattening = (1 + np.pi / 8 * discrimination**2 * (1 - KNOWN_SHARE) * ability_variance) ** -0.5
    curve = expit((pushed - values["difficulty"]) * flattening)
    chance, rise = guess + (1 - guess - slip) * curve, (1 - guess - slip) * curve * (1 - curve) * flattening
    slopes = np.stack([-rise, rise * pushed, 1 - curve, -curve]) / np.sqrt(chance * (1 - chance))
    return np.einsum("ine,jne,n->eij", slopes, slopes, weights / weights.sum())
