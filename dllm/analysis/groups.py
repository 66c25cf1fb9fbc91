"""Exercises that work differently between groups: students of equal ability don't have the same chance on them."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from dllm.analysis.answers import JudgedAnswers
from dllm.analysis.discoveries import discoveries

FEWEST_ANSWERS = 10
"""From the group, and from the others."""
MOST_GROUPS = 50
OUTLYING = 2.5
SMALLEST_SHIFT = 0.43
"""In log odds. It is one unit of the ETS delta scale, below which a difference is held to be negligible."""


def group_differences(answers: JudgedAnswers, groups: pd.Series, discrimination: np.ndarray) -> pd.DataFrame:
    """A row for each exercise and group that can be compared with the other groups. `differs` flags the findings.

    `groups` has an entry for each student, which is missing or empty if they are in none.
    """
    names = groups[groups != ""].value_counts().index[:MOST_GROUPS]
    group = names.get_indexer(pd.Index(groups))[answers.responses.student]
    answers, group = answers[group >= 0], group[group >= 0]
    noise = answers.chance * (1 - answers.chance)
    # Abilities are drawn towards everyone's mean by their variance, so a stronger group beats its forecasts everywhere.
    exposure = noise * answers.variance * discrimination[answers.responses.exercise]
    own = np.stack(
        [
            answers.sum_by(group, (len(discrimination), len(names)), values)
            for values in (None, answers.responses.correct, answers.chance, noise, exposure)
        ]
    )
    others = own.sum(axis=2, keepdims=True) - own
    comparable = (own[0] >= FEWEST_ANSWERS) & (others[0] >= FEWEST_ANSWERS)
    if len(names) == 2:  # The second group's comparison is the first's again.
        comparable[:, 1] = False
    exercise, column = np.nonzero(comparable)
    sizes, right, expected, information, exposures = np.stack([own[:, comparable], others[:, comparable]], axis=1)

    shift = np.subtract(*((right - expected) / information))
    error = np.sqrt((1 / information).sum(axis=0))
    leverage = (exposures / information).mean(axis=0)
    for members in (column == each for each in np.unique(column)):
        shift[members] -= _common_shift(shift[members], error[members], leverage[members])
    return pd.DataFrame(
        {
            "exercise": exercise,
            "group": names[column],
            "others": names[1] if len(names) == 2 else "the other groups",
            "answers": sizes[0].astype(int),
            "right": right[0] / sizes[0],
            "others_right": right[1] / sizes[1],
            "shift": shift,
            "error": error,
            "gap": shift * information.sum(axis=0) / sizes.sum(axis=0),
            "differs": discoveries(2 * ndtr(-np.abs(shift) / error)) & (np.abs(shift) >= SMALLEST_SHIFT),
        }
    )


def _common_shift(shift: np.ndarray, error: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """What a group's overall ability explains: a least-squares fit to the exercises that lie near the median."""
    median = np.quantile(shift / leverage, 0.5, weights=leverage / error, method="inverted_cdf")
    weights = (np.abs(shift - median * leverage) < OUTLYING * error) * (leverage / error) ** 2
    return leverage * np.average(shift / leverage, weights=weights)
