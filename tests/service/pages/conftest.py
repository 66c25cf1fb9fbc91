import socket
import threading
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest
import uvicorn

from dllm.model import Model


class Site(httpx.Client):
    """A client with the key, and short ways to what the tests of pages need."""

    def url(self, path):
        return str(self.base_url.join(path))

    def start(self, **options):
        """A test's id, and its student's link."""
        session = self.post("/v1/sessions", json={"multiple_choice": True, **options}).raise_for_status().json()
        return session["id"], self.url(f"/test#{session['token']}")

    def read(self, path):
        return self.get(f"/v1/{path}").raise_for_status().json()


@pytest.fixture
def serve(replica):
    """Serves a model's app on a loopback port, without Ray."""

    def start(*model):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        config = uvicorn.Config(replica(*model).app, lifespan="off", log_config=None, timeout_graceful_shutdown=2)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        return stack.enter_context(Site(base_url=url, headers={"Authorization": "Bearer secret"}, trust_env=False))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture(scope="session")
def markup():
    """Text that a careless page would draw as a picture, and that is too long for a phone's line."""
    return "<img src=x><b>bold</b> &amp; " + "w" * 80


@pytest.fixture(scope="session")
def marked_up_model(demo_model, markup):
    """The demo's model, with markup in every text that people read."""
    curriculum = demo_model.curriculum
    exercises = curriculum.exercises.assign(text=markup, options=f'["{markup}", "</span>"]', answer="</span>")
    curriculum = replace(curriculum, exercises=exercises, concepts=curriculum.concepts.assign(name=markup))
    return Model(demo_model._contents._replace(curriculum=curriculum))
