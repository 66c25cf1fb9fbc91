"""Where answers depart from the bank's curves: whole exercises, and single answers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from dllm.analysis.answers import JudgedAnswers
from dllm.analysis.discoveries import discoveries
from dllm.bank.bank import Bank

BANDS = 3
FEWEST_ANSWERS = 30
SMALLEST_GAP = 0.08
"""In the chance of a right answer. With thousands of answers, smaller gaps are real but don't matter."""
UNLIKELY = 0.1


class Fit(NamedTuple):
    """`observed` and `expected` are exercises by thirds of their students, weakest first: the share right."""

    observed: np.ndarray
    expected: np.ndarray
    misfit: np.ndarray


def fit_by_ability(answers: JudgedAnswers, exercises: int) -> Fit:
    exercise, correct = answers.responses.exercise, answers.responses.correct
    totals = np.bincount(exercise, minlength=exercises)
    rank = np.empty(len(exercise), int)
    rank[np.lexsort((answers.mean, exercise))] = np.arange(len(exercise))
    band = (rank - (np.cumsum(totals) - totals)[exercise]) * BANDS // totals[exercise]
    sizes, right, expected, variance = (
        answers.sum_by(band, (exercises, BANDS), values)
        for values in (None, correct, answers.chance, answers.chance * (1 - answers.chance))
    )
    sizes = np.where(sizes > 0, sizes, np.nan)
    # The half is a correction for continuity, without which two slips would condemn an easy exercise.
    statistic = ((np.abs(right - expected) - 0.5).clip(0) ** 2 / variance.clip(1)).sum(axis=1)
    p_value = np.where(totals >= FEWEST_ANSWERS, chdtrc(BANDS - 1, statistic), np.nan)
    gap = np.sqrt(np.mean(((right - expected) / sizes) ** 2, axis=1))
    return Fit(right / sizes, expected / sizes, discoveries(p_value) & (gap >= SMALLEST_GAP))


def unexpected_answers(bank: Bank, answers: JudgedAnswers) -> pd.DataFrame:
    """Right answers of students who very probably couldn't work them out, and wrong ones of those who could."""
    exercise, correct = answers.responses.exercise, answers.responses.correct
    guess, slip = bank.exercises.guess.numpy()[exercise], bank.exercises.slip.numpy()[exercise]
    able = (answers.chance - guess) / (1 - guess - slip)
    columns = {"student": answers.responses.student, "exercise": exercise, "correct": correct, "able": able}
    doubt = np.where(correct, able, 1 - able)
    rows = np.flatnonzero(doubt < UNLIKELY)
    return pd.DataFrame(columns | {"chance": answers.chance}).iloc[rows[np.argsort(doubt[rows], kind="stable")]]
