"""From abilities to mastery: the mean chance of a right answer over a concept's exercises."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import ndtr

from dllm.bank.cells import row_shares
from dllm.bank.exercises import Exercises
from dllm.data.dataset import Curriculum
from dllm.errors import DllmError

DEFAULT_THRESHOLD = 0.7
INTERVAL_SDS = NormalDist().inv_cdf(0.95)
QUANTILES = np.array([-INTERVAL_SDS, 0, INTERVAL_SDS], np.float32)[:, None, None]
GRID = np.linspace(-12, 12, 241, dtype=np.float32)


class Mastery(NamedTuple):
    """Students by concepts."""

    mastery: np.ndarray
    """The posterior median."""
    low: np.ndarray
    high: np.ndarray
    p_mastered: np.ndarray


class MasteryCurves:
    """For each concept, mastery as a rising function of the mean ability that its exercises call on."""

    def __init__(self, shares: sparse.csr_array, exercises: Exercises):
        averaging = row_shares(sparse.csr_array(shares.T > 0))
        self.mixing = sparse.csr_array(averaging @ shares)
        """Concepts by concepts: turns abilities into that mean ability."""
        chances = [exercises.chance(torch.tensor(ability), torch.tensor(0.0)).numpy() for ability in GRID]
        self._curves = averaging @ np.stack(chances, axis=1)
        # The curve itself is uncertain, by about its exercises' mean difficulty.
        doubt = exercises.difficulty_variance / exercises.discrimination**2
        self._doubt = averaging.power(2) @ doubt.numpy()
        self._needed: dict[float, np.ndarray] = {}
        """The ability at which each concept is mastered, for the latest threshold."""

    def mix(self, values: np.ndarray, power: int = 1) -> np.ndarray:
        """Applies `mixing`, or its square for variances, along the second axis."""
        by_concept = np.moveaxis(values, 1, 0)
        mixed = self.mixing.power(power) @ by_concept.reshape(len(by_concept), -1)
        return np.moveaxis(mixed.reshape(by_concept.shape), 0, 1)

    def __call__(self, mean: np.ndarray, variance: np.ndarray, threshold: float) -> Mastery:
        """Mastery from the mixed abilities' means and variances."""
        if (needed := self._needed.get(threshold)) is None:
            needed = np.array(
                [np.interp(threshold, curve, GRID, -np.inf, np.inf) for curve in self._curves], np.float32
            )
            self._needed = {threshold: needed}
        low, median, high = self.interval(mean, variance)
        return Mastery(median, low, high, ndtr((mean - needed) / np.sqrt(variance + self._doubt)))

    def interval(self, mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
        """Low, median and high."""
        return self._at(mean + QUANTILES * np.sqrt(variance + self._doubt))

    def standard_error(self, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """That of a normal distribution with the same 90% interval as mastery."""
        low, high = self._at(mean + QUANTILES[::2] * np.sqrt(variance + self._doubt))
        return (high - low) / (2 * INTERVAL_SDS)

    def _at(self, ability: np.ndarray) -> np.ndarray:
        place = ((ability - GRID[0]) / (GRID[1] - GRID[0])).clip(0, len(GRID) - 1.001)
        below = np.floor(place)
        index = below.astype(np.intp) + np.arange(len(self._curves)) * len(GRID)
        lower, upper = self._curves.take(index), self._curves.take(index + 1)
        return lower + (place - below) * (upper - lower)


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise DllmError(f"The threshold is a chance of a right answer, between 0 and 1, not {threshold}.")


def mastery_table(curriculum: Curriculum, mastery: Mastery, student: np.ndarray, exercise: np.ndarray) -> pd.DataFrame:
    """A row for each student and concept. `student` and `exercise` are those of the answers behind it."""
    students, concepts = mastery.mastery.shape
    links = curriculum.q_matrix[exercise].tocoo()
    columns = {name: values.ravel().astype(float) for name, values in mastery._asdict().items()}
    concept = curriculum.concepts.index.array.take(np.tile(np.arange(concepts), students))
    table = pd.DataFrame({"concept": concept, **columns}, copy=False)
    table.insert(4, "answers", np.bincount(student[links.row] * concepts + links.col, minlength=students * concepts))
    return table
