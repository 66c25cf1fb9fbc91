"""The service under load, beside an empty Serve deployment behind the same proxy and with the same client.

python benchmarks/serving.py runs/assist0910
"""

import argparse
import asyncio
import os
import random
import socket
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil
import uvloop
from ray import serve

from dllm.runtime.cluster import ray_cluster
from dllm.service import deployment
from dllm.service.keys import api_key
from dllm.service.service import Service
from dllm.service.settings import ServeSettings

CLIENTS = 64
ROUNDS = 3


@serve.deployment(max_ongoing_requests=2048, ray_actor_options=deployment.ANYWHERE, logging_config=deployment.QUIET)
class Empty:
    async def __call__(self, _request):
        return {}


async def post(http, path, body):
    async with http.post(path, json=body) as reply:
        if reply.status >= 300:
            raise RuntimeError(f"{path} got {reply.status}: {await reply.text()}")
        return await reply.json()


async def answer(http, session):
    body = {"exercise": session["next"]["exercise"], "correct": random.random() < 0.65}
    return await post(http, f"/v1/sessions/{session['id']}/answers", body)


async def call_empty(http, until, times):
    while (start := time.perf_counter()) < until:
        await post(http, "/empty", {"exercise": "e7", "correct": True})
        times.append(time.perf_counter() - start)


async def sit_tests(http, until, times):
    """Only answers are counted, though starting tests takes its share of the time."""
    while time.perf_counter() < until:
        session = await post(http, "/v1/sessions", {})
        while session["next"] and (start := time.perf_counter()) < until:
            session = await answer(http, session)
            times.append(time.perf_counter() - start)


def replicas(name):
    return [p for p in psutil.Process().children(recursive=True) if f":{name}" in " ".join(p.cmdline()[:1])]


async def measure(http, client, name, clients, seconds):
    def cpu():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    processes, times = replicas(name), []
    start, used = time.perf_counter(), cpu()
    await asyncio.gather(*(client(http, start + seconds, times) for _ in range(clients)))
    rate, slowest = len(times) / (time.perf_counter() - start), statistics.quantiles(times, n=100)[-1]
    return rate, 1000 * statistics.median(times), 1000 * slowest, 1000 * (cpu() - used) / len(times)


async def compare(http, seconds):
    """The two take turns, and each figure is the median of the rounds."""
    sides = {"Empty": call_empty, "Service": sit_tests}
    for name, client in sides.items():
        await measure(http, client, name, CLIENTS, 1)
    print(
        "| clients | deployment | a second | median ms | 99th percentile ms | replica's CPU ms |\n" + "| --- " * 6 + "|"
    )
    for clients in (1, CLIENTS):
        rounds = [[await measure(http, sides[name], name, clients, seconds) for name in sides] for _ in range(ROUNDS)]
        empty, service = ([statistics.median(f) for f in zip(*side, strict=True)] for side in zip(*rounds, strict=True))
        for name, figures in zip(sides, (empty, service), strict=True):
            print(f"| {clients} | {name} | {figures[0]:,.0f} | " + " | ".join(f"{f:.2f}" for f in figures[1:]) + " |")
    print(f"Answers are {service[0] / empty[0]:.0%} of the empty deployment's requests.", flush=True)


async def crowd(http, size, turns):
    """Keeps `size` tests open, each answering in its turn. One that ends is replaced."""

    async def take_turn(session):
        session = session and await answer(http, session)
        return session if session and session["next"] else await post(http, "/v1/sessions", {})

    sessions, memory, start = [None] * size, [], time.perf_counter()
    for _ in range(turns + 1):
        sessions = await asyncio.gather(*map(take_turn, sessions))
        memory.append(sum(process.memory_info().rss for process in replicas("Service")) // 2**20)
    rate = size * turns / (time.perf_counter() - start)
    print(f"{size:,} open tests, {size * turns:,} answers at {rate:,.0f} a second, no error. MiB by turn: {memory}")


async def run(url, key, arguments):
    headers, connector = {"Authorization": f"Bearer {key}"}, aiohttp.TCPConnector(limit=CLIENTS)
    async with aiohttp.ClientSession(url, headers=headers, connector=connector) as http:
        if arguments.seconds:
            await compare(http, arguments.seconds)
        if arguments.turns:
            await crowd(http, arguments.open, arguments.turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--seconds", type=float, default=5, help="of each round; 0 leaves out the comparison")
    parser.add_argument("--open", type=int, default=2000, help="tests open at once")
    parser.add_argument("--turns", type=int, default=24, help="answers from each of those")
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--store", help="default: a new SQLite file under the current folder")
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        settings = ServeSettings(port=probe.getsockname()[1], store=arguments.store)
    # Not under /tmp, which may be in memory, where a sync to disk costs nothing.
    with tempfile.TemporaryDirectory(prefix=".serving-", dir=".") as home:
        os.environ["DLLM_HOME"] = str(Path(home).resolve())
        service, _ = Service.prepare(arguments.model, settings, key := api_key())
        with ray_cluster(), deployment.running(deployment.bind(service, num_replicas=arguments.replicas), settings):
            serve.run(Empty.options(num_replicas=arguments.replicas).bind(), name="empty", route_prefix="/empty")
            try:
                uvloop.run(run(settings.url, key.secret, arguments))
            finally:
                serve.delete("empty")


if __name__ == "__main__":
    main()
