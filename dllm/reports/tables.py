"""The tables that a report exports."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dllm.analysis.errors import standard_errors
from dllm.analysis.exercises import Review
from dllm.analysis.standing import Standing
from dllm.bank.mastery import INTERVAL_SDS
from dllm.data.dataset import Curriculum, Dataset
from dllm.data.writing import write_table
from dllm.model import Model

FORMATS = ("csv", "xlsx", "parquet")
MOST_SPREADSHEET_ROWS = 20_000
"""By default, a longer table is written only as Parquet."""
MOST_MASTERY_ROWS = 500_000
"""By default, a longer table of mastery keeps only the concepts that a student has answered on."""


def mastery_rows(standing: Standing, answered_only: bool) -> pd.DataFrame:
    dataset, concepts = standing.dataset, standing.dataset.curriculum.concepts
    cells = student, concept = np.nonzero(standing.answers >= answered_only)
    roster = {str(name): column.array[student] for name, column in dataset.roster.filter(["name", "class"]).items()}
    estimates = {name: values[cells].astype(float) for name, values in standing.mastery._asdict().items()}
    p_mastered = estimates.pop("p_mastered")
    return pd.DataFrame(
        {
            "student": dataset.students[student],
            **roster,
            "concept": concepts.index[concept],
            "concept_name": concepts["name"].array[concept],
            **estimates,
            "standard_error": (estimates["high"] - estimates["low"]) / (2 * INTERVAL_SDS),
            "p_mastered": p_mastered,
            "answers": standing.answers[cells],
            "right": standing.right[cells],
            "specific_weakness": standing.weak[cells].astype(np.int8),
        }
    )


def exercise_rows(model: Model, review: Review | None) -> pd.DataFrame:
    """The bank's parameters with their standard errors and 90% intervals, and what was found."""
    bank, curriculum = model.bank, model.curriculum
    values = {name: tensor.double().numpy() for name, tensor in bank.tensors().items()}
    difficulty, discrimination = values["difficulty"], values["discrimination"]
    difficulty_error, log_error, guess_error, slip_error = standard_errors(bank)
    table = pd.DataFrame(
        {
            "exercise": curriculum.exercises.index,
            "concept": _joined(curriculum, curriculum.concepts.index.tolist()),
            "concept_name": _joined(curriculum, curriculum.concepts["name"].tolist()),
            "answers": values["answers"].astype(int),
            "difficulty": difficulty,
            "difficulty_se": difficulty_error,
            "difficulty_low": difficulty - INTERVAL_SDS * difficulty_error,
            "difficulty_high": difficulty + INTERVAL_SDS * difficulty_error,
            "discrimination": discrimination,
            "discrimination_se": discrimination * log_error,
            "discrimination_low": discrimination / np.exp(INTERVAL_SDS * log_error),
            "discrimination_high": discrimination * np.exp(INTERVAL_SDS * log_error),
            "guess": values["guess"],
            "guess_se": guess_error,
            "slip": values["slip"],
            "slip_se": slip_error,
        }
    )
    if review is None:
        return table
    responses = model.dataset.responses
    share_right = pd.Series(responses.correct).groupby(responses.exercise).mean()
    low, correlation, high = review.correlations
    table = table.assign(share_right=share_right, correlation=correlation, correlation_low=low, correlation_high=high)
    return table.assign(p_wrong_key=review.faults.wrong_key, finding=review.findings)


def unexpected_rows(dataset: Dataset, review: Review) -> pd.DataFrame:
    """The least likely first."""
    found = review.unexpected
    return pd.DataFrame(
        {
            "student": dataset.students[found["student"]],
            "exercise": dataset.curriculum.exercises.index[found["exercise"]],
            "looks_like": np.where(found["correct"], "guess", "slip"),
            "chance_of_right": found["chance"].to_numpy(float),
        }
    )


def export(tables: dict[str, pd.DataFrame], folder: Path, formats: Sequence[str]) -> dict[str, list[str]]:
    """Writes each table in these formats or, with none, in those that suit its length. Returns their files' names."""
    files = {}
    for name, table in tables.items():
        suited = formats or (FORMATS if len(table) <= MOST_SPREADSHEET_ROWS else ["parquet"])
        files[name] = [f"{name}.{extension}" for extension in suited]
        for file in files[name]:
            write_table(table.round(4), folder / file)
    return files


def _joined(curriculum: Curriculum, labels: list[str]) -> list[str]:
    return ["; ".join(labels[concept] for concept in row) for row in curriculum.q_matrix.tolil().rows]
