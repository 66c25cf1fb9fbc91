"""What the features are timed on: a class's gradebook, simulated shapes, and requests that suit any bank."""

from pathlib import Path

import numpy as np
import pandas as pd

from dllm.data.simulation import SimulationSettings, simulate
from dllm.model import Model

CLASS = "class of 30"
REAL = ["frcsub", "math1", "assist0910", "ednet", "junyi", "eedi"]
SHAPES = {
    "2,000 concepts": {"students": 5000, "exercises": 10_000, "concepts": 2000, "answers": 100},
    "200,000 exercises": {"students": 10_000, "exercises": 200_000, "concepts": 200, "answers": 100},
    "1,000,000 students": {"students": 1_000_000, "exercises": 1000, "concepts": 20, "answers": 10},
    "20,000 answers each": {"students": 50, "exercises": 25_000, "concepts": 100, "answers": 20_000, "ordered": True},
}
PAIRS, NEW_STUDENTS, THEIR_ANSWERS = 1_000_000, 10_000, 50


def write_simulated(name: str, folder: Path) -> Path:
    if name == CLASS:
        tables = simulate(SimulationSettings(students=30, exercises=40, concepts=5, multi_concept=0)).tables
        marks = tables["responses"].pivot(index="student", columns="exercise", values="correct")
        topics = tables["q_matrix"].set_index("exercise").T.rename(index={"concept": "Topic"})
        pd.concat([topics, marks]).rename_axis("Name").to_excel(folder / "class.xlsx")
        return folder / "class.xlsx"
    (data := folder / "data").mkdir(exist_ok=True)
    for table, frame in simulate(SimulationSettings(**SHAPES[name])).tables.items():
        frame.to_parquet(data / f"{table}.parquet")
    return data


def requests_for(model: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Random pairs of the model's students and exercises, and random answers by new students."""
    rng, exercises = np.random.default_rng(0), model.curriculum.exercises.index
    pairs = {"student": model.students, "exercise": exercises}
    pairs = {column: ids[rng.integers(len(ids), size=PAIRS)] for column, ids in pairs.items()}
    student = np.arange(NEW_STUDENTS).repeat(THEIR_ANSWERS)
    answers = {
        "student": pd.Index(student).map("new{}".format),
        "exercise": exercises[rng.integers(len(exercises), size=len(student))],
        "correct": rng.integers(2, size=len(student)),
        "order": np.arange(len(student)),
    }
    return pd.DataFrame(pairs), pd.DataFrame(answers)
