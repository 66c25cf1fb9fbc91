"""A store that fails gives 503, counts nothing, and is used again as soon as it works."""

import logging
import resource
import sqlite3
from contextlib import closing, contextmanager

import psycopg
import pytest

from dllm.service import database
from tests.service.calls import answer, read, start


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 1)


@pytest.fixture
def store(request, dllm_home):
    on_postgres = "postgresql" in request.node.name
    return request.getfixturevalue("postgres_store") if on_postgres else f"sqlite:///{dllm_home}/service.db"


def check_outage(client, outage):
    session = answer(client, start(client), correct=True).json()
    before = read(client, session)
    with outage:
        refused = answer(client, session, correct=True)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1") and "://" not in refused.text
        assert [client.get(path).status_code for path in ("/readyz", "/healthz", "/metrics")] == [503, 200, 200]
    assert client.get("/readyz").status_code == 200
    assert read(client, session) == before
    assert answer(client, session, correct=False).json()["answered"] == 2


def test_sqlite_locked(client, dllm_home):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(dllm_home / "service.db")) as rival:
            rival.execute("BEGIN IMMEDIATE")
            yield

    check_outage(client, locked())


def test_sqlite_full(client):
    @contextmanager
    def no_room():
        """The kernel refuses this process's writes to files, as it does on a full disk."""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        logging.disable()  # pytest may be keeping the log in a file.
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            logging.disable(logging.NOTSET)

    check_outage(client, no_room())


def test_postgresql_crashed(client, postgres):
    @contextmanager
    def down():
        postgres.crash()
        try:
            yield
        finally:
            postgres.start()

    check_outage(client, down())


def test_postgresql_locked(client, store):
    @contextmanager
    def locked():
        with psycopg.connect(store) as rival:
            rival.execute(f"SELECT pg_advisory_xact_lock({database.WRITER_LOCK})")
            yield

    check_outage(client, locked())


def test_postgresql_read_only(client, postgres, store):
    """As a managed server turns when its disk is nearly full."""
    name = store.rpartition("/")[2]

    def set_read_only(value):
        postgres.run(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
        postgres.run(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")

    @contextmanager
    def read_only():
        set_read_only("on")
        yield
        set_read_only("off")

    check_outage(client, read_only())
