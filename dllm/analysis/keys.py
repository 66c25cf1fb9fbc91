"""Wrong answer keys. The bank's curves can only rise with ability, so it can't show one by itself.

Each exercise is sound, or flat, or a sound one whose key names a wrong option. The three are weighed by their marginal
likelihoods over a grid of curves. What sound exercises are like, and how common the others are, is learned from the
bank as a whole, so a large bank with few faults needs stronger evidence to accuse one. A wrong key makes an exercise
look hard, which is more suspect where the rest of its concept is easy.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from dllm.analysis.answers import JudgedAnswers
from dllm.bank.bank import Bank

FEWEST_ANSWERS = 10
MOST_ANSWERS = 500
"""More count as this many, since so coarse a grid fits no curve exactly."""
EXERCISES_AT_ONCE = 2000

LOG_DISCRIMINATION, DIFFICULTY, GUESS = (
    axis.ravel()
    for axis in np.meshgrid(np.linspace(-1.2, 1.2, 7), np.linspace(-6, 6, 25), [0.01, 0.12, 0.25], indexing="ij")
)
GUESS_LEVEL = np.unique(GUESS, return_inverse=True)[1]
SLIP = 0.03
KEY_SHARES = np.array([1.0, 0.55, 0.3])
"""The share of mistaken students who pick the keyed option: all if right and wrong are swapped, or else some."""
USUAL_KINDS = np.array([0.88, 0.03, 0.04, 0.02, 0.03])
"""Sound, flat, and a wrong key for each of those shares."""
KINDS_WORTH = 300
"""How many exercises it takes to count for as much as those shares. A short test says little about them."""
USUAL_LOG_DISCRIMINATION, USUAL_DIFFICULTY = (0.1, 0.45), (-0.2, 1.4)
"""Means and standard deviations."""
USUAL_WORTH = 15
"""How many exercises it takes to count for as much as those two."""
CONCEPT_WORTH = 4
"""How many exercises on a concept it takes to believe half of its difference in difficulty from the others."""
ABILITY_EDGES = np.linspace(-3, 3, 21)


class Faults(NamedTuple):
    """For each exercise, a probability. NaN where it has too few answers."""

    flat: np.ndarray
    wrong_key: np.ndarray


def find_faults(bank: Bank, answers: JudgedAnswers, trust: np.ndarray) -> Faults:
    """`trust` is how much each exercise says about the difficulty of the others."""
    exercises, expected = len(trust), _expected_difficulty(bank, trust)
    counts, log_chances = _binned(answers, exercises)
    totals = counts.sum(axis=1, keepdims=True)
    counts = (counts * MOST_ANSWERS / np.maximum(totals, MOST_ANSWERS)).astype(np.float32)
    judged = np.flatnonzero(totals >= FEWEST_ANSWERS)

    def likelihoods(rows: np.ndarray) -> np.ndarray:
        scaled = softmax(counts[rows] @ log_chances, axis=1).clip(1e-20)  # Subnormal numbers are slow.
        return scaled.reshape(len(rows), len(USUAL_KINDS), len(GUESS))

    chances = np.full((exercises, len(USUAL_KINDS)), np.nan)
    step = -(-len(judged) // EXERCISES_AT_ONCE)
    sample = judged[:: max(step, 1)]
    prior = _learn_prior(likelihoods(sample), expected[sample])
    for rows in (judged[first::step] for first in range(step)):
        chances[rows] = prior.weigh(likelihoods(rows), expected[rows])[0]
    return Faults(chances[:, 1], chances[:, 2:].sum(axis=1))


def _expected_difficulty(bank: Bank, trust: np.ndarray) -> np.ndarray:
    """How much harder than the bank's average each exercise should be, going by the others on its concepts."""
    shares, difficulty, weight = bank.shares, bank.exercises.difficulty.numpy(), trust * (bank.answers.numpy() > 0)
    own = shares.power(2).sum(axis=1)
    harder = weight * (difficulty - weight @ difficulty / max(weight.sum(), 1))
    total, count = (shares @ (shares.T @ values) - own * values for values in (harder, weight))
    return total / (count + CONCEPT_WORTH)


