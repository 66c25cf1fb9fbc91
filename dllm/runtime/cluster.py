"""The Ray cluster that a command runs in: the one it was given, or a private one on this machine."""

import logging
import os
import socket
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

import ray

from dllm.console import counted
from dllm.errors import DllmError
from dllm.files import Location, absolute
from dllm.runtime.autoscaler import HEAD, growth
from dllm.runtime.local import SCRATCH_PREFIX, local_cluster


@contextmanager
def ray_cluster(*, dashboard: bool = False) -> Iterator[None]:
    """Uses the cluster that this process is in, or starts a private one and stops it afterwards.

    Ray sets RAY_ADDRESS inside a job. A cluster that merely runs on the same machine is never joined.
    `dashboard` says whether a private cluster has one.
    """
    if ray.is_initialized():
        yield
    elif address := os.environ.get("RAY_ADDRESS"):
        _join(address)
        try:
            yield
        finally:
            ray.shutdown()
    else:
        with local_cluster(dashboard=dashboard):
            yield


def room(*, cpus: float = 1, gpus: float = 0) -> int:
    """How many bundles of this size the cluster can ever hold at once, each on one node.

    Busy nodes count, and so do those that the autoscaler may add.
    """

    def on(resources: Mapping[str, float]) -> int:
        needs = [(resources.get(name, 0), need) for name, need in (("CPU", cpus), ("GPU", gpus)) if need]
        return min((int(round(has / need, 6)) for has, need in needs), default=sys.maxsize)

    nodes, (node_types, places) = _live_nodes(), growth()
    grown = sum(on(node) for node in nodes if HEAD in node)
    for kind in sorted(node_types, key=lambda kind: on(kind.resources), reverse=True):
        added = min(kind.limit, places)
        grown += added * on(kind.resources)
        places -= added
    return max(grown, sum(map(on, nodes)))


def require(count: int, what: str, *, cpus: float = 1, gpus: float = 0) -> None:
    """Refuses `count` bundles that can never all be placed, for which Ray would wait for ever.

    `what` names one of them, as "training worker" does.
    """
    if count > (most := room(cpus=cpus, gpus=gpus)):
        has = [f"{number} with {shape}" for shape, number in Counter(map(_shape, _live_nodes())).items()]
        may_have = [f"{kind.limit} with {_shape(kind.resources)}" for kind in growth().node_types]
        raise DllmError(
            f"Can't place {counted(count, what)} with {_shape({'CPU': cpus, 'GPU': gpus})}{' each' * (count > 1)}: "
            f"this Ray cluster can hold at most {most}. Its nodes: {'; '.join(has)}. "
            + (f"Its autoscaler's limits: {'; '.join(may_have)}." if may_have else "It doesn't autoscale.")
        )


def refuse_temporary(location: Location, what: str) -> None:
    """Ray deletes a job's copy of its working folder, and a private cluster its whole folder, home included."""
    path = absolute(location)
    if any(part == "working_dir_files" or part.startswith(SCRATCH_PREFIX) for part in path.split("/")):
        raise DllmError(
            f"{what} would be {path}, among Ray's temporary files, and be lost with them. "
            "A job runs in a temporary copy of --working-dir: give an absolute path to a place that lasts."
        )


def _live_nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _shape(resources: Mapping[str, float]) -> str:
    return " and ".join(counted(resources.get(name, 0), name) for name in ("CPU", "GPU"))


def _join(address: str) -> None:
    if "://" in address:
        raise DllmError(
            f"RAY_ADDRESS is {address}, but this command needs the head node's HOST:PORT. "
            "To work on a cluster from outside it, use `ray job submit`."
        )
    try:
        if address != "auto":  # Ray would keep trying a dead address for minutes.
            head = urlsplit(f"//{address}")
            socket.create_connection((head.hostname, head.port or 0), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise DllmError(
            f"Can't join the Ray cluster at {address}: {error}\nWithout RAY_ADDRESS, dllm starts a private cluster."
        ) from None
