"""Answers laid out by the (student, concept) cells that they touch. Only touched cells exist."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

Positions = np.ndarray | Tensor


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """The matrix with each row scaled to sum to one. An empty row stays empty."""
    return sparse.csr_array(matrix / np.maximum(matrix.sum(axis=1), 1e-9)[:, None], dtype=np.float32)


class Columns:
    """Each exercise's columns in `shares`, such as its concepts, on the device that works with them."""

    def __init__(self, shares: sparse.csr_array, device: torch.device):
        self.count, self.device = shares.shape[1], device
        self._starts = torch.as_tensor(shares.indptr, device=device).long()
        self._columns = torch.as_tensor(shares.indices, device=device).long()
        self._shares = torch.as_tensor(shares.data, device=device)
        self._one_each = bool(np.all(np.diff(shares.indptr) == 1) and np.all(shares.data == 1))

    def of(self, exercise: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor] | None]:
        """The columns of these exercises. Unless each has just one, also whose each is, and its share."""
        if self._one_each:
            return self._columns.index_select(0, exercise), None
        first = self._starts.index_select(0, exercise)
        counts = self._starts.index_select(0, exercise + 1) - first
        owner = torch.repeat_interleave(counts)
        offsets = first - counts.cumsum(0) + counts
        entry = torch.arange(len(owner), device=self.device) + offsets.index_select(0, owner)
        return self._columns.index_select(0, entry), (owner, self._shares.index_select(0, entry))


class Cells:
    """Links each (student, exercise) pair to the cells of that exercise's columns."""

    def __init__(self, student: Positions, exercise: Positions, columns: Columns):
        student, exercise = (torch.as_tensor(rows, device=columns.device) for rows in (student, exercise))
        self.pairs, self._width = len(student), columns.count
        column, self._links = columns.of(exercise)
        if self._links:
            student = student.index_select(0, self._links[0])
        self.keys, self._cell = torch.unique(student * self._width + column, return_inverse=True)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def student(self) -> Tensor:
        return self.keys // self._width

    @cached_property
    def concept(self) -> Tensor:
        return self.keys % self._width

    def to_cells(self, values: Tensor, power: int = 1) -> Tensor:
        """Sums a value of each pair into its cells, by their shares raised to `power`."""
        if self._links:
            values = _scaled(values.index_select(0, self._links[0]), self._links[1], power)
        return sum_into(values, self._cell, len(self))

    def to_pairs(self, values: Tensor, power: int = 1) -> Tensor:
        """Sums a value of each cell into its pairs, likewise."""
        values = values.index_select(0, self._cell)
        return sum_into(_scaled(values, self._links[1], power), self._links[0], self.pairs) if self._links else values

    def look_up(self, other: "Cells", values: Tensor) -> Tensor:
        """The values of `other`'s cells at these cells, and zero where it has none."""
        place = torch.searchsorted(other.keys, self.keys)
        found = torch.cat([other.keys, other.keys.new_tensor([-1])])[place] == self.keys
        padded = torch.cat([values, values.new_zeros(1, *values.shape[1:])])
        return padded.index_select(0, place.where(found, len(other)))


def _scaled(values: Tensor, shares: Tensor, power: int) -> Tensor:
    return values * shares.pow(power).view(-1, *[1] * (values.dim() - 1)) if power else values


def sum_into(values: Tensor, target: Tensor, size: int) -> Tensor:
    index = target.view(-1, *[1] * (values.dim() - 1)).expand_as(values)
    return values.new_zeros(size, *values.shape[1:]).scatter_add_(0, index, values)


def sparse_tensor(matrix: sparse.csr_array) -> Tensor:
    entries = matrix.tocoo()
    index = torch.as_tensor(np.stack(entries.coords))
    return torch.sparse_coo_tensor(index, entries.data, entries.shape, check_invariants=True).float().coalesce()
