import json

import pytest
from ray.autoscaler._private.util import prepare_config

from dllm import DllmError
from dllm.runtime import cluster
from dllm.runtime.autoscaler import HEAD, Growth, NodeType
from dllm.runtime.cluster import require, room
from tests.cluster.fixtures import Cluster, addresses

SMALL, LARGE = {"CPU": 3, "GPU": 1}, {"CPU": 8, "GPU": 4}


def test_one_worker_too_many_is_refused_with_the_reason(ray_session):
    import ray

    cpus = int(ray.cluster_resources()["CPU"])
    require(cpus, "training worker")
    with pytest.raises(
        DllmError, match=rf"{cpus + 1} training workers with 1 CPU .* at most {cpus}\..*doesn't autoscale"
    ):
        require(cpus + 1, "training worker")


@pytest.mark.parametrize(
    ("workers", "growth", "bundle", "expected"),
    [
        ([SMALL, SMALL], Growth([], 0), {"gpus": 2}, 0),  # Two GPUs, but not on one node.
        ([SMALL, SMALL], Growth([], 0), {"cpus": 2}, 3),
        ([SMALL], Growth([], 0), {"cpus": 0, "gpus": 0.1}, 10),
        ([], Growth([NodeType(SMALL, 4)], 4), {"gpus": 1}, 4),
        ([SMALL], Growth([NodeType(SMALL, 4)], 4), {"gpus": 1}, 4),  # A node that has been added counts once.
        ([], Growth([NodeType(SMALL, 4), NodeType(LARGE, 1)], 3), {"gpus": 1}, 6),
        ([], Growth([NodeType(LARGE, 1)], 1), {"cpus": 4, "gpus": 1}, 2),
    ],
)
def test_a_bundle_must_fit_on_one_node_within_the_autoscalers_limits(workers, growth, bundle, expected, monkeypatch):
    monkeypatch.setattr(cluster, "_live_nodes", lambda: [{"CPU": 2, HEAD: 1}, *workers])
    monkeypatch.setattr(cluster, "growth", lambda: growth)
    assert room(**bundle) == expected


ASKS = """
import json, os, ray
from dllm.files import home
from dllm.runtime.cluster import ray_cluster, room

def look():
    return {"home": str(home()), "folder": os.getcwd(), "cpus": room(), "gpus": room(gpus=1), "pairs": room(gpus=2)}

with ray_cluster():
    print(json.dumps([look(), ray.get(ray.remote(look).remote())]))
"""

REFUSED = """
import ray, time
from dllm.errors import DllmError
from dllm.runtime.cluster import ray_cluster, require

with ray_cluster():
    while sum(node["Alive"] for node in ray.nodes()) > 2:
        time.sleep(0.1)
    try:
        require(2, "engine", gpus=1)
    except DllmError as error:
        print(error)
"""


@pytest.mark.full
def test_real_nodes_count_until_they_die(several_nodes):
    several_nodes.add(cpus=2, gpus=1)
    lost = several_nodes.add(cpus=2, gpus=1)
    driver, task = json.loads(several_nodes.run(ASKS))
    assert [(seen["cpus"], seen["gpus"], seen["pairs"]) for seen in (driver, task)] == [(4, 2, 0)] * 2
    several_nodes.remove(lost)
    assert "at most 1. Its nodes: " in several_nodes.run(REFUSED)


def test_a_real_autoscalers_node_types_count_on_every_node(tmp_path):
    # This provider launches nothing.
    node_types = {
        "head": {"resources": {}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": LARGE, "node_config": {}, "max_workers": 3},
    }
    config = {"provider": {"type": "readonly"}, "head_node_type": "head", "available_node_types": node_types}
    (tmp_path / "config.yaml").write_text(json.dumps(prepare_config(config | {"max_workers": 2})))
    with Cluster() as nodes:
        head = nodes.add(cpus=0, autoscaling_config=str(tmp_path / "config.yaml"))
        worker = nodes.add()
        views = json.loads(nodes.run(ASKS))
        assert addresses(head.process, worker.process) == {"127.0.0.1"}
    for node, view in zip((head, worker), views, strict=True):
        assert view == {
            "home": str(node.folder / "dllm"),
            "folder": str(node.folder),
            "cpus": 16,
            "gpus": 8,
            "pairs": 4,
        }
