"""Students whose answers are a copy of another student's, as when a class was exported twice under new ids."""

from functools import partial, reduce

import numpy as np
from scipy import sparse, special

from dllm.data.dataset import Dataset, Responses
from dllm.data.threads import together

MIN_ANSWERS = 25
MAX_DIFFERING = 0.01
MIN_SIZE = 0.5
"""A copy holds at least this share of its original's answers."""
MARGIN_BITS = 10
"""By chance alone, one data set in 2 ** MARGIN_BITS has a pair as alike as a copy must be."""
WORDS = 4
"""A student's sketch has this many 64-bit words, each of 16 slots."""
SLOT_ENDS = np.uint64(0x1111_1111_1111_1111)


def without_copies(dataset: Dataset) -> Dataset:
    """The same object, if it has no copies."""
    copies = find_copies(dataset)
    return dataset.of_students(np.delete(np.arange(len(dataset.students)), copies)) if len(copies) else dataset


def find_copies(dataset: Dataset) -> np.ndarray:
    """The positions of the copies. Of two equal students, the copy is the one whose id sorts later."""
    responses, students = dataset.responses, len(dataset.students)
    sizes = np.diff(responses.starts(students))
    if sizes.max(initial=0) < MIN_ANSWERS:
        return np.empty(0, np.int64)
    cells = 2 * len(dataset.curriculum.exercises)
    copy, original = _candidates(_sketches(responses, students, cells), sizes)
    involved, places = np.unique([copy, original], return_inverse=True)
    theirs = responses.of_students(involved)
    marks = np.ones(len(theirs), bool), _cells(theirs), theirs.starts(len(involved))
    answers = sparse.csr_array(marks, shape=(len(involved), cells))
    own = answers[places[0]]
    own.sum_duplicates()
    size = np.diff(own.indptr)
    differing = size - own.multiply(answers[places[1]]).sum(axis=1)
    alike = differing <= MAX_DIFFERING * size
    if not alike.any():
        return copy[alike]
    copy, original, size, differing = copy[alike], original[alike], size[alike], differing[alike]
    # Any pair could have matched. An answer that differs could have been any, and may have been the most surprising.
    needed = 2 * np.log2(students) + MARGIN_BITS + 2 * differing * np.log2(size)
    missing = needed - _surprise(own[alike], np.bincount(_cells(responses), minlength=cells))
    doubtful = (missing > 0) & (missing <= size)
    if doubtful.any():
        missing[doubtful] -= _unshared_exercises(responses, copy[doubtful], original[doubtful])
    return np.sort(copy[missing <= 0])


def _cells(responses: Responses) -> np.ndarray:
    return 2 * responses.exercise + responses.correct


def _sketches(responses: Responses, students: int, cells: int) -> np.ndarray:
    """One-permutation MinHash, four bits a slot: two students agree in a slot as often as their answers overlap."""
    rng, slots, empty = np.random.default_rng(0), 16 * WORDS, np.iinfo(np.uint16).max
    slot, rank = rng.integers(slots, size=cells, dtype=np.uint8), rng.integers(empty, size=cells, dtype=np.uint16)
    least = np.full(students * slots, empty, np.uint16)
    for block in responses.blocks():
        own = _cells(block)
        np.minimum.at(least, block.student * slots + slot.take(own), rank.take(own))
    nibbles = np.append(rng.integers(1, 16, size=empty), 0).astype(np.uint8)[least]
    return (nibbles[::2] << 4 | nibbles[1::2]).view(np.uint64).reshape(-1, WORDS)


def _candidates(sketches: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For some students, the likeliest original: the best of their neighbours in several orderings of the sketches."""
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= MIN_ANSWERS)]
    sketches, sizes, places = sketches[ranked], sizes[ranked], np.arange(len(ranked), dtype=np.uint64)
    low = np.uint64(2 ** len(ranked).bit_length() - 1)

    def neighbours(word: np.ndarray, turn: int) -> tuple[np.ndarray, ...]:
        order = (np.sort((word << turn | word >> (64 - turn)) & ~low | places) & low).astype(np.int64)
        lined = sketches.take(order, axis=0)
        filled = _slots(lined[1:] | lined[:-1])
        overlap = 1 - _slots(lined[1:] ^ lined[:-1]) / filled
        near = np.flatnonzero(overlap > MIN_SIZE / 2)
        larger, smaller = np.sort([order[near], order[near + 1]], axis=0)
        share, overlap = sizes[smaller] / sizes[larger], overlap[near]
        # A subset's overlap is its share of the size, give or take the sketch's error and a few repeats.
        fits = (share >= MIN_SIZE) & (overlap >= share - 0.1 - 3 * np.sqrt(share * (1 - share) / filled[near]))
        return larger[fits], smaller[fits], overlap[fits]

    best, original = np.zeros(len(ranked)), np.zeros(len(ranked), np.int64)
    orderings = [partial(neighbours, word, turn) for word in sketches.T.copy() for turn in range(0, 64, 16)]
    for larger, smaller, overlap in together(len(ranked) * len(orderings), *orderings):
        np.maximum.at(best, smaller, overlap)
        leads = overlap == best[smaller]
        original[smaller[leads]] = larger[leads]
    return ranked[best > 0], ranked[original[best > 0]]


def _slots(words: np.ndarray) -> np.ndarray:
    """How many slots of each sketch aren't zero."""
    words = words | words >> 2
    return reduce(np.add, np.bitwise_count((words | words >> 1) & SLOT_ENDS).T)


def _surprise(own: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """In bits, how unlikely each student's answers are, given their level and the exercises' difficulty."""
    student, (exercise, correct) = own.tocoo().row, np.divmod(own.indices, 2)
    ease = np.log((counts[1::2] + 1) / (counts[::2] + 1))[exercise]
    answers = np.bincount(student)
    level = special.logit((np.bincount(student, correct) + 0.5) / (answers + 1)) - np.bincount(student, ease) / answers
    return -np.bincount(student, special.log_expit((2 * correct - 1) * (level[student] + ease))) / np.log(2)


def _unshared_exercises(responses: Responses, copy: np.ndarray, original: np.ndarray) -> np.ndarray:
    """How many of each copy's exercises the nearest third student lacks, of those that others answered too.

    Each is worth a bit: meeting the same exercises is evidence only where other students meet different ones.
    """
    met = sparse.csr_array((np.ones(len(responses), bool), (responses.student, responses.exercise))).astype(np.int32)
    forms = met @ np.random.default_rng(0).integers(2**40, size=met.shape[1])
    _, form, takers = np.unique(forms, return_inverse=True, return_counts=True)
    unshared = np.zeros(len(copy))
    by_exercise = met.T.tocsr()
    for pair in np.flatnonzero(takers[form[copy]] <= 2):
        others = by_exercise[met[[copy[pair]]].indices]
        shared = others.sum(axis=0)
        shared[[copy[pair], original[pair]]] = 0
        unshared[pair] = np.count_nonzero(np.diff(others.indptr) > 2) - shared.max()
    return unshared
