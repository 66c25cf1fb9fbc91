import json
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.profiles.embedding import Embedding
from dllm.profiles.jobs import run_here
from dllm.profiles.stage import ProfileSettings


@pytest.fixture
def make_dataset():
    """From rows of student, exercise, correct and concept, and any further tables as columns."""

    def make(rows, **tables):
        responses = pd.DataFrame(rows, columns=["student", "exercise", "correct", "concept"])
        return read_dataset({"responses": responses} | {name: pd.DataFrame(table) for name, table in tables.items()})

    return make


@pytest.fixture
def small_class(make_dataset):
    """Twenty students with ten distinct records, and nine exercises."""
    concepts = ["Fractions", "Angles", "Ratio"]
    return make_dataset(
        [(f"pupil{s:02}", f"item{e}", int(s % 10 > e), concepts[e % 3]) for s in range(20) for e in range(9)]
    )


@pytest.fixture
def school():
    """The tables of 120 students, nearly all with a record of their own."""
    return simulate(SimulationSettings(students=120, exercises=30, concepts=6, answers=20, ordered=True)).tables


class QuickRunner:
    """Runs language models for real, but stands a random vector in for each embedding, and notes what it embedded."""

    def __init__(self):
        self.gpu = False
        self.embedded = []

    def has_gpu(self):
        return self.gpu

    def __call__(self, job, batches, engines):
        if not isinstance(job, Embedding):
            yield from run_here(job, batches, engines)
            return
        for number, inputs in enumerate(batches):
            batch = inputs()
            self.embedded += batch
            generators = [np.random.default_rng(zlib.crc32(text.encode())) for text in batch]
            yield number, [random.standard_normal(160, np.float32).tobytes() for random in generators]


@pytest.fixture
def quick():
    return QuickRunner()


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        status, headers, reply = self.server.respond(body)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint on loopback. A test replaces `respond` to make it misbehave."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ChatHandler)
        self.requests = []
        self.respond = self.describe

    def describe(self, body, finish_reason="stop"):
        summary = "About " + body["messages"][-1]["content"]
        return self.say(json.dumps({"reasoning": "Counts.", "summary": summary}), finish_reason)

    def say(self, content, finish_reason="stop"):
        return 200, {}, {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}

    @property
    def asked(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def settings(self, changes=()):
        url = f"http://127.0.0.1:{self.server_port}/v1/"
        return ProfileSettings.parse({"engine": "endpoint", "model": "tutor", "endpoint.url": url}, dict(changes))

    def handle_error(self, *_):
        """A client that has timed out no longer reads its reply."""


@pytest.fixture
def endpoint():
    with ChatServer() as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
