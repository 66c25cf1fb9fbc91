import re
import subprocess
import sys

import pytest
import ray

from dllm.runtime.cluster import ray_cluster

JOINS = """
import ray
from dllm.runtime.cluster import ray_cluster

with ray_cluster():
    print(ray.get_runtime_context().gcs_address)
"""


def join(address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    return subprocess.run([sys.executable, "-c", JOINS], capture_output=True, text=True, timeout=60)


def test_a_given_cluster_is_used_and_left_running(ray_session, monkeypatch):
    with ray_cluster():
        assert ray.get_runtime_context().gcs_address == ray_session
    assert join(ray_session, monkeypatch).stdout.strip() == ray_session
    assert ray.nodes()[0]["Alive"]


@pytest.mark.parametrize(("scheme", "message"), [("", "Can't join the Ray cluster"), ("http://", "HOST:PORT")])
def test_an_address_that_cannot_be_joined_fails_at_once(scheme, message, closed_port, monkeypatch):
    assert re.search(f"DllmError: .*{message}", join(f"{scheme}127.0.0.1:{closed_port}", monkeypatch).stderr)
