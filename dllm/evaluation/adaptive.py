"""The adaptive protocol: held-out students are asked some of their recorded answers, and the rest are predicted."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from dllm.assessment import replay
from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.sitting import Sitting
from dllm.assessment.stopping import Stop
from dllm.data.dataset import Dataset, Responses
from dllm.metrics import prediction_metrics
from dllm.training.collective import gather
from dllm.training.randomness import uniform_for

FEWEST_ANSWERS = 20
FOLDS = 5
QUESTIONS = 10
MOST_REPLAYED = 2000

Predict = Callable[[Sitting, np.ndarray, np.ndarray], np.ndarray]


def split_fold(dataset: Dataset, fold: int, seed: int = 0) -> tuple[Dataset, Dataset]:
    """The students to train on and those held out, of all who made enough first attempts, with only those attempts."""
    firsts = replay.first_attempts(dataset.responses)
    dataset = _only(replace(dataset, responses=firsts), np.bincount(firsts.student) >= FEWEST_ANSWERS)
    held_out = np.random.default_rng(seed).permutation(len(dataset.students)) % FOLDS == fold
    return _only(dataset, ~held_out), _only(dataset, held_out)


def replay_tests(
    pool: Pool,
    options: TestOptions,
    responses: Responses,
    lengths: Collection[int] = (),
    predict: Predict = Sitting.predict,
) -> dict[str, Any]:
    """The metrics where each test ended, and under `after` those after each of `lengths` questions.

    `length` is the average test length, and `success` the share of tests that a precision or a decision ended.
    The options' seed fixes which answers may be asked, whatever the other options are.
    """
    rng = np.random.default_rng(options.seed)
    chances, correct, ends = defaultdict(list), [], []
    for recording in replay.recordings(responses, rng.random(len(responses))):
        sitting, targets = recording.sitting(pool, options, rng), recording.targets
        for step in sitting.run(recording.respond):
            if step in lengths:
                chances[step].append(predict(sitting, targets.student, targets.exercise))
        last = predict(sitting, targets.student, targets.exercise)
        for length in (0, *(length for length in lengths if length > sitting.steps)):
            chances[length].append(last)
        correct.append(targets.correct)
        ends.append([sitting.lengths, np.isin(sitting.stop, [Stop.PRECISION, Stop.DECIDED])])
    metrics = {n: prediction_metrics(np.concatenate(correct), np.concatenate(found)) for n, found in chances.items()}
    length, success = np.hstack(ends).mean(axis=1).tolist()
    return {**metrics[0], "length": length, "success": success, "after": {str(n): metrics[n] for n in lengths}}


class ShortTests:
    """Tests of ten questions that ask from `history` and predict `targets`, for choices that must keep to a split.

    The students are a sample of those with more than ten exercises to choose from, the same on any number of workers.
    """

    def __init__(self, history: Responses, targets: Responses, first_student: int, seed: int):
        history = replay.first_attempts(history)
        students, counts = np.unique(history.student, return_counts=True)
        usable = (counts > QUESTIONS) & np.isin(students, targets.student)
        students, counts = students[usable], counts[usable]
        sampled = uniform_for(students + first_student, seed) * len(gather(students)) < MOST_REPLAYED
        students = students[sampled][np.argsort(counts[sampled], kind="stable")]  # Like lengths need little padding.
        step = replay.STUDENTS_AT_ONCE
        blocks = (np.sort(students[start : start + step]) for start in range(0, len(students), step))
        self._recordings = [_recording(history.of_students(block), targets.of_students(block)) for block in blocks]
        self.correct = np.concatenate([np.empty(0, bool), *(each.targets.correct for each in self._recordings)])

    def replay(self, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
        """The targets' outcomes, and their chances after a test with the pool's own selector."""
        options = pool.options({"min_questions": QUESTIONS, "max_questions": QUESTIONS, "variety": 0})
        chances = [np.empty(0)]
        for recording in self._recordings:
            sitting = recording.sitting(pool, options, np.random.default_rng(0))
            list(sitting.run(recording.respond))
            chances.append(sitting.predict(recording.targets.student, recording.targets.exercise))
        return self.correct, np.concatenate(chances)


def _recording(askable: Responses, targets: Responses) -> replay.Recording:
    counts = np.bincount(askable.student)
    recorded = np.arange(counts.max()) < counts[:, None]
    exercise, correct = np.zeros(recorded.shape, int), np.zeros(recorded.shape, bool)
    exercise[recorded], correct[recorded] = askable.exercise, askable.correct
    return replay.Recording(exercise, correct, recorded, targets)


def _only(dataset: Dataset, kept: np.ndarray) -> Dataset:
    students = np.flatnonzero(kept)
    return Dataset(dataset.students[students], dataset.curriculum, dataset.responses.of_students(students))
