"""Gathers the commands, and turns a user's error into a message."""

import gc
import importlib.metadata
import io
import pkgutil
import sys
from typing import Annotated

import typer

from dllm.cli import commands
from dllm.errors import DllmError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(importlib.metadata.version("dllm"))
        raise typer.Exit


@app.callback()
def dllm(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Finds what each student knows from a log of right and wrong answers, and serves adaptive tests."""


for module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every name.
    # PyTorch brings a million objects. Collecting garbage among them, as it is imported and at exit, takes a second.
    gc.set_threshold(200_000)
    try:
        app()
    except DllmError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()
