import secrets
import subprocess

import pandas as pd
import pytest

import dllm
from dllm.data.demo import demo_tables
from dllm.service.database import Database, database_url
from dllm.service.requests import MAX_ID_BYTES
from dllm.service.tables import metadata
from tests.service.calls import answer, read, start

pytestmark = pytest.mark.usefixtures("each_store")


def dated(student, exercises, correct=True):
    return [
        {"student": student, "exercise": exercise, "correct": correct, "timestamp": f"2025-03-01T09:00:{n:02}.123Z"}
        for n, exercise in enumerate(exercises)
    ]


def mastery(client, student):
    reply = client.get(f"/v1/students/{student}/mastery")
    assert reply.status_code == 200, reply.text
    return pd.DataFrame(reply.json()["mastery"]).drop(columns="name")


def assert_same(served, expected):
    expected = expected.drop(columns="concept_name", errors="ignore")
    pd.testing.assert_frame_equal(pd.DataFrame(served)[list(expected)], expected, check_dtype=False, atol=1e-5)


@pytest.mark.parametrize("student", ["007", "NA", "class 3/b", "x'; DROP TABLE responses; --"])
def test_responses_are_safe_to_send_twice(client, demo_model, exercises, student):
    rows = dated(student, [*exercises[:3], exercises[0], "unheard of"])
    receipt = {"received": 5, "stored": 5, "duplicates": 0, "unknown_exercises": ["unheard of"]}
    assert client.post("/v1/responses", json={"responses": rows}).json() == receipt
    assert client.post("/v1/responses", json={"responses": rows}).json() == {**receipt, "stored": 0, "duplicates": 5}
    assert_same(mastery(client, student), demo_model.diagnose(pd.DataFrame(rows[:4])))


def test_a_corrected_response_takes_the_place_of_the_first(client, demo_model, exercises):
    (row,) = dated("ana", exercises[:1])
    corrected = row | {"correct": not row["correct"]}
    assert [client.post("/v1/responses", json={"responses": [r]}).json()["stored"] for r in (row, corrected)] == [1, 1]
    assert_same(mastery(client, "ana"), demo_model.diagnose(pd.DataFrame([corrected])))


def test_a_student_without_answers_gets_the_prior(client):
    assert (mastery(client, "nobody")["answers"] == 0).all()


def test_mastery_and_new_tests_use_all_that_is_held_once(client, demo_model, exercises):
    student = demo_model.students[0]
    assert_same(mastery(client, student), demo_model.diagnose(students=[student]))
    posted = dated(student, exercises[:4], correct=False)
    client.post("/v1/responses", json={"responses": posted})
    session = client.post("/v1/sessions", json={"student": student}).json()
    path = f"/v1/sessions/{session['id']}"
    session = client.post(f"{path}/answers", json={"exercise": session["next"]["exercise"], "correct": True}).json()
    client.post(f"{path}/answers", json={"exercise": session["next"]["exercise"], "skipped": True})
    given = client.get(path).json()["answers"][0]
    in_test = {"student": student, **{name: given[name] for name in ("exercise", "correct", "timestamp")}}
    client.post("/v1/responses", json={"responses": [in_test]})  # A platform that echoes our own answers back.

    held = pd.DataFrame([*posted, in_test])
    assert_same(mastery(client, student), demo_model.diagnose(held))
    again = client.post("/v1/sessions", json={"student": student, "responses": posted}).json()
    assert_same(
        client.get(f"/v1/sessions/{again['id']}").json()["mastery"], demo_model.start_test(student, held).mastery()
    )


def test_a_response_that_the_model_was_trained_on_counts_once(replica):
    log = demo_tables()["responses"].head(600)[["student", "exercise", "correct"]]
    log["timestamp"] = pd.date_range("2025-01-01", periods=len(log), freq="1001ms", tz="Europe/Paris").astype(str)
    client, student = replica(dllm.train(log, recipe="bank")), log["student"].iloc[0]
    before = mastery(client, student)
    assert client.post("/v1/responses", json={"responses": log.to_dict("records")}).json()["stored"] == len(log)
    assert_same(mastery(client, student), before)


def test_diagnose_and_predict_agree_with_python_and_store_nothing(client, demo_model, exercises):
    rows = [{"student": f"new {n % 2}", "exercise": name, "correct": n % 2} for n, name in enumerate(exercises[:8])]
    pairs = [{"student": student, "exercise": exercises[9]} for student in ("new 1", demo_model.students[0], "new 0")]
    diagnosis = client.post("/v1/diagnose", json={"responses": rows}).json()
    assert_same(diagnosis["mastery"], demo_model.diagnose(pd.DataFrame(rows)))
    predictions = client.post("/v1/predict", json={"pairs": pairs, "responses": rows}).json()
    assert_same(predictions["predictions"], demo_model.predict(pd.DataFrame(pairs), pd.DataFrame(rows)))
    assert (mastery(client, "new 0")["answers"] == 0).all()


def test_the_longest_ids_fit_the_store(client):
    rows = dated(secrets.token_hex(MAX_ID_BYTES // 2), [secrets.token_hex(MAX_ID_BYTES // 2)])
    assert client.post("/v1/responses", json={"responses": rows}).json()["stored"] == 1


def test_an_erased_student_leaves_no_trace(replica, exercises, store, dllm_home):
    client, other = replica(), replica()
    pupils = [{"student": "zq-41/b", "name": "Zoe Quill"}, {"student": "kept", "name": "Kim Kept"}]
    group = client.post("/v1/classes", json={"name": "7b", "students": pupils}).json()
    client.post("/v1/responses", json={"responses": dated("zq-41/b", exercises[:50]) + dated("kept", exercises[:50])})
    session = answer(other, start(other, student="zq-41/b"), correct=True).json()
    client.post("/v1/classes", json={"name": "Zoe Quill's resit", "students": pupils[:1]})
    kept = mastery(client, "kept")

    assert client.delete("/v1/students/zq-41/b").json() == {"tests": 3, "responses": 50, "in_model": False}
    assert client.delete("/v1/students/zq-41/b").json()["tests"] == 0
    assert answer(other, session, correct=True).status_code == 404 and "id" not in read(other, session)
    assert (mastery(other, "zq-41/b")["answers"] == 0).all()
    assert_same(mastery(client, "kept"), kept)
    assert [test["student"] for test in client.get(f"/v1/classes/{group['id']}").json()["tests"]] == ["kept"]
    if store.startswith("sqlite"):
        # Read by another process, since closing the file here would drop SQLite's locks on it.
        left = subprocess.check_output(["cat", *dllm_home.glob("service.db*")])
    else:
        with Database(database_url(store)) as database, database.reading() as connection:
            left = repr([tuple(row) for t in metadata.sorted_tables for row in connection.execute(t.select())]).encode()
    assert b"Kim Kept" in left and not any(trace.encode() in left for trace in ("zq-41", "Zoe Quill", session["id"]))
