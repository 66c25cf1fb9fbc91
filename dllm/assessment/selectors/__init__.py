"""Rules that pick the next exercise. To add one, write a module with `scores`, and give it a line below."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from dllm.assessment.sitting import Sitting

Scorer = Callable[["Sitting"], np.ndarray]
"""Gives each student's slots a merit of zero or more. The highest that the constraints allow is asked."""


class Selector(NamedTuple):
    scores: Scorer
    purpose: str
    """What a teacher is told of a choice."""


_PURPOSES = {
    "variance": "Its answer should tell most about all that this test measures.",
    "fisher": "It is the sharpest exercise at the student's present level.",
    "kl": "It best tells the student's likeliest level from the others that are still possible.",
    "score": "It gives the best mix of new information, open doubt and low cost.",
    "learned": "Questions like it told most about earlier students with answers like these.",
    "random": "It was drawn at random.",
}

SELECTORS = {name: Selector(resolve_name(f"{__name__}.{name}:scores"), why) for name, why in _PURPOSES.items()}
