"""Junyi Academy: the problem log of 2015 with its exercise table, and that of 2020 with its table of contents."""

import pandas as pd

from dllm.data.columns import ids, numbers, texts
from dllm.data.exports.download import Download, Export
from dllm.data.layouts import Layout
from dllm.data.q_matrices import listed_pairs
from dllm.data.table import Table

EXERCISES = Layout(
    {"exercise": "name", "concept": "prerequisites prerequisite", "topic": "topic", "area": "area"},
    {"title": "pretty_display_name"},
)
CONTENTS = Layout({"concept": "ucid", "name": "content_pretty_name"})


def tables_of_2015(log: Table, download: Download) -> dict[str, Table]:
    """An exercise is a family of problems, and the prerequisites are between exercises, so each is a concept."""
    answered = ids(log, "exercise").categories
    found = {
        "responses": log.assign(timestamp=numbers(log, "timestamp") / 1e6),
        "q_matrix": Table.of(log.name, {"exercise": answered, "concept": answered}),
    }
    if not (table := download.table("concepts", EXERCISES)):
        return found
    about = pd.DataFrame({role: texts(table, role) for role in ("exercise", "title", "topic", "area")}).astype("str")
    topic, area = ("topic: " + about["topic"]), ("area: " + about["area"])  # Some share a name with an exercise.
    exercises = pd.DataFrame({"concept": about["exercise"], "name": about["title"], "parent": topic})
    concepts = pd.concat([exercises, pd.DataFrame({"concept": topic, "name": about["topic"], "parent": area})])
    links = listed_pairs(table, ",").frame.set_axis(["concept", "prerequisite"], axis="columns")
    return found | {
        "concepts": Table.of(table.name, concepts.dropna(subset="concept").drop_duplicates("concept")),
        "prerequisites": Table.of(table.name, links),
    }


def tables_of_2020(log: Table, download: Download) -> dict[str, Table]:
    contents = download.table("concepts", CONTENTS)
    return {"responses": log} | ({"concepts": contents} if contents else {})


YEAR_2015 = Export(
    "Junyi 2015",
    Layout(
        {"student": "user_id", "exercise": "exercise", "correct": "correct", "timestamp": "time_done"},
        {"seconds": "time_taken"},
    ),
    tables_of_2015,
)
YEAR_2020 = Export(
    "Junyi 2020",
    Layout(
        {"student": "uuid", "exercise": "upid", "concept": "ucid", "correct": "is_correct"},
        {"timestamp": "timestamp_TW", "seconds": "total_sec_taken"},
    ),
    tables_of_2020,
)
