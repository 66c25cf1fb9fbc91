from typing import Annotated

from typer import Option

from dllm.cli.options import Assignments, ModelSource, gather_settings


def serve(
    model: ModelSource,
    port: Annotated[int | None, Option(help="The port to listen on. [default: 8000]")] = None,
    host: Annotated[str | None, Option(help="The address to listen on. [default: 127.0.0.1]")] = None,
    replicas: Annotated[int | None, Option(help="How many processes answer requests. [default: 1]")] = None,
    max_replicas: Annotated[int | None, Option(help="Under load, add replicas up to this many.")] = None,
    store: Annotated[
        str | None, Option(metavar="URL", help="Where tests are kept: sqlite:///PATH or postgresql://USER@HOST/NAME.")
    ] = None,
    max_exposure: Annotated[float | None, Option(help="The largest share of tests that one exercise is in.")] = None,
    assignments: Assignments = None,
) -> None:
    """Serve adaptive tests, diagnoses and predictions over HTTP."""
    from dllm.service import deployment
    from dllm.service.settings import ServeSettings

    scale = {"replicas": replicas, "max_replicas": max_replicas}
    given = gather_settings(None, assignments, port=port, host=host, store=store, max_exposure=max_exposure, **scale)
    deployment.serve(model, ServeSettings.parse(given))
