"""What a run is given to work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import Field

from dllm.settings import Settings


class Launch(Settings):
    workers: int = Field(1, ge=1)
    """How many Ray Train workers share the students."""
    gpu: bool | None = None
    """Whether each worker trains on a GPU. By default they do if there are enough. True insists on it."""

    @contextmanager
    def on_ray(self) -> Iterator[dict[str, Any]]:
        """The pipeline's `run_profiles` and `workers`, inside a cluster."""
        from dllm.runtime.cluster import ray_cluster
        from dllm.runtime.profiling import run_on_ray
        from dllm.runtime.training import RayWorkers

        with ray_cluster():
            yield {"run_profiles": run_on_ray, "workers": RayWorkers(self.workers, self.gpu)}
