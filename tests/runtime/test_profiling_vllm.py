"""Real vLLM, under Ray Data and as a server. The model is tiny and its text is nonsense, so these check plumbing."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pytest

from dllm.data.reading import read_dataset
from dllm.errors import DllmError
from dllm.profiles import vllm_engine
from dllm.profiles.hub import model_folder
from dllm.profiles.stage import ProfileSettings, make_profiles
from dllm.runtime.cluster import ray_cluster
from dllm.runtime.profiling import run_on_ray

pytestmark = [
    pytest.mark.vllm,
    pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM; tests/vllm-env.sh builds an environment with it"),
]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "sesame"
ON_CPU = {"VLLM_CPU_KVCACHE_SPACE": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "VLLM_ENABLE_V1_MULTIPROCESSING": "0"}


@pytest.fixture
def dataset():
    rows = [(f"s{s}", f"e{e}", int(s > e), ["Fractions", "Angles"][e % 2]) for s in range(5) for e in range(4)]
    return read_dataset({"responses": pd.DataFrame(rows, columns=["student", "exercise", "correct", "concept"])})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of `vllm serve`, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("vllm"), "serve", model_folder(MODEL), "--served-model-name=tutor"]
    command += ["--host=127.0.0.1", f"--port={port}", f"--api-key={KEY}", "--dtype=float32", "--enforce-eager"]
    command += ["--max-model-len=2048", "--structured-outputs-config"]
    command += [json.dumps(vllm_engine.ARGUMENTS["structured_outputs_config"])]
    environment = os.environ | vllm_engine.ENVIRONMENT | ON_CPU | {"HF_HUB_OFFLINE": "1"}
    log, address = tmp_path_factory.mktemp("vllm") / "log", f"http://127.0.0.1:{port}"
    with log.open("w") as file, psutil.Popen(command, env=environment, stdout=file, stderr=subprocess.STDOUT) as vllm:
        try:
            deadline = time.monotonic() + 600
            while not is_healthy(address):
                assert vllm.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(1)
            yield address
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*vllm.children(recursive=True), vllm]:
                    process.kill()


def is_healthy(address):
    with suppress(httpx.TransportError):
        return httpx.get(f"{address}/health").is_success
    return False


def served(server, **changes):
    values = {"engine": "endpoint", "model": "tutor", "max_tokens": 96, "endpoint.url": f"{server}/v1"}
    return ProfileSettings.parse(values, changes)


def test_vllm_writes_profiles_under_ray_data(dataset, monkeypatch, capfd):
    for name, value in ON_CPU.items():
        monkeypatch.setenv(name, value)
    settings = ProfileSettings(
        engine="vllm", model=MODEL, max_tokens=96, vllm={"dtype": "float32", "enforce_eager": True}
    )

    with ray_cluster():
        profiles = make_profiles(dataset, settings, run_on_ray)
    again = make_profiles(dataset, settings)

    assert "constructor arguments" not in "".join(capfd.readouterr())
    summary = profiles.summary
    assert (summary.engine, summary.model) == ("vllm", MODEL)
    assert (summary.prompts, summary.generated, summary.failed) == (9, 9, 0)
    assert all(profiles.student_texts + profiles.exercise_texts)
    assert np.abs(np.vstack([profiles.students, profiles.exercises])).sum() > 0
    assert (again.summary.cached, again.summary.embedded) == (9, 0)
    assert again.student_texts == profiles.student_texts


def test_a_prompt_that_vllm_refuses_is_explained(dataset, monkeypatch):
    for name, value in ON_CPU.items():
        monkeypatch.setenv(name, value)
    arguments = {"dtype": "float32", "enforce_eager": True, "max_model_len": 64}
    with ray_cluster(), pytest.raises(DllmError, match=r"vLLM can't write profiles with .*64"):
        make_profiles(dataset, ProfileSettings(engine="vllm", model=MODEL, vllm=arguments), run_on_ray)


def test_a_served_model_writes_profiles_and_reuses_the_shared_prefix(server, dataset, monkeypatch):
    monkeypatch.setenv("DLLM_ENDPOINT_KEY", KEY)

    profiles = make_profiles(dataset, served(server))

    assert (profiles.summary.engine, profiles.summary.generated, profiles.summary.failed) == ("endpoint", 9, 0)
    assert all(profiles.student_texts + profiles.exercise_texts)
    metrics = httpx.get(f"{server}/metrics").text
    hits, tokens = (
        float(re.search(rf"^vllm:prefix_cache_{name}_total\S* (\S+)", metrics, re.MULTILINE)[1])
        for name in ("hits", "queries")
    )
    assert hits > tokens / 3


@pytest.mark.parametrize(
    ("key", "changes", "message"),
    [
        ("wrong", {}, "answered 401"),
        (KEY, {"model": "other"}, "answered 404.*other"),
        (KEY, {"max_tokens": 4096}, "answered 400"),
        (KEY, {"endpoint": {"timeout": 0.05, "retries": 1}}, "Timeout"),
    ],
)
def test_a_served_models_refusals_are_explained(server, dataset, monkeypatch, key, changes, message):
    monkeypatch.setenv("DLLM_ENDPOINT_KEY", key)
    with pytest.raises(DllmError, match=message):
        make_profiles(dataset, served(server, **changes))
