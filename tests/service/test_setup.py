import socket

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dllm import DllmError
from dllm.service import deployment
from dllm.service.database import Database, database_url
from dllm.service.keys import api_key
from dllm.service.settings import ServeSettings
from dllm.service.tables import metadata


@pytest.fixture
def serve(demo_model_folder, free_port, monkeypatch):
    monkeypatch.setattr(deployment, "ray_cluster", lambda: pytest.fail("Ray was started"))
    return lambda model=demo_model_folder, **given: deployment.serve(
        str(model), ServeSettings.parse({"port": free_port}, given)
    )


def test_a_taken_port_is_found_before_ray_starts(serve, free_port):
    with socket.create_server(("127.0.0.1", free_port)), pytest.raises(DllmError, match=f"port {free_port}.*in use"):
        serve()


def test_a_damaged_model_is_found_before_ray_starts(serve, demo_model, tmp_path):
    demo_model.save(tmp_path / "model")
    next((tmp_path / "model").glob("*.safetensors")).write_text("damaged")
    with pytest.raises(DllmError, match=str(tmp_path / "model")):
        serve(tmp_path / "model")


@pytest.mark.parametrize("store", ["tests.db", "sqlite://", "sqlite:///:memory:", "mysql://me:hunter2@127.0.0.1/db"])
def test_a_bad_store_url_is_found_before_ray_starts(serve, store):
    with pytest.raises(DllmError, match="sqlite:///") as caught:
        serve(store=store)
    assert "hunter2" not in str(caught.value)


def test_a_file_that_is_no_store_is_left_whole(serve, tmp_path):
    (tmp_path / "notes").write_text("my notes " * 100)
    with pytest.raises(DllmError, match="not a database"):
        serve(store=f"sqlite:///{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "my notes " * 100
    with pytest.raises(DllmError, match="No such file"):
        serve(store=f"sqlite:///{tmp_path}/missing/tests.db")


@pytest.mark.usefixtures("each_store")
def test_the_store_is_durable_private_and_as_its_tables_say(store, dllm_home):
    with Database(database_url(store)) as database, database.writing() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        if store.startswith("sqlite"):
            assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
            assert (dllm_home / "service.db").stat().st_mode & 0o077 == 0
        else:
            assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


@pytest.mark.usefixtures("each_store")
def test_a_store_from_a_newer_version_is_refused(store):
    with Database(database_url(store)) as database, database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DllmError, match="newer"):
        Database(database_url(store))


@pytest.mark.parametrize("form", ["me:hunter2@127.0.0.1:{}/db", "me@127.0.0.1:{}/db?password=hunter2"])
def test_a_store_that_is_down_is_named_without_its_password(serve, closed_port, form):
    with pytest.raises(DllmError, match=f"127.0.0.1:{closed_port}/db") as caught:
        serve(store=f"postgresql://{form.format(closed_port)}")
    assert "hunter2" not in str(caught.value)


def test_a_key_is_made_once_unless_one_is_set(monkeypatch):
    monkeypatch.setenv("DLLM_API_KEY", "")
    made = api_key()
    assert made == api_key() and len(made.secret) >= 32 and made.secret not in repr(made)
    assert made.file.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("DLLM_API_KEY", "mine")
    assert api_key().secret == "mine"
    monkeypatch.delenv("DLLM_API_KEY")
    made.file.write_text("")
    with pytest.raises(DllmError, match="should hold a key"):
        api_key()
