"""What the benchmarks share: their arguments, cells that are measured once and kept, and Markdown tables.

Run one from the repository's root, as `python -m benchmarks.NAME DATA`. Run it again to resume.
"""

import hashlib
import json
import os
import re
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from dllm.console import stderr
from dllm.data.reading import read_dataset
from dllm.evaluation.protocol import evaluate
from dllm.files import replacing
from dllm.pipeline import TrainSettings

RESULTS = Path(__file__).parent / "results"

Result = dict[str, Any]


def arguments(description: str | None) -> ArgumentParser:
    """A parser with `data`, to which a benchmark may add arguments of its own."""
    parser, default = ArgumentParser(description=description), os.environ.get("DLLM_TEST_DATA")
    about = "The folder that holds assist0910/ and the other data sets. By default, DLLM_TEST_DATA."
    parser.add_argument("data", type=Path, nargs="?" if default else None, default=default, help=about)
    return parser


def cell(name: str, inputs: Mapping[str, Any], measure: Callable[[], Result]) -> Result:
    """What `measure` returns, with its `seconds`. It runs only if no result is kept for this name and these inputs.

    A change to the code isn't noticed: delete benchmarks/results/ to measure afresh.
    """
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]
    path = RESULTS / f"{name}-{digest}.json"
    if not path.exists():
        stderr.print(f"Measuring {name}")
        start = time.perf_counter()
        result = measure()
        result = {"seconds": time.perf_counter() - start} | result
        with replacing(path) as draft:
            draft.write_text(json.dumps({"inputs": inputs, "result": result}, indent=1))
    return json.loads(path.read_text())["result"]


def evaluation(data: Path, settings: Mapping[str, Any], seeds: int = 1) -> Result:
    """The cell for what `dllm evaluate` gives on one data set. Benchmarks that ask for the same one share it."""
    parsed = TrainSettings.parse(settings)
    inputs = {"settings": parsed.model_dump(mode="json", exclude_none=True), "seeds": seeds}
    return cell(
        f"{data.name}-{parsed.recipe}", inputs, lambda: evaluate(read_dataset(data), parsed, seeds, keep_copies=True)
    )


def peak_gigabytes() -> float:
    """Of this process, on Linux. getrusage would count the parent's peak too."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f}"


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Prints a Markdown table, whose columns are the first row's keys."""
    first, *rest = rows
    lines = [first.keys(), ["---"] * len(first), *([row[column] for column in first] for row in (first, *rest))]
    print(f"### {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n", flush=True)
