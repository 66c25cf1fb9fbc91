"""A private Ray cluster that stays on loopback, sends nothing off the machine and leaves nothing behind."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from huggingface_hub.constants import HF_HOME
from ray._private import parameter, ray_constants
from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader
from ray._private.utils import write_ray_address

from dllm.console import stderr
from dllm.files import home

SCRATCH_PREFIX = "dllm-ray."

LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this makes the node's address 127.0.0.1.
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}


@contextmanager
def local_cluster(*, dashboard: bool = False) -> Iterator[ray._private.worker.BaseContext]:
    """Starts a cluster with a token of its own, and stops it afterwards, also on Ctrl-C, SIGTERM and SIGHUP."""
    stderr.print("Starting a private Ray cluster")
    with ExitStack() as stack:
        stack.enter_context(_handling(_exit, signal.SIGTERM, signal.SIGHUP))
        # Not TMPDIR, which is often too long for the Unix sockets that Ray keeps here.
        scratch = tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=os.environ.get("RAY_TMPDIR", "/tmp"))
        folder = Path(stack.enter_context(scratch))
        stack.enter_context(_environment(**LOOPBACK_ONLY, RAY_AUTH_TOKEN=secrets.token_hex(32)))
        # Ray read these two once, perhaps before the environment was set.
        stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        AuthenticationTokenLoader.instance().reset_cache()
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)

        # ray.init has no option for this port, and a second cluster that finds the usual one taken can run no jobs.
        any_agent_port = partial(parameter.RayParams, dashboard_agent_listen_port=0)
        others = set(psutil.Process().children())
        try:
            with _environment(**_separate_home(folder)), patch.object(parameter, "RayParams", any_agent_port):
                context = ray.init(
                    "local",
                    include_dashboard=dashboard,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    _temp_dir=str(folder / "ray"),  # Ray opens this to every user; its parent stays private.
                )
        finally:
            stack.callback(_stop, set(psutil.Process().children()) - others, scratch)
        # As `ray start` does. Without this file, a submitted job is given the address of any cluster on the machine.
        write_ray_address(ray.get_runtime_context().gcs_address, str(folder / "ray"))
        if dashboard:
            token_file().write_text(os.environ["RAY_AUTH_TOKEN"])
            stderr.print(f"The dashboard asks for the token in {token_file()}", soft_wrap=True)
        signal.signal(signal.SIGTERM, _exit)  # Ray has put in a handler that prints a stack trace.
        yield context


def token_file() -> Path:
    """Where a private cluster with a dashboard keeps its token: in its own folder, which no other user may enter."""
    return Path(ray.get_runtime_context().get_temp_dir()).with_name("token")


def _exit(number: int, _frame: Any) -> None:
    sys.exit(128 + number)


@contextmanager
def _handling(handler: Callable[[int, Any], Any] | signal.Handlers, *numbers: signal.Signals) -> Iterator[None]:
    """Handles these signals, then puts back the handlers from before, whatever Ray has set meanwhile."""
    with ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _separate_home(folder: Path) -> dict[str, str]:
    """The environment that gives the cluster's processes `folder` as their home, yet the user's own caches."""
    # Unless this file exists, Ray asks the cloud metadata addresses where it runs, even with usage stats off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(folder),
        "DLLM_HOME": str(home()),
        "HF_HOME": HF_HOME,
        "AWS_CONFIG_FILE": os.environ.get("AWS_CONFIG_FILE", str(Path.home() / ".aws/config")),
        "AWS_SHARED_CREDENTIALS_FILE": os.environ.get(
            "AWS_SHARED_CREDENTIALS_FILE", str(Path.home() / ".aws/credentials")
        ),
        "VLLM_CACHE_ROOT": os.environ.get("VLLM_CACHE_ROOT", str(home() / "vllm")),
        "PYTHONUSERBASE": site.getuserbase(),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),  # A job's `python`.
    }


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def _stop(started: set[psutil.Process], scratch: tempfile.TemporaryDirectory) -> None:
    """Ray stops the processes that it started itself, but their workers and engines can outlive them."""
    with _handling(signal.SIG_IGN, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        family = set(started)
        for process in started:
            with suppress(psutil.NoSuchProcess):
                family.update(process.children(recursive=True))
        ray.shutdown()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=3)
        scratch.cleanup()
