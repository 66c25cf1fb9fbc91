"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    str, Argument(metavar="DATA", help="A file of responses, a gradebook, an export or a folder of tables.")
]
ModelSource = Annotated[str, Argument(metavar="MODEL", help="A model folder, or a URI like models:/algebra@champion.")]
ModelOut = Annotated[str, Option("--out", metavar="MODEL", help="The model folder to write.")]
StartFrom = Annotated[str | None, Option("--from", metavar="MODEL", help="An earlier model to go on from.")]
FileOut = Annotated[str, Option("--out", metavar="FILE", help="The file to write: .csv, .tsv, .xlsx or .parquet.")]
NewResponses = Annotated[str | None, Option("--responses", metavar="FILE", help="Answers that the model hasn't seen.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Recipe = Annotated[str | None, Option("--recipe", metavar="NAME", help="The kind of model.")]
Seed = Annotated[int | None, Option("--seed", help="The same seed gives the same result.")]
Split = Annotated[str | None, Option("--split", help="What to hold out: random, forward, students or exercises.")]
Workers = Annotated[int | None, Option("--workers", min=1, help="Train on this many Ray workers, with DDP.")]
SettingsFile = Annotated[Path | None, Option("--settings", metavar="FILE", help="A YAML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. May be repeated.")]
Columns = Annotated[
    list[str] | None,
    Option("--columns", metavar="ROLE=NAME,...", help="Which column is which, like student=Pupil,correct=Outcome."),
]
Blank = Annotated[str | None, Option("--blank", metavar="unanswered|wrong", help="What an empty mark means.")]
Credit = Annotated[float | None, Option("--credit", help="The share of full marks that counts as right: half.")]
Retest = Annotated[str | None, Option("--retest", metavar="all|latest", help="Which sittings of a test count.")]
Dates = Annotated[str | None, Option("--dates", metavar="day-first|month-first", help="How to read 01/02/2024.")]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="Of text files. By default, detected.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The workbook's sheet of responses.")]


def reading(
    columns: Columns = None,
    blank: Blank = None,
    credit: Credit = None,
    retest: Retest = None,
    dates: Dates = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
) -> dict[str, Any]:
    """The options for reading that were given, as `ReadSettings` takes them."""
    given = {"columns": ",".join(columns or []) or None, "blank": blank, "credit": credit, "dates": dates}
    given |= {"retest": retest, "encoding": encoding, "sheet": sheet}
    return {name: value for name, value in given.items() if value is not None}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `reading`, and hands it their result as its keyword argument `read`."""
    shared = signature(reading).parameters
    own = [parameter for name, parameter in signature(command).parameters.items() if name != "read"]

    @wraps(command)
    def with_options(**given: Any) -> None:
        read = reading(**{name: given.pop(name) for name in shared})
        command(**given, read=read)

    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    with_options.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def gather_settings(file: Path | None, assignments: list[str] | None, **options: Any) -> dict[str, Any]:
    """The settings file, overridden by --set, overridden by the named options that were given."""
    from dllm.settings import merge, read_assignments, read_yaml

    given = {name: value for name, value in options.items() if value is not None}
    return merge(read_yaml(file) if file else {}, read_assignments(assignments or []), given)
