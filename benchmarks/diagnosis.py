"""The default model beside the hierarchical yardstick: every data set, forecasts, new exercises and new students."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cells import Result, arguments, cell, evaluation, percent, print_table
from dllm import pipeline
from dllm.data.dataset import Dataset
from dllm.data.reading import read_dataset
from dllm.data.splits import split_responses
from dllm.metrics import auc

CASES = [
    # data set, split, noise, seeds
    ("assist0910", "random", 0.0, 5),
    ("assist0910", "random", 0.15, 5),
    ("assist0910_published", "random", 0.0, 1),
    ("eedi", "random", 0.0, 1),
    ("junyi", "random", 0.0, 1),
    ("ednet", "random", 0.0, 1),
    ("frcsub", "random", 0.0, 5),
    ("math1", "random", 0.0, 3),
    ("assist0910", "forward", 0.0, 1),
    ("ednet", "forward", 0.0, 1),
    ("eedi", "exercises", 0.0, 3),
]
BANK_PARTS = [
    # setting, data set, split
    ("relations", "junyi", "random"),
    ("relations", "eedi", "random"),
    ("content", "eedi", "exercises"),
    ("recency", "assist0910", "forward"),
    ("recency", "ednet", "forward"),
    ("guess_and_slip", "frcsub", "random"),
    ("by_concept", "assist0910", "random"),
]


def ablate(part: str, data: Path, split: str) -> dict[str, object]:
    row: dict[str, object] = {"setting": f"`bank.{part}`", "data": data.name, "split": split}
    for label, used in (("AUC with", True), ("without", False)):
        row[label] = percent(evaluation(data, {"recipe": "bank", "split": split, f"bank.{part}": used})["auc"])
    return row


def compare(data: Path, split: str, noise: float, seeds: int) -> dict[str, object]:
    default, yardstick = (
        evaluation(data, {"recipe": recipe, "split": split, "noise": noise}, seeds)
        for recipe in ("default", "hierarchical")
    )
    case = {"data": data.name, "split": f"{split}, {noise:.0%} noise" if noise else split, "seeds": seeds}
    metrics = {name.upper(): f"{percent(default[name])} ({percent(yardstick[name])})" for name in ("auc", "acc", "doa")}
    return case | metrics | {"ECE": f"{default['ece']:.3f} ({yardstick['ece']:.3f})"}


def new_students(data: Path) -> Result:
    """A fifth of the students, with 80% of their answers given as `responses`, or trained on."""
    dataset = read_dataset(data)
    split = split_responses(dataset, "students", np.random.default_rng(0))
    others, exercises = split.train + split.validation, dataset.curriculum.exercises.index
    pairs, revealed = (
        pd.DataFrame({"student": dataset.students[rows.student], "exercise": exercises[rows.exercise]})
        for rows in (split.test, split.revealed)
    )
    revealed = revealed.assign(correct=split.revealed.correct, order=split.revealed.time)
    without, including = (
        pipeline.train(Dataset(dataset.students, dataset.curriculum, rows), pipeline.TrainSettings.parse({}))
        for rows in (others, others + split.revealed)
    )
    predictions = {"as responses": without.predict(pairs, revealed), "trained on": including.predict(pairs)}
    return {name: auc(split.test.correct, table["probability"].to_numpy()) for name, table in predictions.items()}


def main() -> None:
    data = arguments(__doc__).parse_args().data
    print_table("Default (yardstick)", [compare(data / name, *case) for name, *case in CASES])
    print_table("The bank alone", [ablate(part, data / name, split) for part, name, split in BANK_PARTS])
    rows = []
    for name in ("eedi", "assist0910"):
        result = cell(f"new-students-{name}", {}, partial(new_students, data / name))
        rows.append({"data": name} | {f"AUC, {way}": percent(result[way]) for way in ("as responses", "trained on")})
    print_table("New students", rows)


if __name__ == "__main__":
    main()
