"""Finds a model by what a user calls it."""

from dllm.files import Location, in_registry
from dllm.model import Model


def load(model: Location) -> Model:
    """Loads a model folder, on a disk or on S3, or an MLflow URI such as `models:/algebra@champion`."""
    if in_registry(model):
        from dllm.runtime.tracking import load_model

        return load_model(str(model))
    return Model.load(model)


def folders_of(model: str) -> list[str]:
    """The folders that may hold a model's students: its own, or for a registered one those of its name's versions."""
    if in_registry(model):
        from dllm.runtime.tracking import saved_folders

        return saved_folders(model)
    return [model]
