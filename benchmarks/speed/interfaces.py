"""Each interface's features, as seconds and peak GB by feature. All but Python need what Python left in the folder."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
import psutil

from benchmarks.speed.inputs import THEIR_ANSWERS

Timings = dict[str, tuple[float, float]]
BIN = Path(sys.executable).parent
SMALL_SWEEP = ["trials=2", "noise_levels=0"]
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A small process of its own, since a child's peak memory is at least its parent's."""


def python(name: str, data: Path, folder: Path) -> Timings:
    return json.loads(subprocess.check_output([sys.executable, "-m", f"{__package__}.in_python", name, data, folder]))


def command(name: str, data: Path, folder: Path) -> Timings:
    model = folder / "model"
    commands = {
        "--help": [],
        "check": [data],
        "profile": [data],
        "train": [data, "--out", folder / "trained"],
        "evaluate": [data],
        "predict": [model, folder / "pairs.csv", "--out", folder / "chances.csv"],
        "diagnose": [model, "--responses", folder / "answers.csv", "--out", folder / "mastery.csv"],
        "simulate": [model],
        "report": [data if data.is_file() else model, "--out", folder / "report"],
    }
    return {feature: _alone(BIN / "dllm", feature, *words) for feature, words in commands.items()}


def command_on_ray(name: str, data: Path, folder: Path) -> Timings:
    sweep = [word for setting in SMALL_SWEEP for word in ("--set", setting)]
    commands = {"run": ["--out", folder / "run"], "tune": ["--out", folder / "sweep", *sweep]}
    return {
        feature: _with_all(partial(_alone, BIN / "dllm", feature, data, *words)) for feature, words in commands.items()
    }


def job(name: str, data: Path, folder: Path) -> Timings:
    from dllm.runtime.local import local_cluster

    def submit(stage: str) -> None:
        words = [f"out={folder / 'swept'}", *SMALL_SWEEP] if stage == "tune" else [f"out={folder / 'job'}"]
        entry = [sys.executable, f"jobs/{stage}.py", f"data={data.resolve()}", *words]
        address = f"--address=http://{cluster.dashboard_url}"
        _alone(BIN / "ray", "job", "submit", address, "--working-dir=.", "--", *entry)

    with local_cluster(dashboard=True) as cluster:
        return {
            stage: _with_all(partial(submit, stage))
            for stage in ("check", "profiles", "pipeline", "evaluate", "register", "report", "tune")
        }


def http(name: str, data: Path, folder: Path) -> Timings:
    pairs, answers = (
        pd.read_csv(folder / f"{table}.csv", dtype={"student": str, "exercise": str}, nrows=10_000)
        for table in ("pairs", "answers")
    )
    rows = answers.to_dict("records")
    with _served(folder / "model") as (client, timings):

        def post(path: str, body: object) -> dict:
            return client.post(f"/v1/{path}", json=body).raise_for_status().json()

        def sit() -> None:
            session = post("sessions", {"min_questions": 15, "max_questions": 15})
            while session["next"]:
                session = post(
                    f"sessions/{session['id']}/answers", {"exercise": session["next"]["exercise"], "correct": True}
                )

        sit()
        calls = {
            "test": sit,
            "predict": partial(post, "predict", {"pairs": pairs.to_dict("records")}),
            "diagnose": partial(post, "diagnose", {"responses": rows[: 30 * THEIR_ANSWERS]}),
            "responses": partial(post, "responses", {"responses": rows}),
            "mastery": lambda: client.get("/v1/students/new0/mastery").raise_for_status(),
        }
        timings |= {feature: _with_all(call) for feature, call in calls.items()}
    timings["dllm export"] = _alone(BIN / "dllm", "export", "--out", folder / "export")
    return timings | {"dllm forget": _alone(BIN / "dllm", "forget", "new0")}


INTERFACES = {"Python": python, "CLI": command, "HTTP": http, "CLI on Ray": command_on_ray, "job": job}


@contextmanager
def _served(model: Path) -> Iterator[tuple[httpx.Client, Timings]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key = os.urandom(16).hex()
    words, environment = [BIN / "dllm", "serve", model, "--port", str(port)], os.environ | {"DLLM_API_KEY": key}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"}, timeout=60)

    def start() -> None:
        while server.poll() is None:
            with suppress(httpx.HTTPError):
                client.get("/healthz").raise_for_status()
                return
            time.sleep(0.1)
        sys.exit("The service didn't start.")

    with subprocess.Popen(words, env=environment, stdout=sys.stderr) as server, client:
        try:
            yield client, {"dllm serve, until ready": _with_all(start)}
        finally:
            server.terminate()


def _alone(*words: object) -> tuple[float, float]:
    seconds, kilobytes = map(
        float, subprocess.check_output([sys.executable, "-c", STOPWATCH, *map(str, words)]).split()
    )
    return seconds, kilobytes * 1024 / 1e9


def _with_all(call: Callable[[], object]) -> tuple[float, float]:
    """The memory is that of every process that this one has started, sampled, with shared pages counted once."""

    def timed() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    def memory() -> float:
        total = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / 1e9

    with ThreadPoolExecutor(1) as thread:
        seconds, peak = thread.submit(timed), 0.0
        while not wait([seconds], timeout=3).done:
            peak = max(peak, memory())
    return seconds.result(), max(peak, memory())
