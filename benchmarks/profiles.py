"""The profile stage's own time and memory as the log grows, with stand-ins for the models so that theirs is left out.

python benchmarks/profiles.py [template|vllm] [STUDENTS]...
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import psutil

from dllm.data.dataset import Responses
from dllm.data.reading import read_dataset
from dllm.profiles.embedding import Embedding
from dllm.profiles.stage import ProfileSettings, make_profiles

EXERCISES, CONCEPTS, ANSWERS, DIMENSIONS, REPLY_LENGTH = 200_000, 2000, 26, 384, 300


class StandIns:
    def has_gpu(self):
        return True

    def __call__(self, job, batches, engines):
        random = np.random.default_rng(0)
        for number, inputs in enumerate(batches):
            if isinstance(job, Embedding):
                yield number, list(map(bytes, random.random((len(inputs()), DIMENSIONS), np.float32)))
            else:
                yield number, [prompt[:REPLY_LENGTH].encode() for prompt in inputs()]


def long_tailed_log(students):
    random = np.random.default_rng(0)
    names = [f"Concept number {number}" for number in np.arange(EXERCISES) % CONCEPTS]
    pairs = pd.DataFrame({"student": "s", "exercise": np.arange(EXERCISES).astype(str), "correct": 1, "concept": names})
    activity = random.lognormal(size=students)
    student = np.arange(students).repeat(random.multinomial(students * ANSWERS, activity / activity.sum()))
    exercise, correct = random.integers(EXERCISES, size=len(student)), random.random(len(student)) < 0.7
    responses = Responses(student, exercise, correct, np.full(len(student), np.nan))
    ids = pd.RangeIndex(students).astype("str")
    return replace(read_dataset({"responses": pairs}), students=ids, responses=responses)


def peak_memory(done):
    """Pages that are mapped from files can be dropped, so they don't count."""
    process, sizes = psutil.Process(), []
    while not sizes or not done.wait(0.01):
        sizes.append((memory := process.memory_info()).rss - memory.shared)
    return max(sizes) - sizes[0]


def measure(engine, students):
    dataset, done, seconds = long_tailed_log(students), Event(), []
    with tempfile.TemporaryDirectory() as os.environ["DLLM_STORAGE"], ThreadPoolExecutor() as threads:
        peak = threads.submit(peak_memory, done)
        try:
            for _ in ("empty cache", "full cache"):
                start = time.process_time()
                make_profiles(dataset, ProfileSettings(engine=engine), StandIns())
                seconds.append(f"{time.process_time() - start:.1f}")
        finally:
            done.set()
    return f"| {engine} | {len(dataset.responses):,} | {' | '.join(seconds)} | {peak.result() / 1e9:.2f} |"


if __name__ == "__main__":
    engine, *sizes = sys.argv[1:] or ["template"]
    print("| engine | responses | CPU seconds, empty cache | with a full one | GB beyond the log |")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for students in map(int, sizes or [10_000, 100_000, 1_000_000]):
            print(processes.submit(measure, engine, students).result(), flush=True)
