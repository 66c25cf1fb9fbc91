"""The four ways to hold responses out, and noise for the rows that are left."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pandas.util import hash_array

from dllm.data.dataset import Dataset, Responses, can_forecast
from dllm.errors import DllmError

SplitName = Literal["random", "forward", "students", "exercises"]
NoiseKind = Literal["add", "flip"]

VALIDATION_FROM, TEST_FROM = 0.7, 0.8


@dataclass(frozen=True)
class Split:
    train: Responses
    validation: Responses
    """For stopping and calibration. Predicted from `train`."""
    test: Responses
    """For metrics only. Predicted from `train` and `revealed`."""
    revealed: Responses
    """What a model is told about students at test time, though it was not trained on it."""


def default_split(responses: Responses) -> SplitName:
    return "forward" if can_forecast(responses.later(), len(responses)) else "random"


def split_responses(dataset: Dataset, name: SplitName, rng: np.random.Generator) -> Split:
    return _SPLITS[name](dataset, rng)


def split_unseen(dataset: Dataset, seen: np.ndarray, name: SplitName, rng: np.random.Generator) -> Split:
    """For a warm start. The rows that the earlier model has `seen` could neither stop training nor test it."""
    if name not in ("random", "forward"):
        raise DllmError(f"A warm start can't hold out whole {name}, since the earlier model has seen them.")
    split = split_responses(replace(dataset, responses=dataset.responses[~seen]), name, rng)
    old = dataset.responses[seen]
    return replace(split, train=split.train + (old if name == "forward" else old.without_order()))


def _random(dataset: Dataset, rng: np.random.Generator) -> Split:
    """A response's lot comes from its ids, so it keeps its part as the log grows, and its student their profile."""
    responses = dataset.responses.without_order()
    students, exercises = (hash_array(ids.to_numpy()) for ids in (dataset.students, dataset.curriculum.exercises.index))
    pair = (
        hash_array(students + rng.integers(2**63, dtype=np.uint64))[responses.student] + exercises[responses.exercise]
    )
    rows = np.arange(len(pair), dtype=np.uint64)
    repeat = rows - np.maximum.accumulate(rows * (pair != np.roll(pair, 1)))
    places = np.empty(len(pair))
    places[np.argsort(hash_array(pair + repeat))] = rows / len(pair)
    return _cut(responses, places)


def _forward(dataset: Dataset, rng: np.random.Generator) -> Split:
    split = _cut(dataset.responses, _places_in_time(dataset.responses, rng))
    return replace(split, revealed=split.validation)


def _students(dataset: Dataset, rng: np.random.Generator) -> Split:
    responses = dataset.responses
    held_out = _shuffled_places(responses.student.max() + 1, rng)[responses.student] >= TEST_FROM
    places = _places_in_time(responses, rng) if responses.ordered else _shuffled_places(len(responses), rng)
    validation = ~held_out & (places >= VALIDATION_FROM / TEST_FROM)
    test = held_out & (places >= TEST_FROM)
    return Split(
        responses[~held_out & ~validation], responses[validation], responses[test], responses[held_out & ~test]
    )


def _exercises(dataset: Dataset, rng: np.random.Generator) -> Split:
    responses = dataset.responses.without_order()
    answered, position = np.unique(responses.exercise, return_inverse=True)
    return _cut(responses, _shuffled_places(len(answered), rng)[position])


def _places_in_time(responses: Responses, rng: np.random.Generator) -> np.ndarray:
    """Answers given at one time stay together, unless that holds too few out, as when a log has a few sittings."""
    places, edges = responses.progress(), [VALIDATION_FROM, TEST_FROM, 1]
    if (np.histogram(places, edges)[0] < np.diff(edges) * len(places) / 4).any():
        order = np.lexsort((rng.random(len(places)), places, responses.student))
        places[order] = responses.places() / np.bincount(responses.student)[responses.student]
    return places


def _shuffled_places(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(count) / count


def _cut(responses: Responses, places: np.ndarray) -> Split:
    train, test = places < VALIDATION_FROM, places >= TEST_FROM
    return Split(responses[train], responses[~train & ~test], responses[test], responses[:0])


_SPLITS: dict[SplitName, Callable[[Dataset, np.random.Generator], Split]] = {
    "random": _random,
    "forward": _forward,
    "students": _students,
    "exercises": _exercises,
}


def with_noise(train: Responses, share: float, kind: NoiseKind, rng: np.random.Generator) -> Responses:
    """Flips that share of the answers, or adds that share of right and of wrong ones on random pairs."""
    outcomes = (np.flatnonzero(train.correct), np.flatnonzero(~train.correct))
    chosen = np.concatenate([rng.choice(rows, round(share * len(rows)), replace=False) for rows in outcomes])
    if kind == "flip":
        correct = train.correct.copy()
        correct[chosen] ^= True
        return replace(train, correct=correct).sorted()
    student = rng.choice(np.unique(train.student), len(chosen))
    exercise = rng.choice(np.unique(train.exercise), len(chosen))
    # Each lands at the time of one of that student's real answers.
    moment = rng.integers(np.searchsorted(train.student, student), np.searchsorted(train.student, student, "right"))
    return train + Responses(student, exercise, train.correct[chosen], train.time[moment])
