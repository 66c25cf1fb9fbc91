"""The beliefs about many students at once, from whole histories.

The prior is `ability = loadings @ factors + own`, with standard normal factors and an independent own part for each
concept. A student's answers come down to Gaussian evidence on the concepts that they touch, so the posterior is again
low rank plus diagonal, and costs one small solve a student.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from dllm.bank.cells import Cells


@dataclass(frozen=True)
class Prior:
    loadings: Tensor
    """Concepts by factors."""
    own_variance: Tensor


class Evidence(NamedTuple):
    """For each cell, the likelihood exp(shift * ability - precision * ability**2 / 2)."""

    precision: Tensor
    shift: Tensor
    own_precision: Tensor
    """The part of the precision that tells this concept from the others in the same exercises."""


class Abilities(NamedTuple):
    """Gaussian abilities: `mean + loadings @ factors + own`."""

    mean: Tensor
    loadings: Tensor
    own_variance: Tensor

    def of_pairs(self, cells: Cells) -> tuple[Tensor, Tensor]:
        """The mean and variance of the ability that each pair's exercise calls on."""
        shared = cells.to_pairs(self.loadings).square().sum(-1)
        return cells.to_pairs(self.mean), shared + cells.to_pairs(self.own_variance, power=2)


class Posterior:
    def __init__(self, prior: Prior, cells: Cells, evidence: Evidence, students: int):
        self.prior, self.cells, self.evidence = prior, cells, evidence
        loadings, rank = prior.loadings, prior.loadings.shape[1]
        own_variance = prior.own_variance.index_select(0, cells.concept)
        passed_on = 1 / (1 + evidence.precision * own_variance)  # what the own part doesn't explain
        starts = torch.searchsorted(cells.student, torch.arange(students, device=loadings.device))

        def by_student(table: Tensor, weights: Tensor) -> Tensor:
            return embedding_bag(cells.concept, table, starts, mode="sum", per_sample_weights=weights * passed_on)

        outer = (loadings[:, :, None] * loadings[:, None, :]).flatten(1)
        identity = torch.eye(rank, device=loadings.device)
        precision = identity + by_student(outer, evidence.precision).view(students, rank, rank)
        shift = by_student(loadings, evidence.shift)
        with torch.no_grad():
            lower = torch.linalg.cholesky_ex(precision).L
            self._root = torch.linalg.solve_triangular(lower.mT, identity, upper=True).contiguous()
            covariance = self._root @ self._root.mT
            self._factors = (covariance @ shift[..., None])[..., 0]
            moment = covariance + self._factors[:, :, None] * self._factors[:, None, :]

        own = passed_on * own_variance * evidence.shift**2 - torch.log1p(evidence.own_precision * own_variance)
        self.prior_fit = (own.sum() - (moment * precision).sum()) / 2 + (self._factors * shift).sum()
        """Has the gradient, in the prior, of the evidence's log marginal likelihood."""

    def at(self, cells: Cells) -> Abilities:
        evidence = self.evidence
        if cells is not self.cells:
            evidence = Evidence(*cells.look_up(self.cells, torch.stack(evidence, dim=1)).T)
        loadings, own_variance = (values.index_select(0, cells.concept) for values in vars(self.prior).values())
        # Each cell's loadings times its student's root, without a copy of that root for every cell.
        rank = loadings.shape[1]
        rows = cells.student[:, None] * rank + torch.arange(rank, device=loadings.device)
        shared = embedding_bag(rows, self._root.reshape(-1, rank), mode="sum", per_sample_weights=loadings)
        expected = (loadings * self._factors.index_select(0, cells.student)).sum(-1)
        return _given(evidence, expected, shared, own_variance)

    def of_students(self, start: int, stop: int) -> Abilities:
        """Every concept, for a range of students."""
        rows = slice(*torch.searchsorted(self.cells.student, self.cells.student.new_tensor([start, stop])).tolist())
        dense = self._root.new_zeros(3, stop - start, len(self.prior.own_variance))
        dense[:, self.cells.student[rows] - start, self.cells.concept[rows]] = torch.stack(
            [v[rows] for v in self.evidence]
        )
        loadings = self.prior.loadings
        expected, shared = self._factors[start:stop] @ loadings.T, loadings @ self._root[start:stop]
        return _given(Evidence(*dense), expected, shared, self.prior.own_variance)


def _given(evidence: Evidence, expected: Tensor, shared: Tensor, own_variance: Tensor) -> Abilities:
    """`expected` and `shared` are the mean and the loadings of what a student's factors say of each concept."""
    passed_on = 1 / (1 + evidence.precision * own_variance)
    return Abilities(
        passed_on * (expected + own_variance * evidence.shift),
        passed_on[..., None] * shared,
        own_variance / (1 + evidence.own_precision * own_variance),
    )
