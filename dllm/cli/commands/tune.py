from typing import Annotated, Any

from typer import Option

from dllm.cli import options


@options.reads_data
def tune(
    data: options.Data,
    out: Annotated[str, Option(metavar="DIR", help="The sweep's folder. The same command resumes the sweep in it.")],
    sweep: Annotated[
        str | None, Option(metavar="diagnosis|assessment", help="What to tune. By default, diagnosis.")
    ] = None,
    trials: Annotated[
        int | None,
        Option(min=1, help="How many candidate settings to try, each at all 4 noise levels. By default, the grid."),
    ] = None,
    minutes: Annotated[float | None, Option(help="A time budget for the search.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Make each trial a Ray Train run of this many workers.")] = None,
    name: Annotated[str | None, Option(help="The name to register the winner as. By default, the folder's.")] = None,
    promote: Annotated[bool, Option("--promote", help="Move the alias champion to the winner.")] = False,
    recipe: options.Recipe = None,
    seed: options.Seed = None,
    split: options.Split = None,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    *,
    read: dict[str, Any],
) -> None:
    """On Ray: search for the best settings with ASHA, then retrain, test and register the winner."""
    from dllm.runtime.tuning import stage

    place = {"data": data, "read": read, "out": out, "name": name, "promote": promote or None, "workers": workers}
    search = {"sweep": sweep, "trials": trials, "minutes": minutes}
    given = options.gather_settings(settings, assignments, recipe=recipe, seed=seed, split=split, **place, **search)
    stage.tune(stage.TuneSettings.parse(given))
