from typing import Annotated, Any

from typer import Argument, Option

from dllm.cli import options


@options.reads_data
def report(
    source: Annotated[str, Argument(metavar="MODEL|DATA", help="A model, or data on which to train one first.")],
    out: Annotated[str, Option("--out", metavar="DIR", help="The folder to write.")],
    threshold: Annotated[float | None, Option(help="A concept is mastered above this: 0.7.")] = None,
    students: Annotated[
        list[str] | None, Option("--student", metavar="ID", help="Write this student's page, however many there are.")
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", metavar="csv|xlsx|parquet", help="Export whole tables, in this format.")
    ] = None,
    keep_copies: Annotated[
        bool, Option("--keep-copies", help="Lead with figures that include copied students.")
    ] = False,
    recipe: options.Recipe = None,
    seed: options.Seed = None,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    *,
    read: dict[str, Any],
) -> None:
    """Write pages for the teacher, each student, the exercises' owner and the engineer. It needs no Ray."""
    import posixpath

    from dllm import api
    from dllm.errors import DllmError
    from dllm.files import exists, in_registry
    from dllm.model.folder import MANIFEST
    from dllm.reports.folder import REPORT
    from dllm.reports.report import ReportSettings, write_report
    from dllm.settings import merge

    given = {"threshold": threshold, "students": students, "formats": formats, "keep_copies": keep_copies}
    chosen = ReportSettings.parse(options.gather_settings(None, None, **given))
    training = options.gather_settings(settings, assignments, recipe=recipe, seed=seed, read=read or None)
    REPORT.check(out)
    if not (in_registry(source) or exists(posixpath.join(source, MANIFEST))):
        model = api.train(source, **merge({"read.retest": "latest"}, training))
    elif training:
        raise DllmError(f"{source} is a trained model, so options for reading data and for training don't apply.")
    else:
        model = api.load(source)
    write_report(model, out, chosen)
    print(f"The report is in {out}. Open {posixpath.join(out, 'index.html')}")
