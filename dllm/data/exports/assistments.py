"""ASSISTments: the skill-builder data of 2009-10, as first published or corrected, and the school data of 2012-13."""

import pandas as pd

from dllm.data.columns import flags, ids, numbers, texts
from dllm.data.exports.download import Download, Export, keep, tagged
from dllm.data.grading import graded
from dllm.data.layouts import Layout, key
from dllm.data.q_matrices import distinct_pairs, listed_pairs
from dllm.data.table import Table

REQUIRED = {"student": "user_id", "exercise": "problem_id", "correct": "correct", "original": "original"}
OPTIONAL = {
    "concept": "skill_id list_skill_ids skill_name skill",
    "skill_name": "skill_name skill",
    "milliseconds": "ms_first_response",
    "class": "student_class_id",
}


def tables(log: Table, download: Download) -> dict[str, Table]:
    how, account = download.how, download.account
    log = keep(log, flags(log, "original"), "Scaffolding rows left out", account)
    found = {}
    if "concept" in log:
        # The corrected file of 2009 has one row an answer, with skills like 1_13, under the name of the first.
        q_matrix = listed_pairs(log, "[_;]" if "id" in key(log.headers["concept"]) else "~~")
        names = distinct_pairs(ids(log, "concept", blanks=True), texts(log, "skill_name"), ("concept", "name"))
        names = names[names["concept"].isin(q_matrix.frame["concept"])].drop_duplicates("concept")
        found = tagged(log, q_matrix, account) | {"concepts": Table.of(log.name, names)}
        log = found["responses"]
    answer = pd.DataFrame(
        {role: ids(log, role).codes for role in ("student", "exercise", "order", "log_id") if role in log}
    )
    log = keep(
        log, ~answer.duplicated().to_numpy(), "Rows merged, since they repeat one answer for each skill", account
    )
    log = log.assign(seconds=numbers(log, "milliseconds") / 1000)
    # Less than 1 is the credit for getting there with hints or further attempts.
    return found | {"responses": graded(log, how.model_copy(update={"credit": how.credit or 1}), account)}


YEAR_2009 = Export("ASSISTments 2009-10", Layout(REQUIRED | {"order": "order_id"}, OPTIONAL), tables)
YEAR_2012 = Export(
    "ASSISTments 2012-13",
    Layout(REQUIRED | {"log_id": "problem_log_id"}, OPTIONAL | {"timestamp": "start_time end_time"}),
    tables,
)
