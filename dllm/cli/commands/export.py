from typing import Annotated, Any, Literal

from typer import Option

from dllm.cli.options import reads_data
from dllm.errors import DllmError


@reads_data
def export(
    out: Annotated[str, Option(metavar="DIR", help="The folder to write.")],
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="The data set to add to. [default: that of the model last served]"),
    ] = None,
    store: Annotated[str | None, Option(metavar="URL", help="The store to read, if not the default one.")] = None,
    extension: Annotated[Literal["csv", "parquet"], Option("--format", help="Of the tables.")] = "csv",
    *,
    read: dict[str, Any],
) -> None:
    """Write the service's answers, with those that its model was trained on, as a data set to train on."""
    from dllm.console import stderr
    from dllm.data.checks import read_aloud
    from dllm.data.settings import ReadSettings
    from dllm.service import export
    from dllm.service.database import Database, database_url
    from dllm.service.offline import existing_store
    from dllm.service.records import Records
    from dllm.service.shelf import Shelf

    export.EXPORT.check(out)
    if not (url := existing_store(store)):
        raise DllmError(f"There is no store at {database_url(store)}. Name the service's with --store.")
    with Database(url) as database:
        earlier = read_aloud(data, ReadSettings.parse(read)) if data else export.served_dataset(Shelf(database))
        tables = export.export_tables(Records(database), earlier)
    export.write_export(tables, out, extension)
    print(export.describe(tables, out))
    if not len(earlier.responses):
        stderr.print(
            "No folder with the model's own responses was found. Trained on adaptive tests alone, a model takes "
            "hard and easy exercises for middling ones. To train on this, export again with --data."
        )
