"""What the service has recorded, as a data set to train on."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from dllm.data.dataset import Curriculum, Dataset
from dllm.data.writing import write_table
from dllm.errors import DllmError
from dllm.files import Location, is_folder
from dllm.files.folders import SealedFolder
from dllm.model import Model
from dllm.runtime.models import folders_of
from dllm.service.records import Records
from dllm.service.shelf import Shelf

EXPORT = SealedFolder("an export", "export.json")
SAME_ANSWER = ["student", "exercise", "timestamp"]
RESPONSE_COLUMNS = ["student", "exercise", "correct", "timestamp", "seconds", "adaptive", "source"]
SOURCES = {"test": "given in tests", "platform": "sent to /v1/responses", "earlier": "from the earlier data set"}

Tables = dict[str, pd.DataFrame]


def served_dataset(shelf: Shelf) -> Dataset:
    """That of the model last served, from its folder. If the folder is gone, there is only the curriculum."""
    if not (served := shelf.latest()):
        raise DllmError("No model has been served from this store. Name the service's with --store.")
    # The latest version may never have been promoted, but a folder that was saved over is the nearest thing left.
    folders = [folder for folder in folders_of(shelf.sources()[0]) if is_folder(folder)]
    same = (model for model in map(Model.load, folders) if model.card.version == served.card.version)
    return (next(same, None) or next(map(Model.load, folders), served)).dataset


def export_tables(records: Records, earlier: Dataset) -> Tables:
    """The store's answers, after those of the data set that the model was trained on.

    The model chose its questions by that data set. Without it, nothing in the rows says how much abler the students
    who got the hard questions were, and difficulties shrink towards their mean.
    """
    questions = records.questions().astype({"correct": "boolean", "withdrawn": bool, "option": "str"})
    questions["student"] = questions["student"].fillna("anonymous-" + questions["session"].astype("str"))
    answered = questions[questions["correct"].notna() & ~questions["withdrawn"]]
    responses = _once_each(
        test=answered.rename(columns={"answered_at": "timestamp"}),
        platform=records.responses().rename(columns={"time": "timestamp"}).assign(adaptive=False),
        earlier=_response_table(earlier).assign(adaptive=False),
    )
    placed = responses["exercise"].isin(earlier.curriculum.exercises.index)
    for column in ("asked_at", "answered_at"):
        questions[column] = pd.to_datetime((questions[column].astype(float) * 1000).round(), unit="ms")
    tables = {
        "responses": responses[placed],
        **_curriculum_tables(earlier.curriculum, records.withdrawn()),
        "students": _roster(earlier, questions),
        "questions": questions,
        "unknown_exercises": responses[~placed],
    }
    return {name: table for name, table in tables.items() if len(table) or name == "responses"}


def describe(tables: Tables, out: Location) -> str:
    counts = tables["responses"]["source"].value_counts()
    lines = [f"Wrote {counts.sum():,} responses to {out}:"]
    lines += [f"{counts.get(source, 0):,} {meaning}" for source, meaning in SOURCES.items()]
    if "unknown_exercises" in tables:
        lines.append(f"{len(tables['unknown_exercises']):,} more are in unknown_exercises, having no concept")
    return "\n  ".join(lines)


def write_export(tables: Tables, out: Location, extension: str) -> None:
    with EXPORT.writing(out) as draft:
        for name, table in tables.items():
            write_table(table, draft / f"{name}.{extension}")


def _once_each(**sources: pd.DataFrame) -> pd.DataFrame:
    """An answer that several sources hold is taken from the first. Repeats within one source are attempts, and stay."""
    parts = [rows.assign(source=name, rank=rank) for rank, (name, rows) in enumerate(sources.items())]
    rows = pd.concat([part.reindex(columns=[*RESPONSE_COLUMNS, "rank"]) for part in parts], ignore_index=True)
    rows = rows.astype({"student": "str", "exercise": "str", "timestamp": float, "seconds": float})
    rows = rows[rows["rank"] == rows.groupby(SAME_ANSWER)["rank"].transform("min")]
    rows = rows.astype({"correct": np.int8, "adaptive": np.int8})
    return rows.sort_values(["student", "timestamp"], kind="stable", ignore_index=True)[RESPONSE_COLUMNS]


def _response_table(dataset: Dataset) -> pd.DataFrame:
    responses = dataset.responses
    return pd.DataFrame(
        {
            "student": dataset.students[responses.student],
            "exercise": dataset.curriculum.exercises.index[responses.exercise],
            "correct": responses.correct,
            "timestamp": np.nan_to_num(responses.time),  # Undated answers came first, in no order.
        }
    )


def _roster(earlier: Dataset, questions: pd.DataFrame) -> pd.DataFrame:
    names = questions.dropna(subset="name").groupby("student")[["name"]].last()
    roster = earlier.roster.filter(["name", "class", "group"]).combine_first(names)
    return roster.dropna(how="all").rename_axis("student").reset_index()


def _curriculum_tables(curriculum: Curriculum, withdrawn: frozenset[str]) -> Tables:
    exercises, concepts = curriculum.exercises, curriculum.concepts.index
    active = exercises["active"] & ~exercises.index.isin(withdrawn)
    return {
        "q_matrix": _pairs(curriculum.q_matrix, exercise=exercises.index, concept=concepts),
        "exercises": exercises.assign(active=active.astype(np.int8)).reset_index(),
        "concepts": curriculum.concepts.join(_parents(curriculum), how="outer").rename_axis("concept").reset_index(),
        "prerequisites": _pairs(curriculum.prerequisites, prerequisite=concepts, concept=concepts),
    }


def _pairs(matrix: sparse.csr_array, **axes: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({name: ids[at] for (name, ids), at in zip(axes.items(), matrix.nonzero(), strict=True)})


def _parents(curriculum: Curriculum) -> pd.Series:
    """A model keeps the subject tree's shape but not its names, so the subjects are numbered."""
    ancestors, concepts, prefix = curriculum.ancestors, curriculum.concepts.index, "subject-"
    while concepts.str.startswith(prefix).any():
        prefix = f"_{prefix}"
    subjects = np.array([f"{prefix}{number:05}" for number in range(ancestors.shape[1])])
    sizes = ancestors.sum(axis=0)
    parents: dict[str, str] = {}
    for concept, above in zip(concepts, ancestors.tolil().rows, strict=True):
        parents |= dict(pairwise([concept, *subjects[sorted(above, key=sizes.__getitem__)]]))
    return pd.Series(parents, name="parent", dtype="str")
