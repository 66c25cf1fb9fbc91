"""All that is found about the exercises, from each student's first answer to each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dllm.analysis.answers import JudgedAnswers
from dllm.analysis.fit import Fit, correlations, fit_by_ability, unexpected_answers
from dllm.analysis.groups import group_differences
from dllm.analysis.keys import Faults, find_faults
from dllm.assessment.replay import first_attempts
from dllm.bank.bank import Bank
from dllm.data.dataset import Dataset

SUSPECT_KEY = 0.18
"""Well below a half, since checking a key takes a minute and a wrong one spoils everyone's marks."""
SURELY_FAULTY = 0.8
WRONG_KEY, FLAT, MISFIT = "probable wrong key", "doesn't discriminate", "misfit"


class Review(NamedTuple):
    findings: np.ndarray
    """For each exercise, the gravest finding, or an empty text."""
    faults: Faults
    fit: Fit
    correlations: np.ndarray
    unexpected: pd.DataFrame
    groups: pd.DataFrame | None
    """None without a group column."""


def review_exercises(bank: Bank, dataset: Dataset) -> Review:
    responses, exercises = first_attempts(dataset.responses), bank.shares.shape[0]
    trust = np.ones(exercises)
    faults = find_faults(bank, JudgedAnswers.of(bank, responses, trust), trust)
    # The faulty exercises blurred the abilities by which they and the others were judged.
    trust = 1 - np.nan_to_num(faults.flat + faults.wrong_key).clip(0, 1)
    answers = JudgedAnswers.of(bank, responses, trust)
    faults, fit = find_faults(bank, answers, trust), fit_by_ability(answers, exercises)
    wrong_key, flat = faults.wrong_key >= SUSPECT_KEY, faults.flat + faults.wrong_key >= SURELY_FAULTY
    findings = np.select([wrong_key, flat, fit.misfit], [WRONG_KEY, FLAT, MISFIT], "")

    sound = ~(wrong_key | flat)
    groups = _compare_groups(bank, answers, dataset.roster["group"], sound) if "group" in dataset.roster else None
    unexpected = unexpected_answers(bank, answers[sound[responses.exercise]])
    return Review(findings, faults, fit, correlations(answers, exercises), unexpected, groups)


def _compare_groups(bank: Bank, answers: JudgedAnswers, groups: pd.Series, sound: np.ndarray) -> pd.DataFrame:
    """Twice, since an exercise that is harder for a group makes the fair ones beside it look easier."""
    compared, discrimination = sound[answers.responses.exercise], bank.exercises.discrimination.numpy()
    first = group_differences(answers[compared], groups, discrimination)
    fair = sound & ~np.isin(np.arange(len(sound)), first["exercise"][first["differs"]])
    return group_differences(JudgedAnswers.of(bank, answers.responses, fair)[compared], groups, discrimination)
