"""The profile stage: from a data set's training rows to texts, and from texts to vectors."""

import tempfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from dllm.data.dataset import Dataset
from dllm.errors import DllmError
from dllm.profiles import templates
from dllm.profiles.describing import describe
from dllm.profiles.embedding import STORED
from dllm.profiles.evidence import concept_names, tally_exercises, tally_students
from dllm.profiles.jobs import Job, Runner, at_hand, run_here
from dllm.profiles.parts import digests
from dllm.profiles.passages import Passages, exercise_content
from dllm.profiles.pca import principal_components, widened
from dllm.profiles.settings import ProfileSettings
from dllm.profiles.work import Work

__all__ = ["ProfileSettings", "Profiles", "Runner", "Summary", "make_profiles", "run_here"]

WIDTH = 32
CONTENT_WIDTH = 128


class Summary(BaseModel):
    """What wrote the profiles, and how much work it was. Under templates no language model ran, and no prompt."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    engine: str
    model: str | None
    """The language model."""
    embedder: str
    prompts: int = 0
    """Students and exercises that the language model was to describe."""
    distinct: int = 0
    """Distinct prompts: the sum of the next three."""
    generated: int = 0
    cached: int = 0
    failed: int = 0
    texts: int
    """Distinct texts that needed a vector."""
    embedded: int
    """Those of them that weren't in the cache."""

    @property
    def writer(self) -> str:
        return f"{self.model} ({self.engine})" if self.model else "template (no language model)"

    def __str__(self) -> str:
        prompts = (
            f"{self.prompts:,} prompts, {self.distinct:,} distinct: "
            f"{self.generated:,} generated, {self.cached:,} cached, {self.failed:,} failed.\n"
        )
        return (
            f"Written by {self.writer}.\n{prompts if self.model else ''}Embedded by {self.embedder}: "
            f"{self.texts:,} distinct texts, {self.embedded:,} new, {self.texts - self.embedded:,} cached."
        )


@dataclass(frozen=True, eq=False)
class Profiles:
    """Arrays are float32 and centred. A row with no text is zero, and takes no part in the centring or the scale."""

    students: np.ndarray
    """Students by 32, with a mean variance of 1. It sums up their answers, so it is a target and never an input."""
    exercises: np.ndarray
    """Exercises by 32, likewise."""
    content: np.ndarray
    """Exercises by at most 128, from their own text and options, with a mean squared row norm of 1."""
    concepts: np.ndarray
    """Concepts by 32, from their names, with a mean squared row norm of 1."""
    student_passages: Passages
    exercise_passages: Passages
    summary: Summary

    @property
    def student_texts(self) -> list[str]:
        """Empty for a student with no answers, and where the language model failed. Spelled out anew each time."""
        return self.student_passages.texts()

    @property
    def exercise_texts(self) -> list[str]:
        return self.exercise_passages.texts()

    def table(self, dataset: Dataset) -> pd.DataFrame:
        """Every text, with whom or what it describes and what wrote it."""
        ids = dataset.students.append(dataset.curriculum.exercises.index)
        kinds = np.repeat(["student", "exercise"], [len(self.students), len(self.exercises)])
        table = pd.DataFrame({"kind": kinds, "id": ids, "text": self.student_texts + self.exercise_texts})
        return table.assign(written_by=np.where(table["text"] == "", "", self.summary.writer))


def make_profiles(dataset: Dataset, settings: ProfileSettings, run: Runner = run_here) -> Profiles:
    """Profiles sum up every response in `dataset`, so it must hold the training rows only."""
    writing = settings.writing(run)
    embedding = settings.embedding(writing, run)
    names, count = concept_names(dataset), len(dataset.students)

    counts: dict[str, int] = {}
    if writing:
        texts, counts = describe(dataset, writing, settings, run)
        students, exercises = Passages.whole(texts[:count]), Passages.whole(texts[count:])
        owners = dataset.students[students.first_rows()]
    else:
        tallies = tally_students(dataset.responses, count, dataset.curriculum.q_matrix)
        students = templates.fill(templates.STUDENT, tallies, names)
        exercises = templates.fill(templates.EXERCISE, [tally_exercises(dataset)], names)
        owners = dataset.students[:0]  # A template's phrase is about no one.

    kinds = [students, exercises, exercise_content(dataset.curriculum), Passages.whole(names)]
    work = _embed([phrase for kind in kinds for phrase in kind.phrases], owners, embedding, settings, run)
    vectors = np.split(_vectors(work), np.cumsum([len(kind.phrases) for kind in kinds]))
    by_student, by_exercise, content, concepts = map(
        principal_components, [kind.weights for kind in kinds], vectors, [WIDTH, WIDTH, CONTENT_WIDTH, WIDTH]
    )
    return Profiles(
        students=widened(by_student, WIDTH) * WIDTH**0.5,
        exercises=widened(by_exercise, WIDTH) * WIDTH**0.5,
        content=content,
        concepts=widened(concepts, WIDTH),
        student_passages=students,
        exercise_passages=exercises,
        summary=Summary(
            engine=writing.model.engine if writing else "template",
            model=writing.model.name if writing else None,
            embedder=embedding.model,
            texts=len(work.distinct),
            embedded=len(work.missing),
            **counts,
        ),
    )


def _embed(phrases: list[str], owners: pd.Index, job: Job, settings: ProfileSettings, run: Runner) -> Work:
    work, texts = Work(job, digests(phrases), owners), np.array(phrases, object)
    # Texts of like length need the least padding.
    batches = work.in_batches(work.missing[np.argsort(list(map(len, texts[work.missing])), kind="stable")])
    work.do("Embedding", batches, [at_hand(texts[rows]) for rows in batches], settings, run)
    return work


def _vectors(work: Work) -> np.ndarray:
    """Mapped from a nameless file, since a wide vector for each student's text can outgrow memory."""
    matrix, found = np.empty((0, 0), STORED), 0
    with tempfile.TemporaryFile() as file:
        for rows, results in work.cache.read(work.keys):
            vectors = np.frombuffer(b"".join(results), STORED).reshape(len(rows), -1)
            if not found:
                matrix = np.asarray(np.memmap(file, STORED, "w+", shape=(len(work.keys), vectors.shape[1])))
            matrix[rows] = vectors
            found += len(rows)
    if found < len(work.keys):
        raise DllmError(f"Vectors were removed from {work.cache.folder} while they were in use. Run again.")
    return matrix
