"""One student's adaptive test: ids in, ids and tables out."""

import math
import secrets
import time
from collections.abc import Collection, Iterable
from numbers import Real

import numpy as np
import pandas as pd

from dllm.assessment.advice import groundwork, ready_to_practise, reason
from dllm.assessment.eligibility import askable_exercises
from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.sitting import Sitting
from dllm.assessment.stopping import Stop
from dllm.bank.mastery import check_threshold
from dllm.data.dataset import Responses
from dllm.errors import DllmError


class AdaptiveTest:
    """A pure function of the model, the history, `options` and the answers, so replaying those rebuilds it."""

    def __init__(self, pool: Pool, history: Responses, options: TestOptions):
        fresh = {"seed": secrets.randbits(32), "now": time.time()}
        options = options.model_copy(update={name: fresh[name] for name in fresh if getattr(options, name) is None})
        self.options = options
        """As given, with `seed` and `now` filled in."""
        self.history = history
        """The answers that it started from."""
        self._pool = pool
        self._seconds = pool.expected_seconds(options) if options.max_seconds else None
        askable, rng = askable_exercises(pool, options, history.exercise), np.random.default_rng(options.seed)
        self.askable = int(np.count_nonzero(askable))
        """How many exercises it had to choose from."""
        self._sitting = Sitting(pool, options, pool.start(options, history), pool.everything, askable[None], rng)
        self.size = self._sitting.size

    def next_exercise(self) -> str | None:
        """The same one until it is answered or skipped. None once the test has ended."""
        return None if self._sitting.stop[0] else self._pool.ids[self._sitting.choice[0]]

    @property
    def why(self) -> str:
        """Why the pending exercise was chosen, in a teacher's words."""
        return "" if self.stop_reason else reason(self._sitting, self._answered())

    @property
    def stop_reason(self) -> str | None:
        return Stop(stop).name.lower() if (stop := self._sitting.stop[0]) else None

    def answer(self, exercise: str, correct: bool, seconds: float | None = None) -> None:
        """`seconds` is what it took. Without it, a time budget is charged what it was expected to take."""
        if not isinstance(correct, bool | np.bool_ | Real) or correct not in (0, 1):
            raise DllmError(f"`correct` should be True or False, not {correct!r}. To give no answer, skip.")
        self._record(exercise, 1 if correct else -1, seconds)

    def skip(self, exercise: str, seconds: float | None = None) -> None:
        """Uses up a question, and is no evidence about the student."""
        self._record(exercise, 0, seconds)

    def recall(self, exercise: str, correct: bool | None, seconds: float | None) -> None:
        """Takes an answer that was checked and stored before, or a skip, without the cost of choosing. See `choose`."""
        self._sitting.stop[0] = 0
        self._absorb(self._pool.position[exercise], 0 if correct is None else 2 * correct - 1, seconds)

    def choose(self, barred: Collection[str] = ()) -> None:
        """Decides afresh what to ask next, or to stop. `barred` exercises are passed over, openers too."""
        sitting, position = self._sitting, self._pool.position
        sitting.stop[0] = 0
        if barred:
            sitting.barred = np.zeros(len(position), bool)
            sitting.barred[[position[name] for name in barred if name in position]] = True
        sitting.choose()
        sitting.barred, sitting.allowed = None, sitting.open  # A service holds thousands of tests between their steps.

    def finish(self) -> None:
        self._sitting.stop[0] = self._sitting.stop[0] or Stop.FINISHED

    def predict(self, exercises: Iterable[str]) -> np.ndarray:
        """The chance of a right answer to each."""
        exercise = self._pool.curriculum.positions([exercises] if isinstance(exercises, str) else exercises)
        return self._sitting.predict(np.zeros_like(exercise), exercise).astype(float)

    def mastery(self, threshold: float | None = None) -> pd.DataFrame:
        """A row for every concept, as in `Model.diagnose`."""
        return pd.DataFrame(self.mastery_columns(threshold))

    def mastery_columns(self, threshold: float | None = None) -> dict[str, list]:
        """The same as plain lists, which take a fraction of the time."""
        threshold = self.options.threshold if threshold is None else threshold
        check_threshold(threshold)
        mastery, low, high, p_mastered = (values[0].tolist() for values in self._sitting.mastery(threshold))
        pool = self._pool
        tested = [concept for view in pool.view[self._answered()].tolist() for concept in pool.view_concepts[view]]
        answers = np.bincount(tested, minlength=len(mastery))
        columns = {"concept": list(pool.concept_ids), "mastery": mastery, "low": low, "high": high}
        return columns | {"answers": answers.tolist(), "p_mastered": p_mastered}

    def uncertain(self) -> list[str]:
        """The concepts aimed at whose mastery is still too uncertain to act on."""
        flagged = self._sitting.aim[self._sitting.standard_errors()[0] > self.options.uncertain_above]
        return [self._pool.concept_ids[concept] for concept in np.unique(flagged)]

    def practice(self) -> list[str]:
        """What to practise next: weak concepts whose prerequisites are in place, the most surely weak first."""
        curriculum, mastered = self._pool.curriculum, self._sitting.mastery(self.options.threshold).p_mastered[0]
        ready = np.flatnonzero(ready_to_practise(curriculum, mastered) & groundwork(curriculum, self._sitting.aim))
        return [self._pool.concept_ids[concept] for concept in ready[np.argsort(mastered[ready], kind="stable")]]

    def _answered(self) -> np.ndarray:
        return np.concatenate([self.history.exercise, self._sitting.asked[self._sitting.signs != 0]])

    def _record(self, exercise: str, sign: int, seconds: float | None) -> None:
        sitting, position = self._sitting, self._pool.position.get(str(exercise))
        if position is None:
            position = int(self._pool.curriculum.positions([exercise])[0])
        if sitting.stop[0]:
            raise DllmError(f"The test has ended ({self.stop_reason}), so it takes no more answers.")
        if not sitting.open[0, position]:
            cause = "has been asked already" if position in sitting.asked else "is not one that this test may ask"
            raise DllmError(f"The exercise {exercise!r} {cause}.")
        if seconds is not None and not (isinstance(seconds, Real) and 0 <= seconds < math.inf):
            raise DllmError(f"`seconds` should be a number, zero or more, not {seconds!r}.")
        self._absorb(position, sign, seconds)
        sitting.choose()

    def _absorb(self, position: int, sign: int, seconds: float | None) -> None:
        if seconds is None:
            seconds = 0.0 if self._seconds is None else self._seconds[position]
        self._sitting.absorb(np.array([position]), np.array([sign]), float(seconds))
