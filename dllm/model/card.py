"""What a model says about itself."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from dllm.console import counted
from dllm.metrics import Bin, describe_metrics
from dllm.training.workers import Epoch


class Card(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, ser_json_inf_nan="constants")

    version: str
    """A digest of the model's parameters, curriculum and selector: two models with one version give the same tests."""
    settings: dict[str, Any]
    fingerprint: str
    """A digest of the data set."""
    started_from: str | None = None
    """The version of the earlier model, after a warm start."""
    counts: dict[str, int]
    ordered: bool
    """Whether it was trained to forecast, with recent answers told from old ones."""
    profiles: dict[str, Any] | None
    """What wrote and embedded the profiles. None if the recipe uses none."""
    metrics: dict[str, float | None]
    """On the test rows, before the model was refitted on every response."""
    reliability: list[Bin]
    """Predicted against observed rates, on the same rows."""
    curves: list[Epoch]

    def describe_test(self) -> str:
        rows = counted(sum(each.answers for each in self.reliability), "test row")
        return f"On {rows} ({self.settings['split']} split): {describe_metrics(self.metrics)}"
