"""DataShop's exports by student-step and by transaction, and the KDD Cup 2010. An exercise is a step of a problem."""

import numpy as np
import pandas as pd

from dllm.data.coding import joined
from dllm.data.columns import ids, numbers, per_row, texts
from dllm.data.exports.download import Download, Export, keep, tagged
from dllm.data.layouts import Layout
from dllm.data.q_matrices import listed_pairs
from dllm.data.table import Table, blank

OUTCOMES = {"correct": 1, "1": 1, "incorrect": 0, "hint": 0, "0": 0}
REQUIRED = {"student": "Anon_Student_Id", "problem": "Problem_Name", "step": "Step_Name"}
OPTIONAL = {"concept": "KC_Default KC_SubSkills", "class": "Class"}
PREFIXES = {"concept": r"kc(?!category|singlekc|uniquestep)"}  # DataShop makes those two models for every data set.


def steps(log: Table, download: Download) -> dict[str, Table]:
    account, outcome = download.account, texts(log, "correct")
    words = outcome.categories.str.lower().str.removesuffix(".0")
    marks = per_row(outcome, words.map(OUTCOMES).to_numpy(dtype=float), np.nan)
    log = keep(log.assign(correct=marks == 1), ~np.isnan(marks), "Rows left out, since they aren't graded", account)
    log = keep(log, ~blank(log.frame["step"]), "Rows left out, since they are of no step", account)
    log = log.assign(exercise=joined(ids(log, "problem"), " / ", ids(log, "step")))
    if "timestamp" in log and (undated := int(blank(log.frame["timestamp"]).sum())):
        account.note("The order is that of the rows, since some have no time", undated)
        log = log.assign(timestamp=None, order=log.frame.index.to_numpy())
    if "concept" not in log or log.is_blank("concept"):
        return {"responses": log.assign(concept=None)}
    return tagged(log, listed_pairs(log, "~~"), account)


def transactions(log: Table, download: Download) -> dict[str, Table]:
    """Only the first attempt at a step counts, and a hint is a wrong one."""
    if "attempt" in log:
        first = ~(numbers(log, "attempt") > 1)
    else:
        visit = ("student", "problem", "step", "view")
        first = ~pd.DataFrame({role: texts(log, role).codes for role in visit}).duplicated().to_numpy()
    return steps(keep(log, first, "Rows left out, being later attempts at a step", download.account), download)


STEPS = Export(
    "DataShop or KDD Cup 2010, by student-step",
    Layout(
        REQUIRED | {"correct": "Correct_First_Attempt First_Attempt"},
        OPTIONAL | {"timestamp": "First_Transaction_Time Step_Start_Time", "seconds": "Step_Duration_sec"},
        PREFIXES,
    ),
    steps,
)
TRANSACTIONS = Export(
    "DataShop, by transaction",
    Layout(
        REQUIRED | {"correct": "Outcome"},
        OPTIONAL
        | {"timestamp": "Time", "seconds": "Duration_sec"}
        | {"attempt": "Attempt_At_Step", "view": "Problem_View Problem_Start_Time"},
        PREFIXES,
    ),
    transactions,
)
