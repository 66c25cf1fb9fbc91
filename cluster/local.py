"""A Ray cluster on this machine's loopback that takes `ray job submit`.

eval "$(python cluster/local.py start)"
eval "$(python cluster/local.py stop)"
"""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import typer

from dllm.console import stderr
from dllm.errors import DllmError
from dllm.files import home

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def start() -> None:
    """Start the cluster, unless it is running, and print what a shell must export to reach it."""
    if not _keeper():
        with _file("log").open("w") as log:
            command = [sys.executable, __file__, "keep"]
            keeper = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, start_new_session=True
            )
        if not (keeper.stdout and keeper.stdout.readline()):
            raise DllmError(f"The cluster didn't start. The reason is in {_file('log')}.")
    state = json.loads(_file("json").read_text())
    stderr.print(f"The cluster is running. Its dashboard is {state['dashboard']}; to reach it, export these:")
    for name, value in state["environment"].items():
        print(f"export {name}={shlex.quote(value)}")


@app.command()
def stop() -> None:
    """Stop the cluster that `start` made, and no other, and print what a shell must unset."""
    if keeper := _keeper():
        keeper.terminate()
        keeper.wait()
    stderr.print("The cluster has stopped." if keeper else f"No cluster is running for DLLM_HOME={home()}.")
    print("unset", *_environment("", ""))


@app.command(hidden=True)
def keep() -> None:
    """Hold the cluster until a signal comes."""
    import ray

    from dllm.runtime.local import local_cluster, token_file

    try:
        with local_cluster(dashboard=True) as cluster:
            state = {
                "process": [os.getpid(), psutil.Process().create_time()],
                "dashboard": f"http://{cluster.dashboard_url}",
                "environment": _environment(ray.get_runtime_context().gcs_address, str(token_file())),
            }
            _file("json").write_text(json.dumps(state))
            print("ready", flush=True)
            while True:
                signal.pause()
    finally:
        _file("json").unlink(missing_ok=True)


def _environment(address: str, token: str) -> dict[str, str]:
    return {
        "RAY_ADDRESS": address,
        "RAY_AUTH_TOKEN_PATH": token,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


def _keeper() -> psutil.Process | None:
    """The process that holds the cluster. Its start time tells it from a later one with the same id."""
    try:
        pid, started = json.loads(_file("json").read_text())["process"]
        process = psutil.Process(pid)
        return process if process.create_time() == started else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def _file(extension: str) -> Path:
    return home() / f"cluster.{extension}"


if __name__ == "__main__":
    try:
        app()
    except DllmError as error:
        sys.exit(f"Error: {error}")
