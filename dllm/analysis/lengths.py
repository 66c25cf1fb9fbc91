"""What a test of each length achieves, with adaptive questions and with random ones."""

import numpy as np
from scipy import sparse

from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.replay import Recording, first_attempts
from dllm.data.splits import Split
from dllm.evaluation.adaptive_simulation import simulate_tests
from dllm.metrics import auc

SELECTORS = {"adaptive": "variance", "random": "random"}
LONGEST = 30
MOST_REPLAYED, MOST_CHOICES, SIMULATED = 400, 300, 24


def replayed_auc(pool: Pool, split: Split) -> dict[str, list[float | None]]:
    """After 0, 1, 2... questions. Students are asked from their training rows, and their test rows are predicted.

    The pool's bank must not have seen the test rows. Empty if those are too few to score.
    """
    rng, history = np.random.default_rng(0), first_attempts(split.train + split.revealed)
    students = np.sort(rng.permutation(np.intersect1d(history.student, split.test.student))[:MOST_REPLAYED])
    history, targets = history.of_students(students), split.test.of_students(students)
    if targets.correct.all() or not targets.correct.any():
        return {}
    history = history[np.lexsort((rng.random(len(history)), history.student))]
    history = history[history.places() < MOST_CHOICES]
    slots = history.student, history.places()
    columns = (history.exercise, history.correct, np.ones(len(history), bool))
    exercise, correct, recorded = (sparse.coo_array((column, slots)).toarray() for column in columns)
    recording = Recording(exercise, correct, recorded, targets)
    longest = min(LONGEST, int(np.median(np.bincount(history.student))))

    def after_each(selector: str) -> list[float | None]:
        sitting = recording.sitting(pool, _fixed_length(selector, longest), rng)
        scores = [auc(targets.correct, sitting.predict(targets.student, targets.exercise))]
        for _ in sitting.run(recording.respond):
            scores.append(auc(targets.correct, sitting.predict(targets.student, targets.exercise)))
        return scores

    return {name: after_each(selector) for name, selector in SELECTORS.items()}


def simulated_errors(pool: Pool) -> dict[str, list[float]]:
    """The mean standard error of mastery after 0, 1, 2... questions, for students drawn from the model."""
    if not (longest := min(LONGEST, int(pool.active.sum()))):
        return {}
    tests = {name: simulate_tests(pool, _fixed_length(each, longest), SIMULATED) for name, each in SELECTORS.items()}
    return {name: test.standard_errors.mean(axis=0).tolist() for name, test in tests.items()}


def _fixed_length(selector: str, length: int) -> TestOptions:
    return TestOptions(selector=selector, min_questions=length, max_questions=length, max_new_share=1, seed=0)
