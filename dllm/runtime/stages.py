"""The pipeline on Ray, whole or one stage at a time. `dllm run` and the entry points in jobs/ call these."""

import json
import shlex
from pathlib import PurePosixPath
from typing import Self

from pydantic import Field, model_validator

from dllm import pipeline
from dllm.console import stderr
from dllm.data.checks import check_dataset, read_aloud
from dllm.data.dataset import Dataset
from dllm.data.settings import ReadSettings
from dllm.data.sources import DataSource
from dllm.errors import DllmError
from dllm.evaluation import protocol
from dllm.files import absolute, shared
from dllm.model import Model, check_destination
from dllm.runtime import tracking
from dllm.runtime.cluster import refuse_temporary
from dllm.runtime.launch import Launch
from dllm.runtime.models import load
from dllm.settings import Place


class RunSettings(pipeline.TrainSettings, Launch):
    """The settings of training, and what a run reads, writes and runs on. Every stage takes the same ones."""

    data: Place | None = None
    """A folder of tables, or one file of responses."""
    read: ReadSettings = ReadSettings()
    """How to read it."""
    out: Place | None = None
    """The model folder: `train` writes it, and `register` and `report` read it."""
    report: Place | None = None
    """The report's folder. By default that of the model, with `-report` added."""
    start_from: Place | None = None
    """An earlier model, as a folder or a URI, from which training goes on."""
    name: str | None = None
    """The model's name in the MLflow registry. By default, that of its folder."""
    promote: bool = False
    """Whether to move the alias `champion` to this version. A name's first version always gets it."""
    seeds: int = Field(1, ge=1)
    """How many times `evaluate` splits, trains and scores."""

    @model_validator(mode="after")
    def _recipe_suits_workers(self) -> Self:
        self.check_workers(self.workers)
        return self

    @property
    def training(self) -> pipeline.TrainSettings:
        return pipeline.TrainSettings.parse(self.model_dump(include=set(pipeline.TrainSettings.model_fields)))

    @property
    def model_name(self) -> str:
        return PurePosixPath(self.path("out")).name if self.name is None else self.name

    def path(self, setting: str) -> str:
        if (value := getattr(self, setting)) is None:
            raise DllmError(f"The setting {setting!r} is required: add {setting}=PATH.")
        return absolute(value)

    def dataset(self) -> Dataset:
        return read_aloud(self.path("data"), self.read)


def run(settings: RunSettings, data: DataSource | None = None) -> None:
    """Checks, profiles, trains, scores, saves, registers and reports. `data` stands in for the setting of that name."""
    out, _ = _model_folder(settings), _report_folder(settings)
    dataset = settings.dataset() if data is None else read_aloud(data, settings.read)
    tracking.open_experiment(settings.model_name)
    model = _train(dataset, settings, out)
    try:
        _register(model, settings)
    except DllmError as error:
        raise DllmError(f"{error}\nThe model isn't registered, but it is whole in {out}.") from None
    _report(model, settings)


def check(settings: RunSettings) -> None:
    print(check_dataset(settings.path("data"), settings.read)[1].text())


def profile(settings: RunSettings) -> None:
    """Fills the cache with the profiles that `train` will ask for, given the same settings."""
    dataset = settings.dataset()
    with settings.on_ray() as where:
        pipeline.profile(dataset, settings.training, where["run_profiles"])
    print(f"The profiles are in the cache under {shared()}")


def train(settings: RunSettings) -> None:
    out = _model_folder(settings)
    _train(settings.dataset(), settings, out)


def evaluate(settings: RunSettings) -> None:
    dataset = settings.dataset()
    with settings.on_ray() as where:
        print(json.dumps(protocol.evaluate(dataset, settings.training, seeds=settings.seeds, **where)))


def register(settings: RunSettings) -> None:
    _register(Model.load(settings.path("out")), settings)


def report(settings: RunSettings) -> None:
    _report(Model.load(settings.path("out")), settings)


def _model_folder(settings: RunSettings) -> str:
    out = settings.path("out")
    refuse_temporary(out, "The model folder")
    check_destination(out)
    return out


def _report_folder(settings: RunSettings) -> str:
    from dllm.reports.folder import REPORT

    model = settings.path("out")
    folder = absolute(settings.report or f"{model}-report")
    if PurePosixPath(folder).is_relative_to(model) or PurePosixPath(model).is_relative_to(folder):
        raise DllmError(f"The report needs a folder of its own, apart from the model's: {folder} isn't one.")
    refuse_temporary(folder, "The report")
    REPORT.check(folder)
    return folder


def _train(dataset: Dataset, settings: RunSettings, out: str) -> Model:
    earlier = load(settings.start_from) if settings.start_from else None
    with settings.on_ray() as where:
        model = pipeline.train(dataset, settings.training, earlier=earlier, **where)
        model.save(out)
    print(model.card.describe_test())
    print(f"Saved the model in {out}", flush=True)
    return model


def _register(model: Model, settings: RunSettings) -> None:
    folder = settings.path("out")
    uri = tracking.register(model, settings.model_name, folder=folder, promote=settings.promote)
    print(f"Registered as {uri}")
    print(f"To serve it, with its students' earlier answers: dllm serve {shlex.quote(folder)}")
    print(f"Or from the registry, which holds no students: dllm serve {shlex.quote(uri)}", flush=True)
    if not uri.endswith(f"@{tracking.CHAMPION}"):
        stderr.print(f"The alias {tracking.CHAMPION} stays on an earlier version. Only a promoted run moves it.")


def _report(model: Model, settings: RunSettings) -> None:
    from dllm.reports.report import write_report

    folder = _report_folder(settings)
    write_report(model, folder)
    print(f"The report is at {folder}/index.html", flush=True)
