"""The nodes that a cluster's autoscaler may add. Ray tells a driver nothing of them, so this reads its config."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import ray
import yaml
from ray._common.usage.usage_constants import KUBERAY_ENV

from dllm.runtime.local import SCRATCH_PREFIX

HEAD = "node:__internal_head__"


class NodeType(NamedTuple):
    resources: dict[str, float]
    limit: int


class Growth(NamedTuple):
    """The kinds of node that may stand beside the head, and how many in all."""

    node_types: list[NodeType]
    limit: int

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Growth":
        """From a config as Ray's autoscaler takes it, with its defaults filled in."""
        kinds = config.get("available_node_types", {}).values()
        node_types = [NodeType(kind.get("resources", {}), kind["max_workers"]) for kind in kinds]
        return cls([kind for kind in node_types if kind.limit], config.get("max_workers", 0))


def growth() -> Growth:
    context = ray.get_runtime_context()
    return Growth.of(_config(context.get_session_name(), context.gcs_address))


@cache
def _config(_session: str, address: str) -> dict[str, Any]:
    here = ray.get_runtime_context().get_node_id()
    if any(node["NodeID"] == here and HEAD in node["Resources"] for node in ray.nodes()):
        return _on_head(address)
    on_head = ray.remote(num_cpus=0, resources={HEAD: 0.001}, scheduling_strategy="DEFAULT")(_on_head)
    return ray.get(on_head.remote(address))


def _on_head(address: str) -> dict[str, Any]:
    if SCRATCH_PREFIX in ray.get_runtime_context().get_temp_dir():  # A private cluster, even in a pod, never grows.
        return {}
    return _of_kuberay() if KUBERAY_ENV in os.environ else _of_monitor(address.rpartition(":")[2])


def _of_monitor(port: str) -> dict[str, Any]:
    """`ray up` names the config on the monitor's command line. The port tells this cluster's from another's."""
    for process in psutil.process_iter(["cmdline"]):
        options = dict(word.split("=", 1) for word in process.info["cmdline"] or () if "=" in word)
        if "--autoscaling-config" in options and options.get("--gcs-address", "").endswith(f":{port}"):
            return yaml.safe_load(Path(options["--autoscaling-config"]).expanduser().read_bytes())
    return {}


def _of_kuberay() -> dict[str, Any]:
    """KubeRay lets the head of a cluster that autoscales, and of no other, read its own RayCluster."""
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    kubernetes = KubernetesHttpApiClient(os.environ["RAY_CLUSTER_NAMESPACE"])
    try:
        cluster = kubernetes.get(f"rayclusters/{os.environ['RAY_CLUSTER_NAME']}")
    except OSError:
        return {}
    return _derive_autoscaling_config_from_ray_cr(cluster) if cluster["spec"].get("enableInTreeAutoscaling") else {}
