from typing import Annotated, Any

from typer import Option

from dllm.cli import options

ModelOut = Annotated[str, Option("--out", metavar="MODEL", help="The model folder to write.")]
StartFrom = Annotated[str | None, Option("--from", metavar="MODEL", help="An earlier model to go on from.")]


@options.reads_data
def train(
    data: options.Data,
    out: ModelOut,
    recipe: options.Recipe = None,
    seed: options.Seed = None,
    split: options.Split = None,
    start_from: StartFrom = None,
    workers: options.Workers = None,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    *,
    read: dict[str, Any],
) -> None:
    """Train a model. Without --workers, it needs no Ray."""
    from dllm import api
    from dllm.model import check_destination

    check_destination(out)
    named = {"recipe": recipe, "seed": seed, "split": split, "start_from": start_from, "workers": workers}
    model = api.train(data, **options.gather_settings(settings, assignments, read=read, **named))
    model.save(out)
    print(model.card.describe_test())
    print(f"Saved the model in {out}")
