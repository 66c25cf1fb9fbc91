"""EdNet KT1: a file for each student, with the right answers and the tags in contents/questions.csv."""

from pathlib import Path

import numpy as np
import pandas as pd

from dllm.data.coding import recoded
from dllm.data.columns import ids, numbers, per_row, texts
from dllm.data.exports.download import Download, Export, keep, tagged
from dllm.data.formats import stem
from dllm.data.layouts import Layout
from dllm.data.q_matrices import listed_pairs
from dllm.data.table import Table
from dllm.errors import DllmError

QUESTIONS = Layout({"exercise": "question_id", "answer": "correct_answer", "concept": "tags"})
NO_TAG = "-1"


def tables(log: Table, download: Download) -> dict[str, Table]:
    if not (questions := download.table("q_matrix", QUESTIONS)):
        raise DllmError(
            f"{log.name} is from EdNet, which keeps the right answers in contents/questions.csv. "
            "Put the folder contents beside KT1, and give the folder that holds both."
        )
    if "student" not in log:
        students = pd.Index([stem(Path(part.name)) for part in log.parts], dtype="str")
        log = log.assign(student=recoded(log.part_of_each_row(), students))
    exercise, chosen = ids(log, "exercise"), texts(log, "chosen")
    listed = pd.Index(ids(questions, "exercise").astype("str"))
    questions.refuse("exercise", listed.duplicated(), "a new id: an earlier row describes this one")
    answers = pd.Series(ids(questions, "answer").astype("str"), listed).reindex(exercise.categories)
    right = per_row(exercise, chosen.categories.get_indexer(pd.Index(answers)), -1) == chosen.codes
    correct = pd.Categorical.from_codes(np.where(chosen.codes < 0, -1, right), pd.Index(["0", "1"]))
    log = log.assign(correct=correct, seconds=numbers(log, "milliseconds") / 1000)
    log = log.assign(timestamp=numbers(log, "timestamp") / 1000)
    known = per_row(exercise, answers.notna(), False)
    log = keep(log, known, f"Rows left out, since {questions.name} lacks their question", download.account)
    pairs = listed_pairs(questions, ";").frame
    download.account.note("Questions left out, since they have no tag", int((pairs["concept"] == NO_TAG).sum()))
    return tagged(log, Table.of(questions.name, pairs[pairs["concept"] != NO_TAG]), download.account)


KT1 = Export(
    "EdNet KT1",
    Layout(
        {"timestamp": "timestamp", "solving": "solving_id", "exercise": "question_id", "chosen": "user_answer"},
        {"milliseconds": "elapsed_time", "student": "user_id student_id student"},
    ),
    tables,
    parts=r"u\d+",
)
