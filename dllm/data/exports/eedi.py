"""Eedi's NeurIPS 2020 data: answers in train_data/, and their subjects and dates in metadata/."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dllm.data.columns import ids, numbers, texts
from dllm.data.exports.download import Download, Export, tagged
from dllm.data.layouts import Layout
from dllm.data.q_matrices import listed_pairs
from dllm.data.table import Table
from dllm.data.times import times

QUESTIONS = Layout({"exercise": "QuestionId", "concept": "SubjectId"})
SUBJECTS = Layout({"concept": "SubjectId", "name": "Name", "parent": "ParentId"})
DATES = Layout({"answer_id": "AnswerId", "timestamp": "DateAnswered"})


def tables(log: Table, download: Download) -> dict[str, Table]:
    # Tasks 1 and 2 have one set of ids and metadata, and tasks 3 and 4 another.
    if task := re.search(r"task_([1-4])", Path(log.name).name):
        others = "task_3_4" if task[1] in "12" else "task_1_2"
        download = replace(download, files=[file for file in download.files if others not in file.name])
    log = _dated(log, download)
    if not (questions := download.table("q_matrix", QUESTIONS)):
        download.account.notes.append("There is no question_metadata file, so all questions share one concept.")
        return {"responses": log}
    pairs = listed_pairs(questions, ",").frame
    if not (subjects := download.table("concepts", SUBJECTS)):
        download.account.notes.append("There is no subject_metadata file, so subjects at every level are concepts.")
        return tagged(log, Table.of(questions.name, pairs), download.account)
    parent = pd.Series(texts(subjects, "parent")).astype("str").replace("NULL", None).str.removesuffix(".0")
    # A question lists each of its subjects with all those above it.
    above = pairs.assign(concept=pairs["concept"].map(parent.set_axis(ids(subjects, "concept").astype("str"))))
    leaves = pairs[~pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(above))]
    concepts = subjects.assign(parent=parent.to_numpy())
    return tagged(log, Table.of(questions.name, leaves), download.account) | {"concepts": concepts}


def _dated(log: Table, download: Download) -> Table:
    if "timestamp" in log or not (dates := download.table("dates", DATES)):
        return log
    when = pd.Series(times(dates, download.how), numbers(dates, "answer_id"))
    time = when[~when.index.duplicated()].reindex(numbers(log, "answer_id")).to_numpy()
    download.account.note("The dates aren't used, since some answers have none", undated := int(np.isnan(time).sum()))
    return log if undated else log.assign(timestamp=time)


EXPORT = Export(
    "Eedi",
    Layout(
        {"student": "UserId", "exercise": "QuestionId", "correct": "IsCorrect", "answer_id": "AnswerId"},
        {"timestamp": "DateAnswered"},
    ),
    tables,
)
