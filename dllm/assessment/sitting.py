"""Tests in progress, in positions rather than ids. One student is a sitting of one."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from dllm.assessment.belief import Beliefs, Start
from dllm.assessment.constraints import constraints_for
from dllm.assessment.curves import Forecast
from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Candidates, Pool
from dllm.assessment.selectors import SELECTORS, Scorer
from dllm.assessment.stopping import EARLY_RULES, Stop
from dllm.bank.mastery import Mastery

TINY = 1e-20
"""Keeps an open exercise of no merit ahead of a closed one."""


class Sitting:
    """Everyone answers in step. An answer's sign is 1 if right, -1 if wrong, and 0 if skipped or past the end."""

    def __init__(
        self,
        pool: Pool,
        options: TestOptions,
        start: Start,
        candidates: Candidates,
        askable: np.ndarray,
        rng: np.random.Generator,
        scorer: Scorer | None = None,
    ):
        """`askable` is students by slots. `scorer` takes the place of the options' selector."""
        students, longest = len(askable), options.max_questions
        self.pool, self.options, self.candidates = pool, options, candidates
        self.beliefs = Beliefs(start, students, longest)
        self.aim = pool.concepts(options.concepts)
        self.students = np.arange(students)
        self._draws = rng.bit_generator.state
        self.open = askable * (1 - options.variety * rng.random(askable.shape, np.float32))
        """What each slot's merit is multiplied by: zero once it can't be asked."""
        self.barred: np.ndarray | None = None
        """Flags the exercises that may not be chosen just now."""
        self.steps = 0
        self.lengths, self.answered = np.zeros((2, students), int)
        self.seconds = np.zeros(students)
        self.stop = np.zeros(students, np.int8)
        self._asked, self._signs = np.zeros((students, longest), int), np.zeros((students, longest), np.float32)
        self._exercise = np.broadcast_to(candidates.exercise, askable.shape)
        self._cells = candidates.view  # A lone student's tests share the pool's.
        if students > 1:
            self._cells = self._cells + self.students[:, None] * self.beliefs.mean.shape[1]
        self._scorer = scorer or SELECTORS[options.selector].scores
        self._constraints = constraints_for(self)
        self.choose()

    @property
    def asked(self) -> np.ndarray:
        """Students by steps: the exercises. Past the end of a student's test they mean nothing."""
        return self._asked[:, : self.steps]

    @property
    def signs(self) -> np.ndarray:
        return self._signs[:, : self.steps]

    @property
    def pending(self) -> np.ndarray:
        return self._exercise[self.students, self.choice]

    @cached_property
    def luck(self) -> np.ndarray:
        """The draws behind `variety`. Few selectors read them, so they are made again rather than kept."""
        rng = np.random.default_rng(0)
        rng.bit_generator.state = self._draws
        return rng.random(self.open.shape, np.float32)

    @property
    def size(self) -> int:
        """About how many bytes it holds of its own."""
        return self.open.nbytes + self.beliefs.size

    def record(self, slot: np.ndarray, sign: np.ndarray, seconds: np.ndarray | float = 0.0) -> None:
        """Takes each running test's answer to the exercise in its slot, then stops it or chooses its next."""
        self.absorb(slot, sign, seconds)
        self.choose()

    def absorb(self, slot: np.ndarray, sign: np.ndarray, seconds: np.ndarray | float) -> None:
        running, exercise = self.stop == 0, self._exercise[self.students, slot]
        self._asked[:, self.steps], self._signs[:, self.steps] = exercise, sign * running
        sign = self._signs[:, self.steps]
        self.beliefs.update(self.pool.view[exercise], self.pool.curves[exercise], sign)
        self.open[self.students, slot] = 0
        self.steps += 1
        self.lengths += running
        self.answered += sign != 0
        self.seconds += seconds * running

    def run(self, respond: Callable[[np.ndarray], np.ndarray]) -> Iterator[int]:
        """Sits the tests, yielding the step after each. `respond` says if the exercises in these slots go right."""
        seconds = self.pool.expected_seconds(self.options)
        while not self.stop.all():
            self.record(self.choice, 2 * respond(self.choice) - 1, 0.0 if seconds is None else seconds[self.pending])
            yield self.steps

    def at_slots(self, by_view: np.ndarray) -> np.ndarray:
        return by_view.take(self._cells, mode="clip")

    def forecast(self) -> Forecast:
        """For every slot."""
        return self.candidates.curves.forecast(self.at_slots(self.beliefs.mean), self.at_slots(self.beliefs.variance))

    def predict(self, student: np.ndarray, exercise: np.ndarray) -> np.ndarray:
        at = student, self.pool.view[exercise]
        return self.pool.curves[exercise].forecast(self.beliefs.mean[at], self.beliefs.variance[at]).chance

    def by_concept(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the ability behind each concept's mastery."""
        return self.beliefs.mean[:, self.pool.concept_views], self.beliefs.variance[:, self.pool.concept_views]

    def mastery(self, threshold: float) -> Mastery:
        return self.pool.gauge(*self.by_concept(), threshold)

    def standard_errors(self) -> np.ndarray:
        """Of mastery: students by the concepts aimed at."""
        return self.pool.gauge.standard_error(*self.by_concept()).take(self.aim, axis=1)

    def choose(self) -> None:
        if self.steps == self.options.max_questions:
            self._end(self.stop == 0, Stop.LENGTH)
            return
        self.allowed = self.open if self.barred is None else self.open * ~self.barred[self.candidates.exercise]
        for constraint in self._constraints:
            left = self.allowed.any(axis=1)
            self.allowed = self.allowed * constraint.allows(self)
            self._end(left & ~self.allowed.any(axis=1), constraint.stop)
        merit = (self._scorer(self) + TINY) * self.allowed
        self.choice = merit.argmax(axis=1)
        if self.steps >= len(self.options.openers) and self.steps >= self.options.fewest_answers:
            may_stop = self.answered >= self.options.fewest_answers
            for stop, rule in EARLY_RULES.items():
                self._end(may_stop & rule(self), stop)
        self._end(merit[self.students, self.choice] == 0, Stop.EXHAUSTED)

    def _end(self, ending: np.ndarray, stop: Stop) -> None:
        if ending.any():
            self.stop[ending & (self.stop == 0)] = stop