def _binned(answers: JudgedAnswers, exercises: int) -> tuple[np.ndarray, np.ndarray]:
    """Exercises by bins of outcome and ability: the counts. And bins by kinds and curves: an answer's log chance."""
    sureness = np.digitize(answers.variance, np.quantile(answers.variance, [0.5, 0.85]))
    spread = answers.mean.var() + answers.variance.mean()  # The grid's unit. A small class leaves the bank's loose.
    standard = answers.mean / spread**0.5, answers.variance / spread
    _, place = np.unique(np.digitize(standard[0], ABILITY_EDGES) * 3 + sureness, return_inverse=True)
    sizes = np.bincount(place)
    mean, variance = ((np.bincount(place, values) / sizes)[:, None] for values in standard)

    def curve(discrimination: np.ndarray | float) -> np.ndarray:
        logit = (discrimination * mean - DIFFICULTY) / np.sqrt(1 + np.pi / 8 * discrimination**2 * variance)
        return GUESS + (1 - GUESS - SLIP) * expit(logit)

    sound = curve(np.exp(LOG_DISCRIMINATION))
    right = np.hstack([sound, curve(0.0), *(share * (1 - sound) for share in KEY_SHARES)])
    counts = answers.sum_by(place + len(sizes) * answers.responses.correct, (exercises, 2 * len(sizes)))
    return counts, np.log(np.vstack([1 - right, right]), dtype=np.float32)


class _Bell(NamedTuple):
    """A t density. Its tails keep an unusual exercise from being a faulty one."""

    mean: float
    variance: float

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray, usual_mean: float, usual_sd: float) -> Self:
        total = counts.sum() + USUAL_WORTH
        mean = ((counts * values).sum() + USUAL_WORTH * usual_mean) / total
        return cls(mean, ((counts * (values - mean) ** 2).sum() + USUAL_WORTH * usual_sd**2) / total)

    def at(self, values: np.ndarray) -> np.ndarray:
        return (1 + (values - self.mean) ** 2 / (8 * self.variance)) ** -5.5


class _Prior(NamedTuple):
    kinds: np.ndarray
    guesses: np.ndarray
    log_discrimination: _Bell
    difficulty: _Bell
    """Beyond what is expected of the exercise."""

    @classmethod
    def of(cls, kinds: np.ndarray, curves: np.ndarray, expected: np.ndarray) -> Self:
        """From each exercise's chances of the kinds and of the curves."""
        return cls(
            kinds.sum(axis=0) + KINDS_WORTH * USUAL_KINDS,
            np.bincount(GUESS_LEVEL, curves.sum(axis=0)) + USUAL_WORTH / 3,
            _Bell.of(LOG_DISCRIMINATION, curves.sum(axis=0), *USUAL_LOG_DISCRIMINATION),
            _Bell.of(DIFFICULTY - expected[:, None], curves, *USUAL_DIFFICULTY),
        )

    def weigh(self, likelihoods: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each exercise's chances of the kinds, and of the curves."""
        shapes = self.guesses[GUESS_LEVEL] * self.log_discrimination.at(LOG_DISCRIMINATION)
        curves = shapes * self.difficulty.at(DIFFICULTY - expected[:, None])
        joint = likelihoods * self.kinds[:, None] * curves[:, None]
        evidence = joint.sum(axis=(1, 2))[:, None]
        return joint.sum(axis=2) / evidence, joint.sum(axis=1) / evidence


def _learn_prior(likelihoods: np.ndarray, expected: np.ndarray) -> _Prior:
    """By expectation maximisation."""
    prior = _Prior.of(np.zeros((0, len(USUAL_KINDS))), np.zeros((0, len(GUESS))), expected[:0])
    for _ in range(12):
        prior = _Prior.of(*prior.weigh(likelihoods, expected), expected)
    return prior
