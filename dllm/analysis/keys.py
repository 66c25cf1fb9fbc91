"""Wrong answer keys. The bank's curves can only rise with ability, so it can't show one by itself.

Each exercise is sound, or flat, or a sound one whose key names a wrong option. The three are weighed by their marginal
likelihoods over a grid of curves. What sound exercises are like, and how common the others are, is learned from the
bank as a whole, so a large bank with few faults needs stronger evidence to accuse one.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from dllm.analysis.answers import JudgedAnswers

FEWEST_ANSWERS = 10
MOST_ANSWERS = 500
"""More count as this many, since so coarse a grid fits no curve exactly."""
EXERCISES_AT_ONCE = 2000

LOG_DISCRIMINATION, DIFFICULTY, GUESS = (
    axis.ravel()
    for axis in np.meshgrid(np.linspace(-1.2, 1.2, 7), np.linspace(-6, 6, 25), [0.01, 0.12, 0.25], indexing="ij")
)
SLIP = 0.03
KEY_SHARES = np.array([1.0, 0.55, 0.3])
"""The share of mistaken students who pick the keyed option: all if right and wrong are swapped, or else some."""
USUAL_KINDS = np.array([0.88, 0.03, 0.04, 0.02, 0.03])
"""Sound, flat, and a wrong key for each of those shares."""
KINDS_WORTH = 60
"""How many exercises it takes to count for as much as those shares. A short test says little about them."""
USUAL_LOG_DISCRIMINATION, USUAL_DIFFICULTY = (0.1, 0.45), (-0.2, 1.4)
"""Means and standard deviations."""
USUAL_WORTH = 15
"""How many exercises it takes to count for as much as those two."""
ABILITY_EDGES = np.linspace(-3, 3, 21)


class Faults(NamedTuple):
    """For each exercise, a probability. NaN where it has too few answers."""

    flat: np.ndarray
    wrong_key: np.ndarray


def find_faults(answers: JudgedAnswers, exercises: int) -> Faults:
    counts, log_chances = _binned(answers, exercises)
    totals = counts.sum(axis=1, keepdims=True)
    counts = (counts * MOST_ANSWERS / np.maximum(totals, MOST_ANSWERS)).astype(np.float32)
    judged = np.flatnonzero(totals >= FEWEST_ANSWERS)

    def likelihoods(rows: np.ndarray) -> np.ndarray:
        scaled = softmax(counts[rows] @ log_chances, axis=1).clip(1e-20)  # Subnormal numbers are slow.
        return scaled.reshape(len(rows), len(USUAL_KINDS), len(GUESS))

    chances = np.full((exercises, len(USUAL_KINDS)), np.nan)
    step = -(-len(judged) // EXERCISES_AT_ONCE)
    kinds, curves = _learn_prior(likelihoods(judged[:: max(step, 1)]))
    for first in range(step):
        joint = likelihoods(judged[first::step]) @ curves * kinds
        chances[judged[first::step]] = joint / joint.sum(axis=1, keepdims=True)
    return Faults(chances[:, 1], chances[:, 2:].sum(axis=1))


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


def _learn_prior(likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of the kinds and of the curves, by expectation maximisation."""
    kind_counts, curve_counts = np.zeros(len(USUAL_KINDS)), np.zeros(len(GUESS))
    guess = np.unique(GUESS, return_inverse=True)[1]
    for _ in range(12):
        kinds = (kind_counts + KINDS_WORTH * USUAL_KINDS) / (kind_counts.sum() + KINDS_WORTH)
        curves = (np.bincount(guess, curve_counts) + USUAL_WORTH / 3)[guess]
        curves *= _bell(LOG_DISCRIMINATION, curve_counts, *USUAL_LOG_DISCRIMINATION)
        curves = (curves * _bell(DIFFICULTY, curve_counts, *USUAL_DIFFICULTY)).astype(np.float32)
        curves /= curves.sum()
        evidence = (likelihoods @ curves @ kinds).astype(np.float32)
        counts = np.tensordot(1 / evidence, likelihoods, 1) * np.outer(kinds, curves)
        kind_counts, curve_counts = counts.sum(axis=1), counts.sum(axis=0)
    return kinds, curves


def _bell(values: np.ndarray, counts: np.ndarray, usual_mean: float, usual_sd: float) -> np.ndarray:
    """A t density with the counts' mean and spread. Its tails keep an unusual exercise from being a faulty one."""
    total = counts.sum() + USUAL_WORTH
    mean = (counts @ values + USUAL_WORTH * usual_mean) / total
    variance = (counts @ (values - mean) ** 2 + USUAL_WORTH * usual_sd**2) / total
    return (1 + (values - mean) ** 2 / (8 * variance)) ** -5.5
