import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import dllm
from dllm.model import Model
from dllm.runtime import tracking
from dllm.service import shelf
from dllm.service.database import Database, database_url
from tests.service.calls import answer, eventually, read, sit, start

pytestmark = pytest.mark.usefixtures("each_store")


def version(client):
    return client.get("/healthz").json()["model_version"]


def test_moving_the_alias_fails_no_request(replica, demo_model, other_model):
    uri = tracking.register(demo_model, "maths")
    clients, stop = [replica(uri, watch_seconds=seconds) for seconds in (0.2, 1)], []
    before = start(clients[0])

    def keep_testing():
        versions = set()
        while not stop:
            versions.add((session := start(clients[0], max_questions=3))["model_version"])
            sit(clients, session)
        return versions

    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(keep_testing)
        try:
            tracking.register(other_model, "maths", promote=True)
            eventually(lambda: {version(client) for client in clients} == {other_model.card.version})
        finally:
            stop.append(True)
    assert demo_model.card.version in load.result()
    assert start(clients[1])["model_version"] == other_model.card.version
    assert answer(clients[1], before, correct=True).json()["model_version"] == demo_model.card.version


def test_a_test_finishes_on_its_version_after_retraining_and_a_restart(replica, demo_model, other_model, tmp_path):
    demo_model.save(folder := tmp_path / "model")
    options = {"student": demo_model.students[0], "seed": 2, "min_questions": 6, "max_questions": 6}
    test, session = demo_model.start_test(**options), start(replica(str(folder)), **options)
    other_model.save(folder)
    restarted = replica(str(folder))
    assert version(restarted) == other_model.card.version
    while exercise := test.next_exercise():
        assert (session["next"]["exercise"], session["model_version"]) == (exercise, demo_model.card.version)
        test.answer(exercise, correct=True)
        session = answer(restarted, session, correct=True).json()
    served = pd.DataFrame(read(restarted, session)["mastery"]).drop(columns="name")
    pd.testing.assert_frame_equal(served, test.mastery(), check_dtype=False)


@pytest.mark.parametrize("fault", ["damaged", "missing", "not numbers"])
def test_a_broken_model_leaves_the_old_one_serving(replica, demo_model, other_model, tmp_path, fault, caplog):
    demo_model.save(folder := tmp_path / "model")
    client = replica(str(folder), watch_seconds=0.05)
    contents = other_model._contents
    if fault == "not numbers":
        tensors = {name: t * float("nan") if "difficulty" in name else t for name, t in contents.tensors.items()}
        Model(contents._replace(tensors=tensors)).save(folder)
    else:
        shutil.rmtree(folder)
        if fault == "damaged":
            other_model.save(tmp_path / "draft")
            (tmp_path / "draft" / "weights.safetensors").write_text("damaged")
            (tmp_path / "draft").rename(folder)
    eventually(
        lambda: any(
            line.startswith("dllm_model_stale") and line.endswith(" 1.0")
            for line in client.get("/metrics").text.splitlines()
        )
    )
    assert str(folder) in caplog.text
    for each in (client, replica(str(folder))):
        assert start(each)["model_version"] == demo_model.card.version
    other_model.save(folder)
    eventually(lambda: version(client) == other_model.card.version)


def test_a_student_who_leaves_the_folder_leaves_the_service(replica, demo_model, tmp_path):
    demo_model.save(folder := tmp_path / "model")
    client, student = replica(str(folder), watch_seconds=0.05), demo_model.students[0]
    assert client.delete(f"/v1/students/{student}").json()["in_model"]
    dllm.load(folder).without_students([student]).save(folder)
    eventually(
        lambda: not any(row["answers"] for row in client.get(f"/v1/students/{student}/mastery").json()["mastery"])
    )


def test_an_old_model_is_dropped_only_once_no_test_needs_it(replica, demo_model, other_model, store, monkeypatch):
    monkeypatch.setattr(shelf, "KEPT_UNUSED", 1)
    session = start(replica())
    with Database(database_url(store)) as database:
        assert not len(shelf.Shelf(database).latest().students)
        assert sit([replica(other_model)], session)
        client = replica(other_model)
        assert shelf.Shelf(database).get(demo_model.card.version) is None
    assert read(client, session)["mastery"]
