import json
import os
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest
import ray

from dllm.errors import DllmError
from dllm.profiles.jobs import EngineLostError, at_hand
from dllm.profiles.stage import ProfileSettings, make_profiles
from dllm.runtime import profiling
from dllm.runtime.profiling import run_on_ray

on_ray = pytest.mark.usefixtures("ray_session")

# Each engine is slow until its peers have started, and says which node and GPUs it has.
PLACEMENT = """
import contextlib, json, os, pathlib, sys, time
import ray
from dllm.profiles.jobs import at_hand
from dllm.runtime.cluster import ray_cluster
from dllm.runtime.profiling import run_on_ray

started, expected = pathlib.Path(sys.argv[1]), int(sys.argv[3])

class Job:
    gpus = int(sys.argv[2])

    @contextlib.contextmanager
    def start(self):
        place = f"{ray.get_runtime_context().get_node_id()} {os.environ['CUDA_VISIBLE_DEVICES']}"
        (started / f"{place} {os.getpid()}").touch()
        yield lambda _: time.sleep(2 * (len(list(started.iterdir())) < expected)) or [place.encode()]

with ray_cluster():
    finished = run_on_ray(Job(), [at_hand("a")] * 60, 4)
    print(json.dumps(sorted({place.decode() for _, (place,) in finished})))
"""


def job_of(work, gpus=0):
    class Job:
        @contextmanager
        def start(self):
            engine = f"{os.getpid()} {time.monotonic_ns()}".encode()
            yield lambda batch: [work(text, engine) for text in batch]

    Job.gpus = gpus
    return Job()


def run(job, batches, engines=1):
    """Each batch's results, in order. None may come twice."""
    finished = sorted(run_on_ray(job, [at_hand(batch) for batch in batches], engines))
    assert [number for number, _ in finished] == list(range(len(batches)))
    return [result for _, results in finished for result in results]


def assert_cpus_are_freed():
    deadline = time.monotonic() + 20
    while ray.available_resources().get("CPU") != ray.cluster_resources()["CPU"]:
        assert time.monotonic() < deadline
        time.sleep(0.1)


@on_ray
def test_ray_gives_the_profiles_that_this_process_does(demo_dataset, monkeypatch, tmp_path):
    settings = ProfileSettings(engine="template")
    there = make_profiles(demo_dataset, settings, run_on_ray)
    assert_cpus_are_freed()
    assert make_profiles(demo_dataset, settings).summary.embedded == 0

    monkeypatch.setenv("DLLM_HOME", str(tmp_path))
    here = make_profiles(demo_dataset, settings)

    assert there.summary == here.summary
    np.testing.assert_allclose(there.students, here.students, atol=0.01)


@on_ray
def test_batches_are_shared_among_actors_that_each_start_one_engine(tmp_path):
    def work(text, engine):
        (tmp_path / engine.decode()).touch()
        if len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.2)  # Leaves work for the second actor, which may be slower to start.
        return None if text == "7" else engine

    batches = [[str(n), str(n + 1)] for n in range(0, 120, 2)]
    results = run(job_of(work), batches, 2)

    assert len(results) == 120 and results.index(None) == 7
    engines = set(results) - {None}
    assert len(engines) == len({engine.split()[0] for engine in engines}) == 2
    assert_cpus_are_freed()


@on_ray
def test_a_users_error_arrives_clean_and_frees_the_cluster(demo_dataset):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = {"url": f"http://127.0.0.1:{closed.getsockname()[1]}", "retries": 0}
        settings = ProfileSettings(engine="endpoint", model="tutor", endpoint=endpoint, pool_size=99)
        with pytest.raises(DllmError, match=r"^The endpoint .* gave no reply .*\)$"):
            make_profiles(demo_dataset, settings, run_on_ray)
    assert_cpus_are_freed()


@on_ray
@pytest.mark.parametrize("victim", ["the actor", "its engine's process"])
def test_a_killed_engine_is_replaced_and_only_its_batch_is_redone(tmp_path, capfd, victim):
    def work(text, _):
        with (tmp_path / "done").open("a") as done:
            done.write(text)
        if text == "d" and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            time.sleep(0.5)
            if victim == "the actor":
                os._exit(1)
            raise EngineLostError
        return text.encode()

    assert b"".join(run(job_of(work), ["ab", "cd", "ef"])) == b"abcdef"
    assert "".join(sorted((tmp_path / "done").read_text())) == "abccddef"
    assert "Traceback" not in "".join(capfd.readouterr())


@on_ray
@pytest.mark.full
def test_other_engines_carry_on_while_one_is_replaced(tmp_path):
    def work(text, engine):
        (tmp_path / engine.decode()).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.05)
        if text == "!" and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        time.sleep(0.1)
        return engine

    engines = run(job_of(work), [*"a" * 10, "!", *"a" * 40], 2)

    assert set(engines[:10]) & set(engines[30:])


@on_ray
@pytest.mark.full
def test_an_engine_that_keeps_dying_ends_the_run():
    with pytest.raises(DllmError, match="kept dying"):
        run(job_of(lambda *_: os._exit(1)), ["a"] * 50)
    assert_cpus_are_freed()


@on_ray
def test_an_engine_that_fits_on_no_node_is_refused(monkeypatch):
    monkeypatch.setattr(profiling.OnRay, "has_gpu", lambda _: True)
    with pytest.raises(DllmError, match="512 GPUs"):
        run(job_of(str, gpus=512), ["a"])


@pytest.mark.full
def test_a_tensor_parallel_group_has_its_gpus_on_one_node(several_nodes, tmp_path):
    large, _, _ = several_nodes.add(cpus=4, gpus=4), several_nodes.add(gpus=1), several_nodes.add(gpus=1)

    places = [place.split() for place in json.loads(several_nodes.run(PLACEMENT, tmp_path, 2, 2))]

    assert [node for node, _ in places] == [large.id] * 2 and len(list(tmp_path.iterdir())) == 2
    assert sorted(gpu for _, gpus in places for gpu in gpus.split(",")) == ["0", "1", "2", "3"]


@pytest.mark.full
def test_the_pool_grows_to_an_engine_for_each_gpu_as_nodes_join(several_nodes, tmp_path):
    first = several_nodes.add(cpus=4, gpus=2)
    job = several_nodes.start("-c", PLACEMENT, tmp_path, 1, 3)
    while job.poll() is None and not list(tmp_path.iterdir()):
        time.sleep(0.1)
    second = several_nodes.add(cpus=4, gpus=1)

    printed, errors = job.communicate(timeout=150)

    assert errors == "", "Ray has nothing to say about a pool that works"
    assert set(json.loads(printed)) == {f"{first.id} 0", f"{first.id} 1", f"{second.id} 0"}
