"""A private PostgreSQL server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


def find_programs():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    return Path(found[-1]).resolve().parent if found else None


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._process = programs, folder, None
        # It refuses to run as root.
        self._options = {"cwd": folder, **({"user": "nobody"} if os.geteuid() == 0 else {})}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.password = "password-of-the-store"
        (folder / "password").write_text(self.password)
        (folder / "password").chmod(0o644)
        setup = [programs / "initdb", "-D", "data", "-U", "dllm", "-E", "UTF8", "--locale=C", "--no-sync"]
        setup += ["--auth=password", "--pwfile=password"]
        subprocess.run(setup, check=True, capture_output=True, **self._options)

    def url(self, database="postgres"):
        return f"postgresql://dllm:{self.password}@127.0.0.1:{self.port}/{database}"

    def run(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen([*command, "-N", "300"], stderr=log, **self._options)
        while True:
            assert self._process.poll() is None, (self._folder / "log").read_text()
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)

    def crash(self):
        """PostgreSQL's immediate shutdown: no checkpoint, and recovery at the next start."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(30)


@contextmanager
def private_postgres(programs):
    with tempfile.TemporaryDirectory(prefix="dllm-postgres-", dir="/tmp") as folder:
        server = Postgres(programs, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
