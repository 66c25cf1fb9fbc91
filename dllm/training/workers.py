"""Where training runs. This process is one worker; `dllm.runtime` supplies several, on Ray Train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import torch

from dllm.errors import DllmError
from dllm.training.checkpoints import Checkpoint, Journal, journalled

CPU = torch.device("cpu")

Shard = TypeVar("Shard")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Epoch:
    """What the loop reports after each pass. Every worker reports the same values."""

    task: str
    number: int
    limit: int
    metrics: dict[str, float]


Report = Callable[[Epoch], None]
Work = Callable[[Shard, torch.device, Report], Result]


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def device(self) -> torch.device:
        """What this process itself computes on."""
        ...

    def run(
        self, work: Work[Shard, Result], shards: Sequence[Shard], report: Report, checkpoint: Checkpoint | None = None
    ) -> Result:
        """Calls `work` on each worker with that worker's shard, inside one `torch.distributed` process group.

        Returns the first worker's result. That worker's epochs reach `report`, in this process, as they happen.
        A `DllmError` on a worker is raised here. Training goes on from `checkpoint`, and keeps it up to date.
        """
        ...


@dataclass(frozen=True)
class ThisProcess:
    gpu: bool | None = None
    """By default, whether there is one."""
    count = 1

    def __post_init__(self) -> None:
        if self.gpu and not torch.cuda.device_count():  # is_available would spoil CUDA for the engine that vLLM forks.
            raise DllmError("The setting gpu is true, but PyTorch finds no CUDA device on this machine.")

    @property
    def device(self) -> torch.device:
        return torch.device("cuda") if self.gpu is not False and torch.cuda.is_available() else CPU

    def run(
        self, work: Work[Shard, Result], shards: Sequence[Shard], report: Report, checkpoint: Checkpoint | None = None
    ) -> Result:
        with journalled(Journal(checkpoint.content, checkpoint.keep, checkpoint.seconds) if checkpoint else None):
            return work(shards[0], self.device, report)
