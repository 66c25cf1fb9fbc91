import secrets
import socket
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

import dllm
from dllm.data.demo import demo_tables
from dllm.service.app import create_app
from dllm.service.database import Database, database_url
from dllm.service.keys import digest
from dllm.service.settings import ServiceSettings
from dllm.service.shelf import Shelf
from dllm.service.source import Release, Source
from dllm.service.versions import Versions
from tests.service.postgres import find_programs, private_postgres


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        pytest.skip("needs PostgreSQL's initdb, on PATH or under /usr/lib/postgresql")
    with private_postgres(programs) as server:
        yield server


@pytest.fixture
def postgres_store(postgres):
    postgres.run(f"CREATE DATABASE {(name := 'test_' + secrets.token_hex(4))}")
    yield postgres.url(name)
    postgres.run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def each_store(request):
    """Runs a test that uses it, or whose module does, on both stores."""
    return request.getfixturevalue("postgres_store") if request.param == "postgresql" else None


@pytest.fixture
def store(request, dllm_home):
    """The URL of this test's store."""
    chosen = request.getfixturevalue("each_store") if "each_store" in request.fixturenames else None
    return chosen or f"sqlite:///{dllm_home}/service.db"


@pytest.fixture
def replica(demo_model, store):
    """Makes a client of a new app, for a model or its source. All of one test's apps share a store, as replicas do."""

    def make(model=demo_model, key="secret", **settings):
        source = Source(model if isinstance(model, str) else "memory")
        fetch = source.fetch if isinstance(model, str) else lambda known: None if known else Release("once", model)
        database = stack.enter_context(Database(database_url(store)))
        versions = Versions(Shelf(database), source.name, fetch)
        app = create_app(database, versions, digest(key.encode()), ServiceSettings.parse(settings))
        return stack.enter_context(TestClient(app, headers={"Authorization": f"Bearer {key}"}))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def client(replica):
    return replica()


@pytest.fixture
def exercises(demo_model):
    return demo_model.curriculum.exercises.index.tolist()


@pytest.fixture(scope="session")
def other_model():
    """A model of bare answers, with no text for its exercises."""
    return dllm.train(demo_tables()["responses"].head(600), recipe="bank")


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
