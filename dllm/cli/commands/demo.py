from shlex import quote
from typing import Annotated

from typer import Option

from dllm.cli.options import gather_settings


def demo(
    serve: Annotated[bool, Option(help="Serve the model afterwards.")] = True,
    port: Annotated[int | None, Option(help="The port to listen on. [default: 8000]")] = None,
) -> None:
    """Run the whole job on a simulated school, then serve its model, with a class in the middle of a test."""
    from dllm.data.demo import demo_roster, demo_tables
    from dllm.files import home
    from dllm.runtime import stages
    from dllm.runtime.cluster import ray_cluster
    from dllm.service.settings import ServeSettings

    # A store of its own, so that simulated answers never mix with real ones.
    out, store = home() / "demo", f"sqlite:///{home() / 'demo.db'}"
    serving = ServeSettings.parse(gather_settings(None, None, port=port, store=store))
    if serve:
        serving.check_address()
    tables = demo_tables()
    tables["students"] = demo_roster(tables["responses"]["student"])
    with ray_cluster():
        stages.run(stages.RunSettings.parse({"out": out, "name": "dllm-demo", "promote": True}), tables)
        if serve:
            from dllm.service import deployment
            from dllm.service.demo import prepare_store

            prepare_store(str(out), serving)
            print(f"The demo keeps its tests apart. To export them: dllm export --store {quote(store)} --out DIR")
            deployment.serve(str(out), serving)
