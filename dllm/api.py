"""`dllm.train` and `dllm.load`. They reach Ray and MLflow only when asked to."""

from collections.abc import Mapping
from typing import Any

from dllm.data.sources import DataSource
from dllm.files import Location
from dllm.model import Model
from dllm.runtime.models import load

__all__ = ["load", "train"]


def train(
    data: DataSource,
    *,
    read: Mapping[str, Any] | None = None,
    start_from: Model | Location | None = None,
    workers: int | None = None,
    gpu: bool | None = None,
    **settings: Any,
) -> Model:
    """Trains on a folder, a file, a frame of responses, or frames by table name.

    See `ReadSettings` for `read`, `TrainSettings` for `settings`, and `Launch` for the others.
    """
    from dllm import pipeline
    from dllm.data.checks import read_aloud
    from dllm.data.settings import ReadSettings
    from dllm.runtime.launch import Launch
    from dllm.training.workers import ThisProcess

    parsed, launch = pipeline.TrainSettings.parse(settings), Launch.parse({"workers": workers or 1, "gpu": gpu})
    parsed.check_workers(launch.workers)
    earlier = start_from if start_from is None or isinstance(start_from, Model) else load(start_from)
    dataset = read_aloud(data, ReadSettings.parse(read or {}))
    if workers is None:
        return pipeline.train(dataset, parsed, workers=ThisProcess(launch.gpu), earlier=earlier)
    with launch.on_ray() as where:
        return pipeline.train(dataset, parsed, earlier=earlier, **where)
