"""What is believed of students' abilities during a test: of one student, or of many at once.

The covariance is `loadings.T @ loadings + diag(own) - updates.T @ updates`, with one row of updates for each answer.
It is never formed. Means and variances are kept for the *views* that a test needs, each a weighted mean of abilities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from dllm.assessment.curves import AnswerCurves

DENSE_CELLS = 2**15


class Linear:
    """Multiplies each student's row by a matrix. A small matrix is quicker dense."""

    def __init__(self, matrix: sparse.sparray):
        self.matrix = sparse.csr_array(matrix, dtype=np.float32)
        self._dense = self.matrix.toarray().T.copy() if np.prod(matrix.shape) <= DENSE_CELLS else None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self.matrix @ rows.T).T) if self._dense is None else rows @ self._dense


class Views:
    """Weighted means of the concepts' abilities, one in each row of `shares`."""

    def __init__(self, shares: sparse.csr_array):
        self.shares, self.of, self._back = shares, Linear(shares), Linear(shares.T)

    def rows(self, view: np.ndarray) -> np.ndarray:
        picked = np.zeros((len(view), self.shares.shape[0]), np.float32)
        picked[np.arange(len(view)), view] = 1
        return self._back(picked)


@dataclass(frozen=True, eq=False)
class Start:
    """One student's belief before the test, and what the test is to measure."""

    views: Views
    weigh: Linear
    """Concepts by concepts. The test tries to shrink `trace(weigh @ covariance)`."""
    loadings: np.ndarray
    """Factors by concepts."""
    own: np.ndarray
    moments: np.ndarray
    """The mean, variance and reach of each view."""

    @classmethod
    def of(cls, views: Views, weights: np.ndarray, mean: np.ndarray, loadings: np.ndarray, own: np.ndarray) -> Self:
        """`loadings` is concepts by factors, and `weights` says how much each view matters."""
        shares = views.shares
        weigh = Linear(shares.T @ (shares * (weights / weights.sum())[:, None]))
        shared, apart, weighed = shares @ loadings, sparse.csr_array(shares * own), weigh.matrix @ loadings
        variance = (shared**2).sum(axis=1) + (apart * shares).sum(axis=1)
        reach = ((shared @ (loadings.T @ weighed) + 2 * (apart @ weighed)) * shared).sum(axis=1)
        reach += ((apart @ weigh.matrix) * apart).sum(axis=1)
        return cls(views, weigh, loadings.T, own, np.stack([shares @ mean, variance, reach]).astype(np.float32))


class Beliefs:
    """Students by views. A view's reach is the weighted sum of its squared covariances with all the views."""

    def __init__(self, start: Start, students: int, answers: int):
        self._start, self._rank = start, len(start.loadings)
        self.mean, self.variance, self.reach = start.moments[:, None].repeat(students, axis=1)
        self._rows = np.empty((students, self._rank + answers, len(start.own)), np.float32)
        self._rows[:, : self._rank] = start.loadings
        self._signs = np.repeat(np.array([1, -1], np.float32), [self._rank, answers])
        self._students = np.arange(students)
        self.size = self._rows.nbytes + 3 * self.mean.nbytes

    def update(self, view: np.ndarray, curves: AnswerCurves, sign: np.ndarray) -> None:
        """Takes an answer from each student, and moves to the Gaussian with the posterior's mean and covariance."""
        views, at = self._start.views, (self._students, view)
        pull, curvature = curves.evidence(sign, self.mean[at], self.variance[at])
        root = np.sqrt(curvature)[:, None]
        column = self._covariance_times(views.rows(view))
        covariance = views.of(column)
        row, step = root * column, root * covariance
        weighed = self._start.weigh(row)
        echo = views.of(self._covariance_times(weighed))
        self.mean += pull[:, None] * covariance
        self.variance -= step**2
        self.reach += step * (np.vecdot(weighed, row)[:, None] * step - 2 * echo)
        self._rows[:, self._rank] = row
        self._rank += 1

    def _covariance_times(self, vectors: np.ndarray) -> np.ndarray:
        rows = self._rows[:, : self._rank]
        along = (vectors[:, None] @ rows.mT) * self._signs[: self._rank]
        return (along @ rows)[:, 0] + self._start.own * vectors
