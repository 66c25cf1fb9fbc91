from typing import Annotated, Any

from typer import Option

from dllm.cli.options import Assignments, Data, Seed, SettingsFile, Split, gather_settings, reads_data

TextsOut = Annotated[str | None, Option("--out", metavar="FILE", help="Also write the texts to this table.")]


@reads_data
def profile(
    data: Data,
    out: TextsOut = None,
    split: Split = None,
    seed: Seed = None,
    settings: SettingsFile = None,
    assignments: Assignments = None,
    *,
    read: dict[str, Any],
) -> None:
    """Writes and embeds the profiles, into the cache that training reads."""
    from dllm import pipeline
    from dllm.data.reading import read_dataset
    from dllm.data.settings import ReadSettings
    from dllm.data.writing import check_output, write_table
    from dllm.profiles.stage import run_here

    given = gather_settings(settings, assignments, split=split, seed=seed)
    how = ReadSettings.parse(given.pop("read", {}), read)
    chosen = pipeline.TrainSettings.parse(given)
    if out:
        check_output(out, data)
    dataset = read_dataset(data, how)
    profiles = pipeline.profile(dataset, chosen, run_here)
    if out:
        write_table(profiles.table(dataset), out)
    print(profiles.summary)
