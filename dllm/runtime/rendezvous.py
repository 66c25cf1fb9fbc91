"""How Ray Train's workers find each other. PyTorch's own store would listen on every interface, with no token."""

import socket
from datetime import timedelta
from typing import Any

import ray
import torch.distributed as dist
from ray.train import get_context
from ray.train.torch import TorchConfig, get_device
from ray.train.torch.config import _TorchBackend

_listeners: list[socket.socket] = []
"""On the first worker: the socket that it holds between two calls."""


class ProcessGroup(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _Rendezvous


class _Rendezvous(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: TorchConfig) -> None:
        worker_group.execute(_meet, *worker_group.execute_single(0, _listen), backend_config)


def _listen() -> tuple[str, int]:
    """On the node's own address, which in a private cluster is loopback."""
    host = ray.util.get_node_ip_address()
    _listeners.append(socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET))
    return host, _listeners[-1].getsockname()[1]


def _meet(host: str, port: int, config: TorchConfig) -> None:
    rank, size = get_context().get_world_rank(), get_context().get_world_size()
    timeout, listener = timedelta(seconds=config.timeout_s), None if rank else _listeners.pop().detach()
    store = dist.TCPStore(host, port, size, not rank, timeout, master_listen_fd=listener)
    backend = "nccl" if get_device().type == "cuda" else "gloo"
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timeout)
