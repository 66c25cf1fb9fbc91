import json
import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest

from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.errors import DllmError
from dllm.profiles import describing, evidence, logs
from dllm.profiles.stage import make_profiles

ON_A_CLUSTER = """
import json, sys
from dllm.data.reading import read_dataset
from dllm.profiles.describing import describe
from dllm.profiles.settings import ProfileSettings
from dllm.runtime.cluster import ray_cluster
from dllm.runtime.profiling import run_on_ray

settings = ProfileSettings.model_validate_json(sys.argv[2])
with ray_cluster():
    print(json.dumps(describe(read_dataset(sys.argv[1]), settings.writing(run_on_ray), settings, run_on_ray)))
"""


def profile(tables, endpoint, quick, **settings):
    dataset = read_dataset(tables)
    profiles = pipeline.profile(dataset, pipeline.TrainSettings(profiles=endpoint.settings(), **settings), quick)
    return pd.Series(profiles.student_texts, dataset.students), profiles.summary


def records(texts):
    return pd.DataFrame([json.loads(text.removeprefix("About "))["student"] for text in texts])


def test_prompts_count_the_training_rows_after_noise(school, endpoint, quick):
    clean = records(profile(school, endpoint, quick)[0])
    added = records(profile(school, endpoint, quick, noise=0.5)[0])
    flipped = records(profile(school, endpoint, quick, noise=1, noise_kind="flip")[0])

    assert set(clean["right"] + clean["wrong"]) == {14}
    assert (added["right"] + added["wrong"]).sum() == pytest.approx(1.5 * 14 * 120, abs=1)
    assert flipped["right"].tolist() == clean["wrong"].tolist()


@pytest.mark.parametrize(("split", "bystanders"), [("forward", 0), ("random", 6)])
def test_a_new_day_regenerates_only_what_changed(school, endpoint, quick, split, bystanders):
    """The random split keeps its shares exact, so a few rows at its edge change parts."""
    before, _ = profile(school, endpoint, quick, split=split)
    today = [("s007", f"new{n}", 1, 100 + n) for n in range(10)] + [("a newcomer", f"e1{n}", 0, n) for n in range(10)]
    new_concept = pd.DataFrame({"exercise": [f"new{n}" for n in range(10)], "concept": "a new concept"})
    school["responses"] = pd.concat([school["responses"], pd.DataFrame(today, columns=school["responses"].columns)])
    school["q_matrix"] = pd.concat([school["q_matrix"], new_concept])
    endpoint.requests.clear()

    after, summary = profile(school, endpoint, quick, split=split)

    changed = set(after.index[after != before.reindex(after.index)])
    assert {"s007", "a newcomer"} <= changed and len(changed) <= 2 + bystanders
    assert {f"About {prompt}" for prompt in endpoint.asked if '"student"' in prompt} == set(after[list(changed)])
    assert summary.embedded == summary.generated + 1  # and the new concept's name


def test_prompts_are_never_gathered(school, endpoint, quick, monkeypatch):
    """The driver makes them a block at a time, and hands the runner only the way to each batch's Parquet part."""
    sizes, handed, make, run = [], [], describing.student_prompts, type(quick).__call__

    def make_noting(tally, names):
        sizes.append(len(tally))
        return make(tally, names)

    def run_noting(self, job, batches, engines):
        if not handed:
            handed.extend(map(pickle.dumps, batches))
        return run(self, job, batches, engines)

    monkeypatch.setattr(evidence, "BLOCK_ENTRIES", 200)
    monkeypatch.setattr(describing, "student_prompts", make_noting)
    monkeypatch.setattr(type(quick), "__call__", run_noting)
    profiles = make_profiles(read_dataset(school), endpoint.settings(), quick)

    assert sizes == [10] * 12 and all(profiles.student_texts)
    assert [b".parquet" in batch for batch in handed] == [True, True, False]
    assert b'"student"' not in b"".join(handed)


def test_each_student_gets_the_reply_to_their_own_record(school, endpoint, quick):
    dataset = read_dataset(school)
    profiles = make_profiles(dataset, endpoint.settings({"endpoint.concurrency": 2}), quick)

    right = np.bincount(dataset.responses.student, dataset.responses.correct)
    assert records(profiles.student_texts)["right"].tolist() == right.tolist()


@pytest.fixture
def job_arguments(school, endpoint, tmp_path):
    for name, table in school.items():
        table.to_parquet(tmp_path / f"{name}.parquet")
    return tmp_path, endpoint.settings({"endpoint.concurrency": 1}).model_dump_json()


@pytest.mark.full
def test_a_lost_node_and_a_killed_job_redo_no_finished_batch(
    several_nodes, s3_bucket, school, endpoint, quick, job_arguments, monkeypatch
):
    """The nodes share no disk. Each blow falls on the first request of a batch of eight."""
    monkeypatch.setenv("DLLM_STORAGE", s3_bucket)
    first = several_nodes.add()

    def respond(body):
        if len(endpoint.requests) in (17, 42):
            time.sleep(3)  # A language model is slower than the way from the last batch to the cache.
        if len(endpoint.requests) == 17:
            several_nodes.add()
            several_nodes.remove(first)
        elif len(endpoint.requests) == 42:
            job.kill()
            time.sleep(3)
        return endpoint.describe(body)

    endpoint.respond = respond
    job = several_nodes.start("-c", ON_A_CLUSTER, *job_arguments)
    _, errors = job.communicate(timeout=150)
    assert job.returncode == -signal.SIGKILL and "constructor arguments" not in errors, errors
    texts, counts = json.loads(several_nodes.run(ON_A_CLUSTER, *job_arguments))

    finished = set(endpoint.asked[:41])  # The lost node's one request was made twice.
    assert counts["cached"] == len(finished) == 40 and finished.isdisjoint(endpoint.asked[41:])
    here = make_profiles(read_dataset(school), endpoint.settings(), quick)
    assert here.summary.generated == 0 and here.student_texts + here.exercise_texts == texts
    assert records(texts[:120])["right"].sum() == school["responses"]["correct"].sum()


def test_a_log_that_an_engine_cannot_see_is_explained(small_class):
    with logs.streamed_prompts(small_class, [np.arange(20)]) as (inputs,):
        assert len(inputs()) == 20
    with pytest.raises(DllmError, match="DLLM_STORAGE"):
        inputs()
