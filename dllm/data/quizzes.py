"""Logs of several quizzes, each of which numbers its questions from the start."""

import pandas as pd

from dllm.data.account import Account
from dllm.data.coding import joined
from dllm.data.columns import ids, texts
from dllm.data.layouts import key
from dllm.data.settings import ReadSettings
from dllm.data.table import Table
from dllm.errors import DllmError

NUMBER = r"(?i)^(?:q|question|item)?[ ._#-]*([0-9]{1,3})(?:\.0)?\W*[a-z]?\W*$"
SET_AGAIN = r"(?i)^post$|\b(?:post[ _-]?(?:test|quiz|assessment)|re-?test|re-?take|re-?sit)\b"
FIRST_ROWS = 200_000
"""Enough to tell whether the numbers restart."""


def with_whole_exercises(log: Table, how: ReadSettings, account: Account) -> Table:
    """Question 1 of one quiz and of another are two exercises, unless the same quiz was set again."""
    if "quiz" not in log:
        return log
    header, start = log.headers["quiz"], Table.of(log.name, log.frame.head(FIRST_ROWS))
    rows = pd.DataFrame({role: texts(start, role) for role in ("student", "quiz", "exercise", "concept")})
    restarts = _numbers_restart(rows) and not rows["quiz"].cat.categories.str.contains(SET_AGAIN).any()
    differ = _topics_differ(rows) if restarts else False
    if "quiz" in how.columns or differ:
        account.columns.append(f"{header!r}: the quiz, which is the first part of each exercise's id")
        return log.assign(exercise=joined(texts(log, "quiz"), " / ", ids(log, "exercise")), quiz=None)
    if differ is None:
        doubt = (
            f"In {log.name}, each {header!r} has the same question numbers. If they are different questions, give "
            f"--columns quiz={header}, and if they are the same, --columns ignore={header}."
        )
        if not key(log.headers["exercise"]).endswith(("id", "exercise")):
            raise DllmError(doubt)
        account.warnings.append(f"{doubt} They were read as the same, since {log.headers['exercise']!r} holds ids.")
    account.columns.append(f"{header!r}: not used")
    return log.assign(quiz=None)


def _numbers_restart(rows: pd.DataFrame) -> bool:
    """Whether most quizzes have a question 1. A column that names each student's own sitting names no quiz."""
    exercises = rows["exercise"].cat.categories
    numbers = exercises.str.extract(NUMBER, expand=False).astype(float)
    if 2 * len(numbers.dropna()) <= len(numbers):
        return False
    quizzes = rows.assign(first=rows["exercise"].isin(exercises[numbers == 1])).groupby("quiz", observed=True)
    return bool(len(quizzes) > 1 and quizzes["first"].any().mean() > 0.8 and quizzes["student"].nunique().median() > 1)


def _topics_differ(rows: pd.DataFrame) -> bool | None:
    """Whether a number's topic changes from quiz to quiz. None, if the topics don't show it."""
    topics = rows.drop_duplicates(["quiz", "exercise", "concept"]).dropna(subset="concept")
    by_quiz = topics.astype({"concept": object}).groupby(["exercise", "quiz"], observed=True)["concept"].agg(frozenset)
    changing = (by_quiz.groupby("exercise", observed=True).nunique() > 1).mean()
    return None if by_quiz.nunique() < 2 or 0 < changing <= 0.5 else bool(changing)
