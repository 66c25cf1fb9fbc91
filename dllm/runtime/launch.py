"""What a run is given to work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from pydantic import Field

from dllm.profiles.jobs import Runner
from dllm.settings import Settings
from dllm.training.workers import Workers


class Where(TypedDict):
    """The pipeline's arguments that say where it runs."""

    run_profiles: Runner
    workers: Workers


class Launch(Settings):
    workers: int = Field(1, ge=1)
    """How many Ray Train workers share the students."""
    gpu: bool | None = None
    """Whether each worker trains on a GPU. By default they do if there are enough. True insists on it."""

    @contextmanager
    def on_ray(self) -> Iterator[Where]:
        from dllm.runtime.cluster import ray_cluster
        from dllm.runtime.profiling import run_on_ray
        from dllm.runtime.training import RayWorkers

        with ray_cluster():
            yield Where(run_profiles=run_on_ray, workers=RayWorkers(self.workers, self.gpu))
