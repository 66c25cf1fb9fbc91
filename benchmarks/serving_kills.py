"""Kills replicas, and the whole service, under load. Then checks every acknowledged answer against the store.

python benchmarks/serving_kills.py runs/assist0910
"""

import argparse
import asyncio
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import aiohttp
import psutil

import dllm
from dllm.service.database import Database, database_url
from dllm.service.records import Records

CLIENTS = 16
ANSWERS_BETWEEN_KILLS = 150
PATIENCE_SECONDS = 300


class Server:
    def __init__(self, command, environment):
        self._command, self._environment = command, environment
        self.start()

    def start(self):
        self.process = psutil.Popen(self._command, env=self._environment, stdout=subprocess.DEVNULL)

    def replicas(self):
        found = []
        for process in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [process] if ":Service" in " ".join(process.cmdline()[:1]) else []
        return found

    def kill(self):
        """As a power cut does, but for the operating system's caches."""
        family = [self.process, *self.process.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(family, timeout=5)

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(90)


class Students:
    """Each sends a request again until it is answered, as a browser does."""

    def __init__(self, http):
        self._http, self.going = http, True
        self.tests, self.answers, self.retries = {}, 0, Counter()

    async def sit(self):
        while self.going:
            seed, key = random.getrandbits(32), {"Idempotency-Key": secrets.token_hex(8)}
            session = await self._post("/v1/sessions", {"seed": seed}, key)
            self.tests[session["id"]] = seed, (given := [])
            while session["next"]:
                body = {"exercise": session["next"]["exercise"], "correct": random.random() < 0.65}
                session = await self._post(f"/v1/sessions/{session['id']}/answers", body)
                given.append(tuple(body.values()))
                self.answers += 1
                assert session["answered"] == len(given), "An answer was lost or doubled."

    async def _post(self, path, body, headers=None):
        while True:
            try:
                async with self._http.post(path, json=body, headers=headers) as reply:
                    if reply.status < 300:
                        return await reply.json()
                    # Serve gives 404 until the application is up.
                    assert reply.status >= 500 or '"detail"' not in await reply.text(), await reply.text()
                    self.retries[reply.status] += 1
            except (aiohttp.ClientError, TimeoutError):
                self.retries["no reply"] += 1
            await asyncio.sleep(0.5)


async def load_and_kill(server, url, key, kills):
    async def until_busy():
        wanted = students.answers + ANSWERS_BETWEEN_KILLS
        async with asyncio.timeout(PATIENCE_SECONDS):
            while students.answers < wanted or not server.replicas():
                assert server.process.poll() is None, "The service has exited."
                await asyncio.sleep(random.uniform(0.05, 0.15))

    headers, timeout = {"Authorization": f"Bearer {key}"}, aiohttp.ClientTimeout(30)
    async with aiohttp.ClientSession(url, headers=headers, timeout=timeout) as http, asyncio.TaskGroup() as group:
        students = Students(http)
        for _ in range(CLIENTS):
            group.create_task(students.sit())
        for kind in kills:
            await until_busy()
            print(f"Killing the {kind} after {students.answers:,} answers", file=sys.stderr)
            if kind == "replica":
                # The oldest is the likeliest to be serving.
                min(server.replicas(), key=psutil.Process.create_time).kill()
            else:
                server.kill()
                server.start()
        await until_busy()
        students.going = False
    return students


def check(students, model, store):
    """The store holds just what was acknowledged, and each test asked what an undisturbed one does."""
    with Database(database_url(store)) as database:
        questions = Records(database).questions()
    stored = {id: list(zip(own["exercise"], own["correct"], strict=True)) for id, own in questions.groupby("session")}
    assert stored == {id: given for id, (_, given) in students.tests.items()}, "The store differs."
    for seed, given in students.tests.values():
        test = model.start_test(seed=seed)
        for exercise, correct in given:
            assert test.next_exercise() == exercise, "A test resumed with another belief."
            test.answer(exercise, correct)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--replica-kills", type=int, default=14)
    parser.add_argument("--service-kills", type=int, default=6)
    parser.add_argument("--replicas", type=int, default=2)
    parser.add_argument("--store", help="an empty one. Default: a new SQLite file")
    arguments = parser.parse_args()
    kills = ["replica"] * arguments.replica_kills + ["service"] * arguments.service_kills
    random.Random(0).shuffle(kills)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, key = probe.getsockname()[1], secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="k", dir="/tmp") as scratch:  # Short, for Ray's sockets.
        store = arguments.store or f"sqlite:///{scratch}/service.db"
        # Without RAY_ADDRESS the cluster is the service's own, and dies with it.
        environment = {name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"}
        environment |= {"DLLM_HOME": scratch, "RAY_TMPDIR": scratch, "DLLM_API_KEY": key, "DLLM_STORE": store}
        options = ["--port", str(port), "--replicas", str(arguments.replicas)]
        server = Server([Path(sys.executable).with_name("dllm"), "serve", arguments.model, *options], environment)
        try:
            students = asyncio.run(load_and_kill(server, f"http://127.0.0.1:{port}", key, kills))
        finally:
            server.stop()
        check(students, dllm.load(arguments.model), store)
    print(f"{len(kills)} kills, {len(students.tests):,} tests, {students.answers:,} answers: none lost or doubled.")
    print(f"Requests sent again: {dict(students.retries)}")


if __name__ == "__main__":
    main()
