import json
from typing import Annotated, Any

from typer import Option

from dllm.cli import options


@options.reads_data
def evaluate(
    data: options.Data,
    recipe: options.Recipe = None,
    split: options.Split = None,
    noise: Annotated[float | None, Option(help="The share of false answers to add to the training rows.")] = None,
    seed: options.Seed = None,
    seeds: Annotated[int, Option(min=1, help="Repeat with this many seeds, and give the mean.")] = 1,
    keep_copies: Annotated[bool, Option("--keep-copies", help="Score copied students too.")] = False,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    *,
    read: dict[str, Any],
) -> None:
    """Train on part of a data set, and score the held-out answers."""
    from dllm.data.reading import read_dataset
    from dllm.data.settings import ReadSettings
    from dllm.evaluation import protocol
    from dllm.metrics import describe_metrics
    from dllm.pipeline import TrainSettings

    chosen = options.gather_settings(settings, assignments, recipe=recipe, split=split, noise=noise, seed=seed)
    how = ReadSettings.parse(chosen.pop("read", {}), read)
    parsed = TrainSettings.parse(chosen)
    result = protocol.evaluate(read_dataset(data, how), parsed, seeds, keep_copies=keep_copies)
    lines = [f"{result['recipe']} recipe, {result['split']} split, noise {result['noise']:g}", describe_metrics(result)]
    if seeds > 1:
        lines.append(f"These are means of {seeds} seeds. Standard deviations: {describe_metrics(result['sd'])}")
    if copies := result["copies"]:
        fate = (
            "They are included, and flatter these figures" if keep_copies else "They are left out (see --keep-copies)"
        )
        lines.append(f"Students who are copies of others: {copies:,}. {fate}.")
    print(json.dumps(result) if as_json else "\n".join(lines))
