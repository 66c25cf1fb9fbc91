"""What may be asked next, given what has been. `eligibility` refuses at the start what these could never meet."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from dllm.assessment.options import TestOptions
from dllm.assessment.pool import Pool
from dllm.assessment.stopping import Stop
from dllm.errors import DllmError

if TYPE_CHECKING:
    from dllm.assessment.sitting import Sitting

ROUNDING = 1e-6


class Constraint:
    stop = Stop.EXHAUSTED
    """Why the test ends if this leaves nothing."""

    def allows(self, sitting: "Sitting") -> np.ndarray:
        """Students by slots. `sitting.allowed` holds what the constraints before this one have left."""
        raise NotImplementedError


class Openers(Constraint):
    def __init__(self, pool: Pool, options: TestOptions):
        self._openers = pool.curriculum.positions(options.openers)

    def allows(self, sitting: "Sitting") -> np.ndarray:
        waiting = ~(sitting.asked[:, :, None] == self._openers).any(axis=1)
        if sitting.barred is not None:
            waiting &= ~sitting.barred[self._openers]
        first = self._openers[waiting.argmax(axis=1), None]
        return (sitting.candidates.exercise == first) | ~waiting.any(axis=1, keepdims=True)


class Exclusive(Constraint):
    def __init__(self, pool: Pool, options: TestOptions):
        exercise = pool.curriculum.positions([name for group in options.exclusive for name in group])
        group = np.repeat(np.arange(len(options.exclusive)), [len(group) for group in options.exclusive])
        shape = len(pool.ids), len(options.exclusive)
        self.groups = sparse.csr_array((np.ones(len(group)), (exercise, group)), shape).sign()
        """Exercises by groups."""

    def allows(self, sitting: "Sitting") -> np.ndarray:
        asked = np.zeros((self.groups.shape[0], len(sitting.students)))
        asked[sitting.asked, sitting.students[:, None]] = 1
        clashes = self.groups @ (self.groups.T @ asked)
        return clashes[sitting.candidates.exercise, sitting.students[:, None]] == 0


class NewShare(Constraint):
    """Holds at every length, since the test may stop at any."""

    def __init__(self, new: np.ndarray):
        self._known = ~new

    def allows(self, sitting: "Sitting") -> np.ndarray:
        if sitting.steps < len(sitting.options.openers):
            return np.array(True)
        most = sitting.options.max_new_share * (sitting.steps + 1) + ROUNDING
        return self._known | (sitting.pool.new[sitting.asked].sum(axis=1, keepdims=True) + 1 <= most)


class TimeBudget(Constraint):
    stop = Stop.TIME

    def __init__(self, pool: Pool, options: TestOptions):
        seconds = pool.expected_seconds(options)
        if seconds is None:
            raise DllmError("A time budget needs the exercises' times, and the model has none. Set usual_seconds.")
        self.seconds, self._budget = seconds, (options.max_seconds or 0) + ROUNDING

    def allows(self, sitting: "Sitting") -> np.ndarray:
        return self.seconds[sitting.candidates.exercise] <= self._budget - sitting.seconds[:, None]


class Pace(TimeBudget):
    """Spreads the time left over the questions that `min_questions` still needs, or else asks the quickest."""

    def allows(self, sitting: "Sitting") -> np.ndarray:
        seconds = np.where(sitting.allowed > 0, self.seconds[sitting.candidates.exercise], np.inf)
        pace = (self._budget - sitting.seconds) / max(sitting.options.fewest_answers - sitting.steps, 1)
        return seconds <= np.maximum(pace, seconds.min(axis=1))[:, None]


class Shares(Constraint):
    """Gives the turn to the part that would first fall below its share, so the shares hold at every length."""

    def __init__(self, pool: Pool, options: TestOptions):
        named = pool.curriculum.q_matrix[:, pool.concepts(options.shares)].toarray() > 0
        self.members = np.column_stack([named, ~named.any(axis=1)])
        """Exercises by parts: each concept that has a share, and then all the others."""
        self.shares = np.array([*options.shares.values(), max(1 - sum(options.shares.values()), ROUNDING)])

    def allows(self, sitting: "Sitting") -> np.ndarray:
        members = self.members[sitting.candidates.exercise] & (sitting.allowed > 0)[:, :, None]
        due = (self.members[sitting.asked].sum(axis=1) + 1) / self.shares
        return members[sitting.students, :, np.where(members.any(axis=1), due, np.inf).argmin(axis=1)]


def constraints_for(sitting: "Sitting") -> list[Constraint]:
    pool, options = sitting.pool, sitting.options
    constraints: list[Constraint] = []
    if options.openers:
        constraints.append(Openers(pool, options))
    if options.exclusive:
        constraints.append(Exclusive(pool, options))
    if pool.new.any():
        constraints.append(NewShare(pool.new[sitting.candidates.exercise]))
    if options.max_seconds:
        constraints.append(TimeBudget(pool, options))
    if options.shares:
        constraints.append(Shares(pool, options))
    if options.max_seconds and options.min_questions:
        constraints.append(Pace(pool, options))
    return constraints
