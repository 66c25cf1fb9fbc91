"""Training rows as Parquet, a part for each batch of students, from which an engine makes its own prompts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from dllm.data.dataset import Dataset, Responses
from dllm.files import filesystem
from dllm.profiles import parts
from dllm.profiles.evidence import concept_names, tally_students
from dllm.profiles.jobs import Inputs
from dllm.profiles.prompts import student_prompts

ABANDONED_AFTER_SECONDS = 30 * 24 * 3600


@contextmanager
def streamed_prompts(dataset: Dataset, groups: list[np.ndarray]) -> Iterator[list[Inputs]]:
    """For each sorted group of students, a way to get their prompts on any machine."""
    _delete_abandoned()
    folder = parts.location("logs", parts.new_name())
    concepts, logs = f"{folder}/concepts.parquet", [f"{folder}/{number}.parquet" for number in range(len(groups))]
    try:
        if groups:
            parts.write_part(_concept_table(dataset), concepts)
        for log, students in zip(logs, groups, strict=True):
            responses = dataset.responses.of_students(students)
            owners = pa.array(parts.digests(dataset.students[students]), parts.DIGEST).take(responses.student)
            columns = {parts.OWNER: owners, "exercise": responses.exercise, "correct": responses.correct}
            parts.write_part(pa.table(columns), log)
        yield [partial(_read_prompts, log, concepts) for log in logs]
    finally:
        system, path = filesystem(folder)
        with suppress(OSError):  # It will count as abandoned.
            system.delete_dir(path)


def _concept_table(dataset: Dataset) -> pa.Table:
    q_matrix = dataset.curriculum.q_matrix.tocsc()
    exercises = pa.LargeListArray.from_arrays(q_matrix.indptr, q_matrix.indices)
    return pa.table({"name": concept_names(dataset), "exercises": exercises})


def _read_prompts(log_part: str, concepts_part: str) -> list[str]:
    with parts.explaining(log_part):
        log, concepts = parts.read_part(log_part), parts.read_part(concepts_part)
    exercises = concepts["exercises"].combine_chunks()
    q_matrix = sparse.csc_array((np.ones(len(exercises.values)), exercises.values, exercises.offsets)).tocsr()
    student = log[parts.OWNER].combine_chunks().dictionary_encode().indices.to_numpy()
    responses = Responses(student, log["exercise"].to_numpy(), log["correct"].to_numpy(), np.full(len(log), np.nan))
    tallies = tally_students(responses, student[-1] + 1, q_matrix)
    return [prompt for tally in tallies for prompt in student_prompts(tally, concepts["name"].to_pylist())]


def _delete_abandoned() -> None:
    """A job that is killed leaves its log behind."""
    oldest = parts.location("logs", str(time.time_ns() - ABANDONED_AFTER_SECONDS * 10**9))
    for part in parts.list_parts(parts.location("logs"), recursive=True):
        if part < oldest:
            with suppress(OSError):
                parts.delete_part(part)
