from typing import Annotated, Any

from typer import Argument

from dllm.cli import options


@options.reads_data
def predict(
    model: options.ModelSource,
    pairs: Annotated[str, Argument(metavar="PAIRS", help="A table with student and exercise columns.")],
    out: options.FileOut,
    responses: options.NewResponses = None,
    *,
    read: dict[str, Any],
) -> None:
    """Write the chance of a right answer for each pair of student and exercise."""
    from dllm.api import load
    from dllm.console import stderr
    from dllm.data.reading import read_log, read_pairs
    from dllm.data.settings import ReadSettings
    from dllm.data.writing import check_output, write_table

    how = ReadSettings.parse(read)
    check_output(out, model, pairs, responses)
    loaded = load(model)
    log = read_log(responses, how) if responses else None
    table = loaded.predict(read_pairs(pairs, how), log)
    write_table(table, out)
    stderr.print(f"Wrote {len(table):,} predictions to {out}")
    known = loaded.students if log is None else loaded.students.union(log["student"].unique())
    if strangers := (known.get_indexer(table["student"].unique()) < 0).sum():
        stderr.print(
            f"Students of whom the model holds no answers, and who get a typical student's chances: {strangers:,}"
        )
