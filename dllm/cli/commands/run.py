from typing import Annotated, Any

from typer import Option

from dllm.cli import options


@options.reads_data
def run(
    data: options.Data,
    out: options.ModelOut,
    name: Annotated[str | None, Option(help="The name to register. By default, the model folder's.")] = None,
    promote: Annotated[bool, Option("--promote", help="Move the alias champion to this version.")] = False,
    report: Annotated[str | None, Option(metavar="DIR", help="The report's folder. By default, MODEL-report.")] = None,
    start_from: options.StartFrom = None,
    workers: options.Workers = None,
    recipe: options.Recipe = None,
    seed: options.Seed = None,
    split: options.Split = None,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    *,
    read: dict[str, Any],
) -> None:
    """On Ray: check DATA, profile, train, score, save the model, register it in MLflow and write its report."""
    from dllm.runtime import stages

    places = {"data": data, "read": read, "out": out, "report": report, "start_from": start_from}
    named = {"name": name, "promote": promote or None, "workers": workers, "recipe": recipe, "seed": seed}
    stages.run(stages.RunSettings.parse(options.gather_settings(settings, assignments, split=split, **places, **named)))
