import json
from pathlib import Path
from typing import Annotated

from typer import Option

from dllm.cli import options


def simulate(
    model: options.ModelSource,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The .html page of plots. By default, in DLLM_HOME.")
    ] = None,
    students: Annotated[int, Option(min=2, max=100_000, help="How many students to simulate.")] = 1000,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Show the length, precision and exposure that a test's options yield, before any student sits it."""
    from dllm.api import load
    from dllm.console import stderr
    from dllm.errors import DllmError
    from dllm.evaluation.adaptive_simulation import simulate_tests
    from dllm.files import home, replacing
    from dllm.reports.simulation import describe, simulation_page
    from dllm.settings import read_assignments, read_yaml

    out = out or home() / "simulation.html"
    if out.suffix.lower() != ".html":
        raise DllmError(f"The plots are a web page, so --out should end in .html, and {out} doesn't.")
    pool = load(model).pool
    chosen = pool.options({"seed": 0}, read_yaml(settings) if settings else {}, read_assignments(assignments or []))
    tests = simulate_tests(pool, chosen, students)
    with replacing(out) as draft:
        draft.write_text(simulation_page(tests, chosen), encoding="utf-8")
    lines = (f"{heading:10} {line}" for heading, line in describe(tests.summary()).items())
    print(json.dumps(tests.summary()) if as_json else "\n".join(lines))
    stderr.print(f"The plots are in {out}")
