"""Logs of one test that was set again. A model pools the sittings, which misleads if the class changed between them."""

from typing import NamedTuple

import numpy as np

from dllm.data.dataset import Responses

FIRST_ROWS = 50_000
"""Enough to tell."""
FEWEST_BETWEEN = 4
"""An exercise that comes back after fewer answers was retried, and not set again."""
LARGE_CHANGE = 0.1
CLEAR_ERRORS = 3


class Retest(NamedTuple):
    """Shares right."""

    before: float
    after: float

    def __str__(self) -> str:
        return f"The same exercises were set again, and the share right went from {self.before:.0%} to {self.after:.0%}"


def find_retest(responses: Responses) -> Retest | None:
    """None, unless most exercises came back to their students, and the class then did clearly better or worse."""
    rows = responses[:FIRST_ROWS]
    if not rows.ordered:
        return None
    first, last = rows.first_rows(), _last_rows(rows)
    ages = rows.ages()
    again = ages[first] - ages[last] >= FEWEST_BETWEEN
    before, after = rows.correct[first[again]], rows.correct[last[again]]
    change, chance_sd = abs(after.sum() - before.sum()), np.sqrt((before != after).sum())
    if again.mean() < 0.5 or change < max(LARGE_CHANGE * len(before), CLEAR_ERRORS * chance_sd):
        return None
    return Retest(float(before.mean()), float(after.mean()))


def latest_answers(responses: Responses) -> Responses:
    """Each student's last answer to each exercise."""
    return responses[np.sort(_last_rows(responses))]


def _last_rows(responses: Responses) -> np.ndarray:
    return len(responses) - 1 - responses[::-1].first_rows()
