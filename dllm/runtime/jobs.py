"""The command line of every entry point in jobs/."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dllm.errors import DllmError
from dllm.files import home, shared
from dllm.runtime.cluster import refuse_temporary
from dllm.runtime.stages import RunSettings
from dllm.runtime.tracking import sqlite_file
from dllm.settings import read_assignments, read_yaml


def launch(stage: Callable[[Any], object], kind: type[RunSettings] = RunSettings) -> None:
    """Runs a stage with the settings on the command line: YAML files in their order, then KEY=VALUE pairs."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("settings", nargs="*", metavar="FILE.yaml | KEY=VALUE")
    words = parser.parse_args().settings
    try:
        files = [read_yaml(Path(word)) for word in words if "=" not in word]
        settings = kind.parse(*files, read_assignments(word for word in words if "=" in word))
        refuse_temporary(home(), "DLLM_HOME")
        refuse_temporary(shared(), "DLLM_STORAGE")
        if store := sqlite_file():
            refuse_temporary(store, "The MLflow store")
        stage(settings)
    except DllmError as error:
        sys.exit(f"Error: {error}")
