"""Profiles without a language model: a short phrase for each concept and level, pooled by count."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from dllm.profiles.evidence import UNANSWERED, Tally, tenths
from dllm.profiles.passages import Passages

LEVELS = UNANSWERED + 1

# One template for each tenth of right answers. Sentence models read words far better than numbers.
STUDENT = (
    *["Fails and is very weak at {}."] * 2,
    *["Struggles and often makes mistakes in {}."] * 2,
    *["Has a partial, uneven grasp of {}."] * 3,
    *["Is good and mostly correct at {}."] * 2,
    *["Excels and has fully mastered {}."] * 2,
)
_DIFFICULTY = (*["very hard"] * 2, *["hard"] * 2, *["moderate"] * 3, *["easy"] * 2, *["very easy"] * 2)
EXERCISE = (
    *(f"{words.capitalize()} exercise on {{}}, {10 * level}% correct." for level, words in enumerate(_DIFFICULTY)),
    "Exercise on {}.",
)


def fill(templates: tuple[str, ...], tallies: Iterable[Tally], names: list[str]) -> Passages:
    """`tallies` are consecutive blocks of rows."""
    shares = sparse.vstack([_shares(tally, len(names)) for tally in tallies], format="csr")
    used = np.zeros(shares.shape[1], bool)
    used[shares.indices] = True
    concepts, levels = np.divmod(np.flatnonzero(used), LEVELS)
    phrases = [templates[level].format(names[concept]) for concept, level in zip(concepts, levels, strict=True)]
    codes = (np.cumsum(used, dtype=np.int32) - 1)[shares.indices]
    return Passages(phrases, sparse.csr_array((shares.data, codes, shares.indptr), (shares.shape[0], len(phrases))))


def _shares(tally: Tally, concepts: int) -> sparse.csr_array:
    """Rows by every concept and level."""
    counts = np.maximum(tally.answers, 1)
    shares = (counts / np.bincount(tally.row, counts)[tally.row]).astype(np.float32)
    places = np.array([tally.row, tally.concept * LEVELS + tenths(tally.right, tally.answers)], np.int32)
    return sparse.csr_array((shares, tuple(places)), (len(tally), concepts * LEVELS))
