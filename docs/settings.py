"""Writes docs/settings.md from the settings classes. `make docs` runs it, and a test checks the page."""

import json
from collections.abc import Container, Iterator
from pathlib import Path
from typing import get_args

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from dllm.assessment.options import TestOptions
from dllm.evaluation.sweep.plan import SweepSettings
from dllm.pipeline import TrainSettings
from dllm.runtime.stages import RunSettings
from dllm.service.settings import ServeSettings
from dllm.settings import Settings

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Settings

Give them as `--set KEY=VALUE`, in a YAML file with `--settings`, or in Python as keyword arguments. An unknown name is
an error that suggests the nearest. `make docs` writes this page from the code.
"""
CHAPTERS: list[tuple[str, str, type[Settings], Container[str]]] = [
    ("Training", "A [recipe](recipes.md) chooses the parts, and may change their defaults.", TrainSettings, ()),
    (
        "Runs and jobs",
        "`dllm run` and the [jobs](clusters.md#jobs) take these too. `dllm train` takes `workers`, `gpu`, `start_from` "
        "and `read`.",
        RunSettings,
        TrainSettings.model_fields,
    ),
    ("Sweeps", "`dllm tune` takes these, and those of a run. See [Tuning](tuning.md).", SweepSettings, ()),
    ("Tests", "The options of an [adaptive test](adaptive-tests.md), also over HTTP.", TestOptions, ()),
    ("Serving", "Of [`dllm serve`](serving.md).", ServeSettings, ()),
]


def tables(settings: type[Settings], left_out: Container[str] = (), prefix: str = "") -> Iterator[str]:
    rows, parts = [], []
    for name, field in settings.model_fields.items():
        if name in left_out:
            continue
        description = " ".join((field.description or "").split())
        kinds = (field.annotation, *get_args(field.annotation))
        if part := next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)), None):
            parts += [f"### {prefix}{name}\n\n{description}\n", *tables(part, prefix=f"{prefix}{name}.")]
        else:
            rows.append(f"| `{prefix}{name}` | {default(field)} | {description} |\n")
    yield f"| setting | default | |\n| --- | --- | --- |\n{''.join(rows)}"
    yield from parts


def default(field: FieldInfo) -> str:
    if field.is_required():
        return ""
    return f"`{json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)))}`"


def page() -> str:
    chapters = ([f"## {title}\n\n{about}\n", *tables(kind, left_out)] for title, about, kind, left_out in CHAPTERS)
    return "\n".join([INTRODUCTION, *(piece for chapter in chapters for piece in chapter)])


if __name__ == "__main__":
    PAGE.write_text(page())
