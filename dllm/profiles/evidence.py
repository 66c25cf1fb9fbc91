"""What profiles are written from: counts of answers by concept. No id gets past this module."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from dllm.data.dataset import Dataset, Responses

BLOCK_ENTRIES = 2**17
NAME_LENGTH = 80
NAMED_CONCEPTS = 24
UNANSWERED = 11
"""Stands in for the tenths of right answers, 0 to 10, where there are no answers."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Students or exercises, and an entry for each of their concepts. Entries are sorted by row, then concept."""

    total_right: np.ndarray
    """For each row."""
    total_answers: np.ndarray
    """For each row."""
    row: np.ndarray
    concept: np.ndarray
    right: np.ndarray
    answers: np.ndarray

    def __len__(self) -> int:
        return len(self.total_answers)

    @cached_property
    def named(self) -> np.ndarray:
        """The entries that a prompt names."""
        return leading(self.row, self.answers)

    def join(self, pieces: pd.Series, separator: str) -> pd.Series:
        """One text a row, from one piece for each named entry."""
        return joined(pieces, self.row[self.named], len(self), separator)


def leading(rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of entries sorted by row, each row's largest few, largest first. Naming only those bounds a text's length."""
    order = np.argsort(rows.astype(np.int64) * (int(sizes.max(initial=0)) + 1) - sizes, kind="stable")
    return order[np.arange(len(order)) - _offsets(rows, 0)[rows] < NAMED_CONCEPTS]


def joined(pieces: pd.Series, rows: np.ndarray, count: int, separator: str) -> pd.Series:
    """One text for each of `count` rows, from pieces sorted by row."""
    lists = pa.LargeListArray.from_arrays(_offsets(rows, count), pa.chunked_array(pieces).combine_chunks())
    return pc.binary_join(lists, pa.scalar(separator, lists.type.value_type)).to_pandas()


def _offsets(rows: np.ndarray, count: int) -> np.ndarray:
    return np.append(0, np.bincount(rows, minlength=count).cumsum())


def blocks(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of whole rows with few entries in each, so that working memory doesn't grow with the log."""
    starts = np.unique(np.searchsorted(offsets, np.arange(BLOCK_ENTRIES, offsets[-1], BLOCK_ENTRIES)))
    rows = len(offsets) - 1
    return pairwise([0, *starts[starts < rows].tolist(), rows])


def tally_students(responses: Responses, students: int, q_matrix: sparse.csr_array) -> Iterator[Tally]:
    """A tally for each block of students."""
    offsets = _offsets(responses.student, students)
    # Answers are counted in the real part and right ones in the imaginary, so that both share their entries.
    q_matrix = q_matrix.astype(complex)
    for start, stop in blocks(offsets):
        block = responses[offsets[start] : offsets[stop]]
        counts = sparse.csr_array(
            (1 + 1j * block.correct, (block.student - start, block.exercise)), (stop - start, q_matrix.shape[0])
        )
        totals = counts.sum(axis=1)
        entries = (counts @ q_matrix).sorted_indices().tocoo()
        columns = totals.imag, totals.real, entries.row, entries.col, entries.data.imag, entries.data.real
        yield Tally(*(column.astype(np.int64) for column in columns))


def tally_exercises(dataset: Dataset) -> Tally:
    responses, q_matrix = dataset.responses, dataset.curriculum.q_matrix
    right = np.bincount(responses.exercise[responses.correct], minlength=q_matrix.shape[0])
    answers = np.bincount(responses.exercise, minlength=q_matrix.shape[0])
    row, concept = np.array(q_matrix.sorted_indices().nonzero(), np.int64)
    return Tally(right, answers, row, concept, right[row], answers[row])


def tenths(right: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Correct rates, rounded so that many rows share a text."""
    return np.where(answers > 0, (20 * right + answers) // np.maximum(2 * answers, 1), UNANSWERED)


def concept_names(dataset: Dataset) -> list[str]:
    return [" ".join(name.split())[:NAME_LENGTH] for name in dataset.curriculum.concepts["name"]]
