"""Scores a trained model on held-out answers."""

from typing import NamedTuple

import numpy as np

from dllm.bank.mastery import DEFAULT_THRESHOLD
from dllm.data.dataset import Curriculum, Responses
from dllm.diagnosis.predictor import Predictor
from dllm.diagnosis.published.predictor import NoMasteryError
from dllm.metrics import Bin, doa, prediction_metrics, reliability

CELLS_AT_ONCE = 2_000_000


class Scores(NamedTuple):
    metrics: dict[str, float | None]
    reliability: list[Bin]


def score(predictor: Predictor, curriculum: Curriculum, history: Responses, test: Responses) -> Scores:
    if predictor.bank is None:  # It can't take in the answers that a split reveals, and is scored without them.
        history = history[:0]
    probability = predictor.predict(history, test.student, test.exercise)
    try:
        agreement = _doa(predictor, curriculum, history, test)
    except NoMasteryError:
        agreement = None
    metrics = prediction_metrics(test.correct, probability) | {"doa": agreement}
    return Scores(metrics, reliability(test.correct, probability))


def _doa(predictor: Predictor, curriculum: Curriculum, history: Responses, test: Responses) -> float | None:
    mastery = curriculum.q_matrix[test.exercise].tocoo()
    students, student = np.unique(test.student[mastery.row], return_inverse=True)
    step = max(1, CELLS_AT_ONCE // mastery.shape[1])
    for start in range(0, len(students), step):
        table = predictor.mastery(history, students[start : start + step], DEFAULT_THRESHOLD).mastery
        rows = slice(*np.searchsorted(student, [start, start + step]))
        mastery.data[rows] = table[student[rows] - start, mastery.col[rows]]
    return doa(test.exercise, test.correct, mastery)
