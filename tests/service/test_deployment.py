"""The real commands, on a real Ray Serve."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
import ray
import yaml

from dllm.runtime import tracking
from dllm.service.refusals import MAX_BODY_BYTES
from tests.service.calls import answer, bearer, eventually, sit, start

ROOT = Path(__file__).parents[2]


@pytest.fixture
def started(ray_session, free_port, tmp_path, monkeypatch):
    """Runs a command until it serves, and stops it with Ctrl-C. Yields a client; the output goes to `output`."""
    monkeypatch.setenv("RAY_ADDRESS", ray_session)
    monkeypatch.delenv("DLLM_API_KEY", raising=False)

    @contextmanager
    def run(program, *arguments, ready):
        command, output = [Path(sys.executable).with_name(program), *map(str, arguments)], tmp_path / "output"
        with output.open("w") as file, httpx.Client(base_url=f"http://127.0.0.1:{free_port}", timeout=30) as client:
            process = subprocess.Popen(command, stdout=file, stderr=file)
            try:
                deadline = time.monotonic() + 240
                while not (ready in output.read_text() and healthy(client)):
                    assert process.poll() is None and time.monotonic() < deadline, output.read_text()
                    time.sleep(0.2)
                yield client
            finally:
                process.send_signal(signal.SIGINT)
                process.wait(90)
            assert process.returncode == 0 and "Traceback" not in output.read_text(), output.read_text()
            assert not healthy(client)

    return run


def healthy(client):
    with suppress(httpx.TransportError):
        return client.get("/healthz").status_code == 200
    return False


def listening_on(port):
    return {c.laddr.ip for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN and c.laddr.port == port}


def ray_logs():
    folder = Path(ray._private.worker.global_worker.node.get_session_dir_path(), "logs")
    return "".join(file.read_text(errors="replace") for file in folder.rglob("*") if file.is_file())


def test_two_replicas_share_tests_follow_the_alias_and_log_no_secret(
    started, demo_model, other_model, free_port, tmp_path
):
    uri = tracking.register(demo_model, "maths")
    with started(
        "dllm", "serve", uri, "--port", free_port, "--replicas", 2, "--set", "watch_seconds=1", ready="#key="
    ) as client:
        assert listening_on(free_port) == {"127.0.0.1"}
        refused = client.post("/v1/sessions", headers={"X-Request-ID": "mine"})
        assert (refused.status_code, refused.headers["X-Request-ID"]) == (401, "mine")
        key = (tmp_path / "output").read_text().split("#key=")[1].split()[0]
        client.headers.update({"Authorization": f"Bearer {key}", "Content-Type": "application/json"})
        chunks = (b" " * 2**16 for _ in range(MAX_BODY_BYTES // 2**16 + 1))
        assert client.post("/v1/sessions", content=chunks).status_code == 413

        first = session = start(client, student="Zoe Quill")
        with ThreadPoolExecutor(6) as pool:
            for step in range(3):
                races = [pool.submit(answer, client, session, correct=step != 1) for _ in range(6)]
                session = races[0].result().json()
                assert session["answered"] == step + 1 and all(race.result().json() == session for race in races)
        assert client.get("/v1/test", headers=bearer(first)).headers["X-Request-ID"]
        assert client.get("/v1/students/Zoe Quill/mastery").status_code == 200

        def rolled_out():
            assert sit([client], start(client, max_questions=2))
            return client.get("/metrics").text.count(other_model.card.version) == 2

        tracking.register(other_model, "maths", promote=True)
        eventually(rolled_out, 90)
        assert answer(client, session, correct=True).json()["model_version"] == demo_model.card.version
    assert "graceful_shutdown" not in (tmp_path / "output").read_text()
    logs = ray_logs()
    assert "Service" in logs and not [
        secret for secret in (key, first["token"], first["id"], "Quill") if secret in logs
    ]


def test_the_config_serves(started, demo_model_folder, free_port, tmp_path):
    config = yaml.safe_load((ROOT / "serving/config.yaml").read_text())
    config["http_options"]["port"] = free_port
    (application,) = config["applications"]
    application["args"] |= {"model": str(demo_model_folder), "store": f"sqlite:///{tmp_path}/tests.db"}
    application["runtime_env"] = {"env_vars": {"DLLM_HOME": str(tmp_path), "DLLM_API_KEY": ""}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))

    with started("serve", "run", tmp_path / "config.yaml", ready=str(tmp_path / "api-key")) as client:
        assert listening_on(free_port) == {"127.0.0.1"}
        key = (tmp_path / "api-key").read_text().strip()
        client.headers["Authorization"] = f"Bearer {key}"
        assert len(sit([client], start(client, min_questions=7, max_questions=7))) == 7
    assert key not in (tmp_path / "output").read_text()


def test_kills_lose_no_answer(demo_model_folder):
    kills = ["--replica-kills", "1", "--service-kills", "1", "--replicas", "1"]
    command = [sys.executable, ROOT / "benchmarks/serving_kills.py", demo_model_folder, *kills]
    assert "2 kills" in subprocess.check_output(command, text=True)


@pytest.mark.full
def test_replicas_are_added_under_load(started, demo_model_folder, free_port, monkeypatch):
    monkeypatch.setenv("DLLM_API_KEY", "secret")
    scaling = "--max-replicas", 2, "--set", "target_requests=1", "--set", "watch_seconds=1"
    with started("dllm", "serve", demo_model_folder, "--port", free_port, *scaling, ready="Ctrl-C") as client:
        client.headers["Authorization"] = "Bearer secret"

        def grown():
            list(pool.map(lambda _: sit([client], start(client)), range(32)))
            return client.get("/metrics").text.count("dllm_model_info{") == 2

        with ThreadPoolExecutor(32) as pool:
            eventually(grown, 150)


SPREAD = """
import sys, httpx, ray
from dllm.service import deployment
from dllm.service.keys import api_key
from dllm.service.service import Service
from dllm.service.settings import ServeSettings

model, store, port = sys.argv[1:]
ray.init(log_to_driver=False)
settings, key = ServeSettings(store=store, port=port), api_key()
service, versions = Service.prepare(model, settings, key)
with deployment.running(deployment.bind(service, num_replicas=2, max_replicas_per_node=1), settings):
    client = httpx.Client(base_url=settings.url, headers={"Authorization": f"Bearer {key.secret}"})
    assert all(client.get("/v1/roster").json()["students"] for _ in range(10))
    session = client.post("/v1/sessions").json()
    while session["next"]:
        body = {"exercise": session["next"]["exercise"], "correct": True}
        session = client.post(f"/v1/sessions/{session['id']}/answers", json=body).raise_for_status().json()
    print("served")
"""
OFF_THE_HEAD = SPREAD.replace(
    "with deployment.running", 'deployment.ON_HEAD = {"num_cpus": 1}  # As a config may.\nwith deployment.running'
).replace("num_replicas=2", "max_constructor_retry_count=1")


@pytest.mark.full
def test_only_postgresql_serves_from_several_machines(
    several_nodes, demo_model_folder, postgres_store, free_port, tmp_path
):
    several_nodes.add()
    assert "served" in several_nodes.run(SPREAD, demo_model_folder, postgres_store, free_port)
    with pytest.raises(AssertionError, match="can't be shared with another machine"):
        several_nodes.run(OFF_THE_HEAD, demo_model_folder, f"sqlite:///{tmp_path}/tests.db", free_port)
