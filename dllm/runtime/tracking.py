"""MLflow: a run for each trained model, and the registry that services load it from."""

import os
import re
import shlex
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy

from dllm.errors import DllmError
from dllm.files import Location, absolute, home
from dllm.model import Model
from dllm.settings import flatten

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
PARENT = "mlflow.parentRunId"
FOLDER = "dllm.folder"
NAME = r"\w[\w .-]{0,99}"

MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # MLflow's own default keeps trying a dead server for minutes.
}


def tracking_uri() -> str:
    default = sqlalchemy.URL.create("sqlite", database=str(home() / "mlflow.db"))
    return os.environ.get("MLFLOW_TRACKING_URI") or default.render_as_string()


def sqlite_file() -> Path | None:
    uri = tracking_uri()
    return Path(sqlalchemy.make_url(uri).database or "") if re.match(r"sqlite(\+\w+)?:///", uri) else None


def open_experiment(name: str) -> str:
    """The id of the experiment that holds this name's runs. Call it before training, to fail before the work."""
    if not re.fullmatch(NAME, name):
        raise DllmError(
            f"{name!r} can't be a model's name. Give one of up to 100 letters, digits, spaces, dots, dashes and "
            "underscores that starts with a letter or digit."
        )
    with connect(f"track {name!r}") as client:
        title = f"dllm/{name}"
        if not client.get_experiment_by_name(title):
            # A server has a place for artifacts. With a bare database, they'd land in the current folder.
            with _unless_it_exists():
                client.create_experiment(title, (home() / "artifacts").as_uri() if _database() else None)
        experiment = client.get_experiment_by_name(title)
        if not experiment or experiment.lifecycle_stage != "active":
            raise DllmError(f"The MLflow experiment {title!r} was deleted. Restore it, or give another name.")
        return experiment.experiment_id


def register(
    model: Model, name: str, *, folder: Location | None = None, promote: bool = False, parent: str | None = None
) -> str:
    """Logs a run and makes the model, without its students, the name's next version. Returns the URI to serve.

    `folder` is where the model is saved with its students.
    """
    experiment = open_experiment(name)
    with connect(f"register {name!r}") as client:
        tags = {"model_version": model.card.version} | ({PARENT: parent} if parent else {})
        run = client.create_run(experiment, tags=tags, run_name=parent and "winner").info
        status = "FAILED"
        try:
            _log_model(client, run.run_id, model)
            with _unless_it_exists():
                client.create_registered_model(name)
            saved = {FOLDER: absolute(folder)} if folder else {}
            version = client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id, saved).version
            status = "FINISHED"
        finally:
            client.set_terminated(run.run_id, status)
        if promote or int(version) == 1:
            client.set_registered_model_alias(name, CHAMPION, version)
            return f"models:/{name}@{CHAMPION}"
        return f"models:/{name}/{version}"


def load_model(uri: str) -> Model:
    with connect(f"load {uri}") as client, tempfile.TemporaryDirectory(prefix="dllm-model-") as scratch:
        from mlflow.artifacts import download_artifacts

        source = _locate(client, uri)
        return Model.load(Path(download_artifacts(source, dst_path=scratch, tracking_uri=client.tracking_uri)))


def resolve(uri: str) -> str:
    """`models:/NAME@ALIAS` as the version that it names now. Any other URI comes back as it is."""
    if not (aliased := re.fullmatch(rf"models:/({NAME})@([\w-]+)", uri)):
        return uri
    with connect(f"find {uri}") as client:
        return f"models:/{aliased[1]}/{client.get_model_version_by_alias(*aliased.groups()).version}"


def saved_folders(uri: str) -> list[str]:
    """Where the versions of the model that `uri` names were saved with their students, the latest first."""
    if not (registered := re.match(rf"models:/({NAME})", uri)):
        return []
    with connect(f"find the folders of {uri}") as client:
        versions = client.search_model_versions(f"name = '{registered[1]}'", order_by=["version_number DESC"])
    return list(dict.fromkeys(version.tags[FOLDER] for version in versions if FOLDER in version.tags))


def _locate(client: "MlflowClient", uri: str) -> str:
    """Where the model's files are."""
    if run := re.fullmatch(r"runs:/(\w+)(?:/(.*))?", uri):
        return f"{client.get_run(run[1]).info.artifact_uri}/{run[2] or 'model'}"
    if not (registered := re.fullmatch(rf"models:/({NAME})(?:@([\w-]+)|/(\d+))", uri)):
        raise DllmError(f"{uri} should be models:/NAME@ALIAS, models:/NAME/VERSION or runs:/RUN/model.")
    name, alias, number = registered.groups()
    version = client.get_model_version_by_alias(name, alias) if alias else client.get_model_version(name, number)
    return client.get_model_version_download_uri(name, version.version)


def log(
    client: "MlflowClient", run: str, facts: Mapping[str, Any], points: Iterable[tuple[str, float | None, int]]
) -> None:
    """`facts` become parameters, by their dotted names. A point is a metric's name, value and step."""
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    metrics = [Metric(name, value, now, step) for name, value, step in points if value is not None]
    client.log_batch(run, metrics, [Param(name, str(value)) for name, value in flatten(facts)])


def link(experiment: str, run: str) -> str:
    """Where to see a run and, unless the store is a server, the command that shows it there."""
    uri, page = _without_password(tracking_uri()), f"/#/experiments/{experiment}/runs/{run}"
    if not _database():
        return uri.rstrip("/") + page
    quiet = "MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI="
    return f"http://127.0.0.1:5000{page}\n  once you run: {quiet} mlflow ui --backend-store-uri {shlex.quote(uri)}"


def _log_model(client: "MlflowClient", run: str, model: Model) -> None:
    card = model.card
    facts = {**card.settings, "data": {"fingerprint": card.fingerprint, **card.counts}, "profiled": card.profiles or {}}
    scores = [(f"test/{name}", value, 0) for name, value in card.metrics.items()]
    curves = [
        (f"{epoch.task}/{name}", value, epoch.number) for epoch in card.curves for name, value in epoch.metrics.items()
    ]
    log(client, run, facts, scores + curves)
    with tempfile.TemporaryDirectory(prefix="dllm-model-") as scratch:
        model.save(Path(scratch, "model"), students=False)
        client.log_artifacts(run, scratch)


def _without_password(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _database() -> bool:
    return re.match(r"sqlite|postgresql|mysql|mssql", tracking_uri()) is not None


@contextmanager
def connect(purpose: str) -> Iterator["MlflowClient"]:
    """A client whose failures become messages that name the store, less any password."""
    for name, value in MLFLOW_DEFAULTS.items():  # MLflow reads some of these as it is imported.
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient, MlflowException

    uri = tracking_uri()
    try:
        if _database():  # MLflow would keep trying one that it can't open for minutes.
            sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
        yield MlflowClient(uri)
    except (MlflowException, sqlalchemy.exc.SQLAlchemyError, OSError, ImportError) as error:
        raise DllmError(_without_password(f"Can't {purpose} in MLflow at {uri}: {error}")) from None


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    """Another job may have just made the same thing."""
    from mlflow import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
