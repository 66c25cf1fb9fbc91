from typing import Any

from dllm.cli import options


@options.reads_data
def train(
    data: options.Data,
    out: options.ModelOut,
    recipe: options.Recipe = None,
    seed: options.Seed = None,
    split: options.Split = None,
    start_from: options.StartFrom = None,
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
