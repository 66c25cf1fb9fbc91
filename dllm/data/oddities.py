"""What is odd about a data set."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csgraph

from dllm.data.account import examples
from dllm.data.columns import normalized
from dllm.data.dataset import Curriculum, Dataset

UNSEEN = "[\\s\\x00\u200b\ufeff]|\\.0?$"
"""What tells two ids apart without a reader's noticing."""
FEW_ANSWERS = 5
ENOUGH_TO_JUDGE = 20
FEW_STUDENTS = 20
FEW_RESPONSES = 500


class Tally(NamedTuple):
    wrong: np.ndarray
    """For each exercise."""
    right: np.ndarray
    repeats: int
    equal: int
    """Responses that equal another, time included."""
    later: int


def tally_of(dataset: Dataset) -> Tally:
    exercises = len(dataset.curriculum.exercises)
    outcomes, repeats, equal, later = np.zeros(2 * exercises, np.int64), 0, 0, 0
    for block in dataset.responses.blocks():
        np.add.at(outcomes, 2 * block.exercise + block.correct, 1)
        later += block.later()
        pairs = block.student * exercises + block.exercise
        # Equal rows are neighbours. Undated ones never compare equal, and are ordinary repeats.
        again = np.flatnonzero(pairs[1:] == pairs[:-1])
        equal += int(
            ((block.time[again] == block.time[again + 1]) & (block.correct[again] == block.correct[again + 1])).sum()
        )
        if (pairs[1:] < pairs[:-1]).any():
            pairs.sort()
        repeats += int(np.count_nonzero(pairs[1:] == pairs[:-1]))
    return Tally(outcomes[::2], outcomes[1::2], repeats, equal, later)


def oddities(dataset: Dataset, tally: Tally) -> Iterator[str]:
    curriculum, responses = dataset.curriculum, dataset.responses
    exercises, concepts = curriculum.exercises.index, curriculum.concepts.index
    if len(dataset.students) < FEW_STUDENTS or len(responses) < FEW_RESPONSES:
        yield (
            f"Too little data for firm conclusions, which take both {FEW_STUDENTS} students and {FEW_RESPONSES} "
            "responses: expect wide intervals."
        )
    wrong, right = tally.wrong, tally.right
    answers = wrong + right
    few = np.diff(responses.starts(len(dataset.students))) < FEW_ANSWERS
    judged = answers >= ENOUGH_TO_JUDGE
    suspects = {
        f"Students with fewer than {FEW_ANSWERS} answers": dataset.students[few],
        "Students whose ids differ only in case or spacing, and count as different": _lookalikes(dataset.students),
        "Exercises whose ids differ only in case or spacing, and count as different": _lookalikes(exercises),
        "Concepts whose ids differ only in case or spacing, and count as different": _lookalikes(concepts),
        "Exercises that nobody answered": exercises[answers == 0],
        f"Exercises with fewer than {FEW_ANSWERS} answers": exercises[(answers > 0) & (answers < FEW_ANSWERS)],
        "Concepts that nobody answered": concepts[answers @ curriculum.q_matrix == 0],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all wrong": exercises[judged & (right == 0)],
        f"Exercises with {ENOUGH_TO_JUDGE} or more answers, all right": exercises[judged & (wrong == 0)],
    }
    yield from (f"{what}: {examples(ids)}." for what, ids in suspects.items() if len(ids))
    if not (right.any() and wrong.any()):
        yield f"Every response is {'right' if right.any() else 'wrong'}, so nothing tells students apart."
    if equal := tally.equal:
        yield f"Responses that equal another, time included (each counts; was a file joined twice?): {equal:,}."
    yield from _curriculum_oddities(curriculum)


def _curriculum_oddities(curriculum: Curriculum) -> Iterator[str]:
    concepts, q_matrix = curriculum.concepts.index, curriculum.q_matrix
    _, cycle = csgraph.connected_components(curriculum.prerequisites, connection="strong")
    exercise_set = np.random.default_rng(0).integers(2**40, size=q_matrix.shape[0]) @ q_matrix.astype(np.int64)
    for what, label in (
        ("Prerequisites that form a cycle", cycle),
        ("Concepts that the Q-matrix can't tell apart, since they have the same exercises", exercise_set),
    ):
        shared = pd.Index(label).duplicated(keep=False)
        groups = [examples(group) for group in concepts[shared].groupby(label[shared]).values()]
        if groups:
            yield f"{what}: {'; '.join(sorted(groups)[:5])}{f'; and {len(groups) - 5:,} more' * (len(groups) > 5)}."


def _lookalikes(ids: pd.Index) -> pd.Index:
    plain = normalized(ids, "NFKC").str.lower()
    plain = pd.Index(pc.replace_substring_regex(pa.array(plain), UNSEEN, "").to_pandas())
    return ids[:0] if plain.equals(ids) else ids[plain.duplicated(keep=False)]
