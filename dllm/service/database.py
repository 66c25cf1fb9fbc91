"""The store's database, SQLite or PostgreSQL. All that differs between the two is here."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import to_json
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from dllm.errors import DllmError
from dllm.files import home
from dllm.service.refusals import StoreError

WAIT_SECONDS = 10
WRITER_LOCK = int.from_bytes(b"dllm")
# Parameters are students' ids and answers, which must stay out of error messages and logs.
_OPTIONS = {"hide_parameters": True, "json_serializer": lambda value: to_json(value).decode()}


def now() -> float:
    """In whole milliseconds, which survive a trip through a client's JSON."""
    return time.time_ns() // 10**6 / 1000


def database_url(store: str | None) -> URL:
    """A URL that means the same in every process."""
    if not (store := store or os.environ.get("DLLM_STORE")):
        return URL.create("sqlite", database=str(home() / "service.db"))
    # The URL is never quoted back, since it may hold a password.
    expected = (
        "The store should be sqlite:///relative/path.db, sqlite:////absolute/path.db or postgresql://USER@HOST/NAME."
    )
    try:
        url = make_url(store)
    except (ArgumentError, ValueError):
        raise DllmError(expected) from None
    if url.get_backend_name() in ("postgresql", "postgres") and "@" not in (url.host or ""):
        password = url.normalized_query.get("password", [url.password])[0]  # There, printing the URL would show it.
        return url.difference_update_query(["password"]).set(drivername="postgresql+psycopg", password=password)
    if url.drivername != "sqlite" or url.host or url.query or not url.database or url.database == ":memory:":
        raise DllmError(expected)
    return URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))


def is_file(url: URL) -> bool:
    return url.drivername == "sqlite"


class Database:
    """Opening it brings its schema up to date. A failure raises StoreError, and the next call tries afresh."""

    def __init__(self, url: URL) -> None:
        self.url, self.engine = url, _sqlite(url) if is_file(url) else _postgresql(url)
        self.writable = True
        """Whether the last write succeeded."""
        try:
            with self.writing() as connection:
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", "dllm.service:migrations")
                command.upgrade(config, "head")
        except CommandError:
            raise DllmError(f"The store {url} was written by a newer dllm, or by another program.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except IntegrityError:
            raise
        except (DBAPIError, PoolTimeoutError) as error:
            raise StoreError(f"Can't use the store {self.url}: {getattr(error, 'orig', error)}") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that is on disk once the block ends. Writers take turns, so what one reads stays true."""
        try:
            with self.reading() as connection, connection.begin():
                connection.exec_driver_sql("BEGIN IMMEDIATE" if is_file(self.url) else _TAKE_TURN.format(WAIT_SECONDS))
                yield connection
        except StoreError:
            self.writable = False
            raise
        self.writable = True

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """One that can say what to do on a conflict."""
        return sqlite.insert(table) if is_file(self.url) else postgresql.insert(table)

    def scrub(self) -> None:
        """Rewrites SQLite's files without deleted rows. PostgreSQL frees their room for reuse."""
        with self.reading() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
            if is_file(self.url) and connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError(f"A reader of {self.url} keeps erased rows in its write-ahead log. Try again.")


# A replica that freezes in mid-turn loses it.
_TAKE_TURN = (
    "SELECT set_config('synchronous_commit', 'on', true), set_config('lock_timeout', '{0}s', true), "
    f"set_config('idle_in_transaction_session_timeout', '{{0}}s', true), pg_advisory_xact_lock({WRITER_LOCK})"
)


def _sqlite(url: URL) -> Engine:
    try:
        if not (file := Path(str(url.database))).exists():  # Closing an open database's file would drop its locks.
            file.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"Can't use the store {url}: {error.strerror}.") from None
    engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, max_overflow=-1, **_OPTIONS)
    event.listen(engine, "connect", _make_durable)
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")


def _postgresql(url: URL) -> Engine:
    patience = {"connect_timeout": 3, "tcp_user_timeout": 1000 * WAIT_SECONDS, "keepalives_idle": WAIT_SECONDS}
    return create_engine(
        url, connect_args=patience, max_overflow=3, pool_timeout=WAIT_SECONDS, pool_pre_ping=True, **_OPTIONS
    )
