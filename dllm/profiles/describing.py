"""Every student's and exercise's text from a language model, which is asked only for those that the cache lacks."""

import numpy as np
import pandas as pd

from dllm.console import stderr
from dllm.data.dataset import Dataset
from dllm.profiles.evidence import concept_names, tally_exercises, tally_students
from dllm.profiles.jobs import Job, Runner, at_hand
from dllm.profiles.logs import streamed_prompts
from dllm.profiles.parts import digests
from dllm.profiles.prompts import exercise_prompts, student_prompts
from dllm.profiles.settings import ProfileSettings
from dllm.profiles.work import Work


def describe(dataset: Dataset, job: Job, settings: ProfileSettings, run: Runner) -> tuple[list[str], dict[str, int]]:
    """The texts, students' first and empty for a row that has none, and the counts for the summary."""
    names, students = concept_names(dataset), len(dataset.students)
    tallies = tally_students(dataset.responses, students, dataset.curriculum.q_matrix)
    about_exercises = exercise_prompts(tally_exercises(dataset), names)
    # Only one block of students' prompts exists here at a time. Their digests are enough to plan the work.
    keys = np.concatenate([*(_keys(student_prompts(tally, names)) for tally in tallies), _keys(about_exercises)])

    work = Work(job, keys, dataset.students)
    of_students, of_exercises = map(work.in_batches, np.split(work.missing, [work.missing.searchsorted(students)]))
    with streamed_prompts(dataset, of_students) as inputs:
        inputs += [at_hand(about_exercises.iloc[rows - students]) for rows in of_exercises]
        failed = work.do("Writing profiles", of_students + of_exercises, inputs, settings, run)
    if failed:
        stderr.print(f"{failed:,} of {len(work.distinct):,} prompts got no valid reply. Their rows have no profile.")

    texts = np.full(len(keys), "", object)
    for rows, replies in work.cache.read(keys):
        texts[rows] = [reply.decode() for reply in replies]
    return texts.tolist(), {
        "prompts": int(pd.notna(keys).sum()),
        "distinct": len(work.distinct),
        "generated": len(work.missing) - failed,
        "cached": len(work.distinct) - len(work.missing),
        "failed": failed,
    }


def _keys(prompts: pd.Series) -> np.ndarray:
    keys = np.full(len(prompts), None)
    keys[prompts.notna()] = digests(prompts.dropna().tolist())
    return keys
