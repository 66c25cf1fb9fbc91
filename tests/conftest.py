import os
import signal
import socket
from pathlib import Path

import pytest

# The tests share their cores with a Ray cluster, and PyTorch's threads spin while one of them waits for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell makes its background jobs ignore Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.browser", "tests.cluster.fixtures"]


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Keeps the tests, and the fixtures that they share, away from the user's own stores and clusters."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLLM_HOME", str(tmp_path_factory.mktemp("home")))
        for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def dllm_home(tmp_path_factory, monkeypatch):
    """An empty DLLM_HOME for each test."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("DLLM_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def demo_dataset():
    from dllm.data.demo import demo_tables
    from dllm.data.reading import read_dataset

    return read_dataset(demo_tables())


@pytest.fixture(scope="session")
def demo_model(demo_dataset):
    from dllm import pipeline

    return pipeline.train(demo_dataset, pipeline.TrainSettings.parse({}))


@pytest.fixture(scope="session")
def demo_model_folder(demo_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "demo"
    demo_model.save(folder)
    return folder


@pytest.fixture(scope="session")
def ray_session():
    """One private cluster for all tests. Yields its address, which a subprocess can take as RAY_ADDRESS."""
    import ray

    from dllm.runtime.cluster import ray_cluster

    with ray_cluster():
        yield ray.get_runtime_context().gcs_address


@pytest.fixture(scope="session")
def real_data():
    """Finds a public data set by name, in the folder that DLLM_TEST_DATA names."""

    def find(name):
        root = os.environ.get("DLLM_TEST_DATA")
        if not root or not Path(root, name).exists():
            pytest.skip(f"needs DLLM_TEST_DATA, set to a folder that holds {name}")
        return Path(root, name).resolve()

    return find


@pytest.fixture
def bare_environment(dllm_home):
    """The environment for a subprocess that must keep itself on loopback, with no switch of ours inherited."""
    ours = ("RAY_", "MLFLOW_", "GLOO_", "NCCL_", "VLLM_", "DO_NOT_TRACK", "HF_HUB_DISABLE_TELEMETRY")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


@pytest.fixture
def closed_port():
    """A loopback port that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
