"""The slow work of this stage, and where it runs. This process is one runner; `dllm.runtime` supplies Ray Data."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol

from dllm.errors import DllmError

Results = list[bytes | None]
"""One for each input, and None for each that failed."""

Engine = Callable[[list[str]], Results]

Inputs = Callable[[], list[str]]
"""A picklable way to get a batch of inputs. It is called where the engine runs."""


class EngineLostError(DllmError):
    """An engine's own process has died. Another engine may do better."""


def at_hand(texts: Iterable[str]) -> Inputs:
    return partial(list, list(texts))


class Job(Protocol):
    """A small, picklable description of an engine. Nothing is loaded until it is started."""

    @property
    def identity(self) -> object:
        """As JSON data, all that affects a result besides the input."""
        ...

    @property
    def batch_size(self) -> int: ...

    @property
    def gpus(self) -> int:
        """How many GPUs one engine takes, where there are any."""
        ...

    @property
    def inputs_per_engine(self) -> float:
        """How many inputs make it worth starting one more engine."""
        ...

    def start(self) -> AbstractContextManager[Engine]: ...


class Runner(Protocol):
    def has_gpu(self) -> bool: ...

    def __call__(self, job: Job, batches: Sequence[Inputs], engines: int) -> Generator[tuple[int, Results]]:
        """Yields each batch's position and results as it is finished, by at most `engines` engines and in any order.

        Closing the generator stops the engines.
        """
        ...


class InThisProcess:
    def has_gpu(self) -> bool:
        import torch

        # Unlike is_available, this leaves CUDA usable in the process that vLLM forks.
        return torch.cuda.device_count() > 0

    def __call__(self, job: Job, batches: Sequence[Inputs], engines: int) -> Generator[tuple[int, Results]]:
        with job.start() as engine:
            for number, inputs in enumerate(batches):
                yield number, engine(inputs())


run_here: Runner = InThisProcess()
