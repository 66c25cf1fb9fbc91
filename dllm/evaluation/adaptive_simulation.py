"""What a test's options yield, on students drawn from the model itself."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dllm.assessment.eligibility import askable_exercises
from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.sitting import Sitting
from dllm.assessment.stopping import Stop

SLOTS_AT_ONCE = 2**17
"""Few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class SimulatedTests:
    """An entry for each student, but for `exposure`. Errors are those of mastery, over the concepts aimed at."""

    lengths: np.ndarray
    seconds: np.ndarray
    stops: np.ndarray
    squared_errors: np.ndarray
    coverage: np.ndarray
    standard_errors: np.ndarray
    """Students by questions asked, from none to the most. A test that has ended keeps its last."""
    exposure: np.ndarray
    """For each exercise that might be asked, the share of tests that did."""

    def summary(self) -> dict[str, Any]:
        students, length = len(self.lengths), float(self.lengths.mean())
        shared = self.exposure @ (self.exposure * students - 1) / (students - 1)
        return {
            "students": students,
            "length": length,
            "shortest": int(self.lengths.min()),
            "longest": int(self.lengths.max()),
            "seconds": float(self.seconds.mean()) or None,
            "stops": {stop.name.lower(): share for stop in Stop if (share := float(np.mean(self.stops == stop)))},
            "standard_error": float(self.standard_errors[:, -1].mean()),
            "error": float(np.sqrt(self.squared_errors.mean())),
            "coverage": float(self.coverage.mean()),
            "exercises": len(self.exposure),
            "exercises_used": int(np.count_nonzero(self.exposure)),
            "greatest_exposure": float(self.exposure.max()),
            "overlap": float(shared / length) if length else 0.0,
        }


def simulate_tests(pool: Pool, options: TestOptions, students: int) -> SimulatedTests:
    """Tests of new students, who answer every question, and take as long as each is expected to take."""
    rng, start = np.random.default_rng(options.seed), pool.start(options)
    candidates = pool.candidates(np.flatnonzero(askable_exercises(pool, options))[None])
    at_once = max(1, SLOTS_AT_ONCE // (candidates.exercise.size + len(pool.own)))
    counts, blocks = np.zeros(len(pool.ids)), []
    for first in range(0, students, at_once):
        askable = np.ones((min(at_once, students - first), candidates.exercise.size), bool)
        sitting = Sitting(pool, options, start, candidates, askable, rng)
        blocks.append(_sit(sitting, rng))
        np.add.at(counts, sitting.asked[np.arange(sitting.steps) < sitting.lengths[:, None]], 1)
    columns = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return SimulatedTests(*columns, exposure=counts[candidates.exercise[0]] / students)  # type: ignore[misc]


def _sit(sitting: Sitting, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    pool, students = sitting.pool, sitting.students
    factors, own = (rng.standard_normal((len(students), n), np.float32) for n in pool.loadings.shape[::-1])
    truth = pool.views.of(factors @ pool.loadings.T + own * np.sqrt(pool.own))

    def respond(slot: np.ndarray) -> np.ndarray:
        exercise = sitting.candidates.exercise[0, slot]
        chance = pool.curves[exercise].forecast(truth[students, pool.view[exercise]], 0.0).chance
        return rng.random(len(slot)) < chance

    standard_errors = np.empty((len(students), sitting.options.max_questions + 1), np.float32)
    standard_errors[:] = sitting.standard_errors().mean(axis=1, keepdims=True)
    for step in sitting.run(respond):
        standard_errors[:, step:] = sitting.standard_errors().mean(axis=1, keepdims=True)
    true = pool.gauge.interval(truth[:, pool.concept_views], 0.0)[1][:, sitting.aim]
    low, estimate, high = pool.gauge.interval(*sitting.by_concept())[:, :, sitting.aim]
    errors, covered = ((estimate - true) ** 2).mean(axis=1), ((low <= true) & (true <= high)).mean(axis=1)
    return sitting.lengths, sitting.seconds, sitting.stop, errors, covered, standard_errors
