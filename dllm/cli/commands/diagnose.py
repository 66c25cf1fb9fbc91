from typing import Annotated, Any

from typer import Option

from dllm.cli import options


@options.reads_data
def diagnose(
    model: options.ModelSource,
    out: options.FileOut,
    responses: options.NewResponses = None,
    threshold: Annotated[float, Option(help="p_mastered is the chance that mastery is above this.")] = 0.7,
    *,
    read: dict[str, Any],
) -> None:
    """Write each student's mastery of each concept, with a 90% interval."""
    from dllm.api import load
    from dllm.console import stderr
    from dllm.data.reading import read_log
    from dllm.data.settings import ReadSettings
    from dllm.data.writing import check_output, write_table

    check_output(out, model, responses)
    how = ReadSettings.parse(read)
    table = load(model).diagnose(read_log(responses, how) if responses else None, threshold)
    write_table(table, out)
    stderr.print(f"Wrote {len(table):,} rows of mastery to {out}")
