"""A real S3 server, and a real Ray cluster of several nodes. Both listen only on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """Runs SeaweedFS with one bucket, and yields the environment that reaches it."""
    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on PATH: micromamba create -p DIR -c conda-forge seaweedfs")
    folder = tmp_path_factory.mktemp("s3")
    services = [f"{name}.port{kind}" for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    environment = {
        "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [
        *(weed, "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with (folder / "log").open("w") as log, pytest.MonkeyPatch.context() as patch:
        own = {"HOME": str(folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        server = psutil.Popen(command, cwd=folder, env=environment | own, stdout=log, stderr=log)
        try:
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            _create_bucket(environment, server, folder / "log")
            patch.undo()
            yield S3Server(environment, server)
        finally:
            _kill(server)
            for name, port in ports.items():  # No option moves these sockets.
                Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)


class S3Server(NamedTuple):
    environment: dict[str, str]
    process: psutil.Process


@pytest.fixture
def s3_bucket(s3_server, monkeypatch):
    """The URL of an empty place on the S3 server, which this process and its new children can reach.

    The nodes of `ray_session` may have started without the credentials. Those of `several_nodes` have them.
    """
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return f"s3://tests/{secrets.token_hex(4)}"


@pytest.fixture
def several_nodes(request):
    """A cluster whose head has no CPUs, so that all work lands on the nodes that the test adds."""
    if "s3_bucket" in request.fixturenames:
        request.getfixturevalue("s3_bucket")
    with Cluster() as cluster:
        cluster.add(cpus=0)
        yield cluster


DRAINS = """
import os, sys, time
from ray._raylet import GcsClient
from ray.core.generated.autoscaler_pb2 import DRAIN_NODE_REASON_PREEMPTION

now = int(1000 * time.time())
assert GcsClient(os.environ["RAY_ADDRESS"]).drain_node(sys.argv[1], DRAIN_NODE_REASON_PREEMPTION, "evicted", now)[0]
"""


class Node(NamedTuple):
    id: str
    folder: Path
    """Its working folder, which holds its HOME (`home`) and its DLLM_HOME (`dllm`)."""
    process: psutil.Popen


class Cluster(ExitStack):
    """Nodes, and programs that join them, take this process's environment as it is when they start."""

    def __init__(self):
        super().__init__()
        # Not pytest's folder, which is too long for Ray's Unix sockets.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="dllm-nodes.", dir="/tmp")))
        self.token = secrets.token_hex(32)
        self.address = None
        self.nodes = []

    def add(self, cpus=1, gpus=0, **options):
        """Starts a node. The first is the head. Its GPUs exist only for Ray's scheduler."""
        folder = self.folder / str(len(self.nodes))
        (folder / "home").mkdir(parents=True)
        (folder / "home/ray_bootstrap_config.yaml").write_text("{}")  # Keeps Ray from the cloud metadata addresses.
        options |= {"num_cpus": cpus, "num_gpus": gpus, "temp_dir": str(folder / "ray")}
        if self.address:
            options["gcs_address"] = self.address
        else:
            options["_system_config"] = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
        with (folder / "log").open("w") as log:
            script = Path(__file__).with_name("node.py")
            process = self._python(folder, script, json.dumps(options), stdin=subprocess.PIPE, stderr=log)
        started = process.stdout.readline().split()
        assert started, (folder / "log").read_text()
        self.address, node_id = started
        self.nodes.append(Node(node_id, folder, process))
        return self.nodes[-1]

    def drain(self, node):
        """Tells the cluster that a node is being taken back, as it does itself on SIGTERM."""
        self.run(DRAINS, node.id)

    def remove(self, node):
        """Kills a node and its workers without warning, as a power cut would."""
        _kill(node.process)

    def start(self, *arguments):
        """Starts Python on the head node, with RAY_ADDRESS set and its output piped."""
        return self._python(self.nodes[0].folder, *arguments, stderr=subprocess.PIPE)

    def run(self, script, *arguments, timeout=180):
        """Runs Python source on the head node, and returns what it printed. It must succeed."""
        process = self.start("-c", script, *arguments)
        printed, errors = process.communicate(timeout=timeout)
        assert process.returncode == 0, errors
        return printed

    def _python(self, folder, *arguments, **pipes):
        from huggingface_hub.constants import HF_HOME

        from dllm.runtime.local import LOOPBACK_ONLY

        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        environment |= LOOPBACK_ONLY | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self.token, "HF_HOME": HF_HOME}
        environment |= {"HOME": str(folder / "home"), "DLLM_HOME": str(folder / "dllm"), "RAY_TMPDIR": str(folder)}
        environment |= {"RAY_ADDRESS": self.address} if self.address else {}
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, **pipes)
        self.enter_context(process)
        self.callback(_kill, process)
        return process


def addresses(*processes):
    """Both ends of every socket that these processes and their descendants hold."""
    found = set()
    for member in [member for process in processes for member in (process, *process.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            found |= {end.ip for link in member.net_connections() for end in (link.laddr, link.raddr) if end}
    return {address.removeprefix("::ffff:") for address in found}


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _create_bucket(environment, server, log):
    """Waits until the server takes writes."""
    from pyarrow.fs import S3FileSystem

    store = S3FileSystem(
        access_key=environment["AWS_ACCESS_KEY_ID"],
        secret_key=environment["AWS_SECRET_ACCESS_KEY"],
        endpoint_override=environment["AWS_ENDPOINT_URL"],
        region=environment["AWS_REGION"],
        allow_bucket_creation=True,
    )
    deadline = time.monotonic() + 90
    while True:
        try:
            store.create_dir("tests")
            for _ in range(2):  # It takes one at once, and the next only once it is 15 seconds old.
                with store.open_output_stream("tests/ready") as stream:
                    stream.write(b"ready")
            return
        except OSError:
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
