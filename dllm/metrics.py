"""Measures of predictions and of mastery, each over a whole set of answers. One that is undefined is None."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

CALIBRATION_BINS = 10


class Bin(NamedTuple):
    """Answers that were given about the same chance: a point of a reliability diagram."""

    answers: int
    predicted: float
    observed: float


def prediction_metrics(correct: np.ndarray, probability: np.ndarray) -> dict[str, float | None]:
    if not len(correct):
        return dict.fromkeys(["auc", "acc", "f1", "rmse", "ece", "log_loss"])
    predicted = probability >= 0.5
    positives = int(predicted.sum() + correct.sum())
    return {
        "auc": auc(correct, probability),
        "acc": float(np.mean(predicted == correct)),
        "f1": 2 * int(np.sum(predicted & correct)) / positives if positives else None,
        "rmse": float(np.sqrt(np.mean((probability - correct) ** 2))),
        "ece": ece(correct, probability),
        "log_loss": log_loss(correct, probability),
    }


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    known = (name for name in ("auc", "acc", "f1", "rmse", "doa", "ece") if metrics.get(name) is not None)
    return ", ".join(f"{name.upper()} {metrics[name]:.4f}" for name in known) or "too few to score"


def auc(correct: np.ndarray, score: np.ndarray) -> float | None:
    agreeing, pairs = _concordance(np.zeros(len(correct), dtype=int), correct, score)
    return float(agreeing.sum() / pairs.sum()) if pairs.any() else None


def log_loss(correct: np.ndarray, probability: np.ndarray) -> float:
    return float(-np.mean(np.log(np.where(correct, probability, 1 - probability).clip(1e-7))))


def reliability(correct: np.ndarray, probability: np.ndarray) -> list[Bin]:
    """Those of the equally wide bins that hold an answer."""
    bins = np.minimum(probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    sums = (np.bincount(bins, values).tolist() for values in (None, probability, correct))
    return [Bin(count, expected / count, right / count) for count, expected, right in zip(*sums, strict=True) if count]


def ece(correct: np.ndarray, probability: np.ndarray) -> float:
    """The mean gap between predicted and observed rates."""
    bins = reliability(correct, probability)
    return sum(answers * abs(predicted - observed) for answers, predicted, observed in bins) / len(correct)


def doa(exercise: np.ndarray, correct: np.ndarray, mastery: sparse.coo_array) -> float | None:
    """Degree of agreement: how often, of two answers to one exercise, the right one's student has more mastery.

    `mastery` is answers by concepts, with the student's mastery of each concept that the answer tests.
    """
    answer, concept = mastery.coords
    span = exercise.max(initial=0) + 1
    contests, contest = np.unique(concept * span + exercise[answer], return_inverse=True)
    agreeing, pairs = (np.bincount(contests // span, n) for n in _concordance(contest, correct[answer], mastery.data))
    return float(np.mean(agreeing[pairs > 0] / pairs[pairs > 0])) if pairs.any() else None


def _concordance(group: np.ndarray, correct: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group: the right-wrong pairs in which the right answer scores higher (ties half), and all such pairs."""
    scores, level = np.unique(score, return_inverse=True)
    _, tie, tied = np.unique(group * len(scores) + level, return_inverse=True, return_counts=True)
    sizes = np.bincount(group)
    rank = (np.cumsum(tied) - (tied - 1) / 2)[tie] - (np.cumsum(sizes) - sizes)[group]
    right = np.bincount(group, correct)
    return np.bincount(group, rank * correct) - right * (right + 1) / 2, right * (sizes - right)
