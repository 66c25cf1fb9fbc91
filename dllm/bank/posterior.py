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

from dllm.bank.cells import Cells, sum_into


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
    @torch.no_grad()
    def __init__(self, prior: Prior, cells: Cells, evidence: Evidence, students: int):
        self.prior, self.cells, self.evidence = prior, cells, evidence
        loadings, rank = prior.loadings.detach(), prior.loadings.shape[1]
        passed_on = _passed_on(evidence, prior.own_variance.index_select(0, cells.concept))
        starts = torch.searchsorted(cells.student, torch.arange(students, device=loadings.device))

        def by_student(table: Tensor, weights: Tensor) -> Tensor:
            return embedding_bag(cells.concept, table, starts, mode="sum", per_sample_weights=weights * passed_on)

        outer = (loadings[:, :, None] * loadings[:, None, :]).flatten(1)
        identity = torch.eye(rank, device=loadings.device)
        precision = identity + by_student(outer, evidence.precision).view(students, rank, rank)
        lower = torch.linalg.cholesky_ex(precision).L
        self._root = torch.linalg.solve_triangular(lower.mT, identity, upper=True).contiguous()
        self._factors = (self._root @ (self._root.mT @ by_student(loadings, evidence.shift)[..., None]))[..., 0]

    def prior_fit(self) -> Tensor:
        """Zero, with the gradient, in the prior, of the evidence's log marginal likelihood."""
        prior, cells, evidence = self.prior, self.cells, self.evidence
        own_variance = prior.own_variance.index_select(0, cells.concept)
        passed_on = _passed_on(evidence, own_variance)
        with torch.no_grad():  # By hand, since the backward pass of the sums over students would sort every cell.
            loadings = prior.loadings.index_select(0, cells.concept)
            factors = self._factors.index_select(0, cells.student)
            spread, expected = _times_own(loadings, self._root @ self._root.mT, cells), (loadings * factors).sum(-1)
            residual = (evidence.shift - evidence.precision * expected)[:, None]
            slope = passed_on[:, None] * (residual * factors - evidence.precision[:, None] * spread)
            shared = 2 * evidence.shift * expected - evidence.precision * (expected**2 + (loadings * spread).sum(-1))
        own = passed_on * (shared + own_variance * evidence.shift**2) - (evidence.own_precision * own_variance).log1p()
        fit = own.sum() / 2 + (prior.loadings * sum_into(slope, cells.concept, len(prior.loadings))).sum()
        return fit - fit.detach()

    def at(self, cells: Cells) -> Abilities:
        evidence = self.evidence
        if cells is not self.cells:
            evidence = Evidence(*cells.look_up(self.cells, torch.stack(evidence, dim=1)).T)
        loadings, own_variance = (values.index_select(0, cells.concept) for values in vars(self.prior).values())
        shared = _times_own(loadings, self._root, cells)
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


def _times_own(vectors: Tensor, matrices: Tensor, cells: Cells) -> Tensor:
    """Each cell's vector times its student's matrix, without a copy of that matrix for every cell."""
    rank = vectors.shape[1]
    rows = cells.student[:, None] * rank + torch.arange(rank, device=vectors.device)
    return embedding_bag(rows, matrices.reshape(-1, rank), mode="sum", per_sample_weights=vectors)


def _passed_on(evidence: Evidence, own_variance: Tensor) -> Tensor:
    """The share of the evidence that a concept's own part doesn't explain."""
    return 1 / (1 + evidence.precision * own_variance)


def _given(evidence: Evidence, expected: Tensor, shared: Tensor, own_variance: Tensor) -> Abilities:
    """`expected` and `shared` are the mean and the loadings of what a student's factors say of each concept."""
    passed_on = _passed_on(evidence, own_variance)
    return Abilities(
        passed_on * (expected + own_variance * evidence.shift),
        passed_on[..., None] * shared,
        own_variance / (1 + evidence.own_precision * own_variance),
    )
