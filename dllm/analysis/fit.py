"""Where answers depart from the bank's curves: whole exercises, and single answers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from dllm.analysis.answers import JudgedAnswers
from dllm.analysis.discoveries import discoveries
from dllm.bank.bank import Bank
from dllm.bank.mastery import INTERVAL_SDS

BANDS = 3
FEWEST_ANSWERS, FEWEST_CORRELATED = 30, 10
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
    excess, variance, tilt = right - expected, variance.clip(1), np.linspace(-1, 1, BANDS)
    # To discriminate more sharply than the curve is no fault, so a rising trend is taken out.
    tilt = tilt - (variance @ tilt / variance.sum(axis=1))[:, None]
    excess -= ((excess * tilt).sum(axis=1) / (variance * tilt**2).sum(axis=1)).clip(0)[:, None] * variance * tilt
    # The half is a correction for continuity, without which two slips would condemn an easy exercise.
    statistic = ((np.abs(excess) - 0.5).clip(0) ** 2 / variance).sum(axis=1)
    p_value = np.where(totals >= FEWEST_ANSWERS, chdtrc(BANDS - 1, statistic), np.nan)
    gap = np.sqrt(np.mean((excess / sizes) ** 2, axis=1))
    return Fit(right / sizes, expected / sizes, discoveries(p_value) & (gap >= SMALLEST_GAP))


def correlations(answers: JudgedAnswers, exercises: int) -> np.ndarray:
    """Low, estimate and high for each exercise: how a right answer goes with the ability that the others show.

    Unlike the bank's discrimination it owes nothing to the other exercises' curves, and it can be negative.
    """
    ability, right, exercise = answers.mean.astype(float), answers.responses.correct, answers.responses.exercise
    sizes = np.bincount(exercise, minlength=exercises).astype(float)
    sizes[sizes < FEWEST_CORRELATED] = np.nan
    mean, square, share, product = (
        np.bincount(exercise, values, exercises) / sizes for values in (ability, ability**2, right, ability * right)
    )
    spread = (square - mean**2) * share * (1 - share)
    correlation = (product - mean * share) / np.sqrt(np.where(spread > 1e-9, spread, np.nan))
    fisher, error = np.arctanh(correlation.clip(-0.999, 0.999)), (sizes - 3) ** -0.5
    return np.tanh(fisher + np.outer([-INTERVAL_SDS, 0, INTERVAL_SDS], error))


def unexpected_answers(bank: Bank, answers: JudgedAnswers) -> pd.DataFrame:
    """Right answers of students who very probably couldn't work them out, and wrong ones of those who could."""
    exercise, correct = answers.responses.exercise, answers.responses.correct
    guess, slip = bank.exercises.guess.numpy()[exercise], bank.exercises.slip.numpy()[exercise]
    able = (answers.chance - guess) / (1 - guess - slip)
    columns = {"student": answers.responses.student, "exercise": exercise, "correct": correct, "chance": answers.chance}
    rows = np.flatnonzero(np.abs(correct - able) > 1 - UNLIKELY)
    return pd.DataFrame(columns).iloc[rows[np.argsort(-np.abs(correct - answers.chance)[rows], kind="stable")]]
