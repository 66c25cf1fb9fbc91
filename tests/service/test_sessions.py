import gc
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import dllm
from dllm.service import running
from tests.service.calls import answer, read, start

pytestmark = pytest.mark.usefixtures("each_store")


@pytest.mark.parametrize(("count", "known"), [(1, False), (2, True), (9, True)], ids=["one", "two", "restarts"])
def test_a_served_test_is_the_python_test(replica, demo_model, count, known):
    clients = [replica() for _ in range(count)]
    options = {"student": demo_model.students[0] if known else None, "min_questions": 8, "max_questions": 8, "seed": 3}
    test, session, step = demo_model.start_test(**options), start(clients[0], **options), 0
    while (exercise := test.next_exercise()) is not None:
        assert (session["next"]["exercise"], session["next"]["why"]) == (exercise, test.why)
        step += 1
        outcome = {"skipped": True} if step == 3 else {"correct": step % 2 == 0}
        test.skip(exercise) if step == 3 else test.answer(exercise, **outcome)
        session = answer(clients[step % count], session, **outcome).json()
    assert list(session) == ["id", "model_version", "answered", "next", "stop_reason"]
    assert (session["next"], session["stop_reason"], session["answered"]) == (None, test.stop_reason, step - 1)
    detail = read(replica(), session)
    assert [row["skipped"] for row in detail["answers"]] == [number == 2 for number in range(step)]
    pd.testing.assert_frame_equal(
        pd.DataFrame(detail["mastery"]).drop(columns="name"), test.mastery(), check_dtype=False
    )


def test_every_option_of_a_test_reaches_it_and_survives_a_restart(replica, demo_model, exercises):
    options = {"selector": "score", "score": {"cost": 0.5}, "shares": {"fractions": 0.5}, "openers": exercises[:1]}
    options |= {"exclusive": [exercises[1:9]], "max_seconds": 300, "usual_seconds": 30, "precision": None, "seed": 1}
    test, session = demo_model.start_test(**options), start(replica(), **options)
    while (exercise := test.next_exercise()) is not None:
        assert session["next"]["exercise"] == exercise
        test.answer(exercise, False, seconds=45)
        session = answer(replica(), session, correct=False, seconds=45).json()
    detail = read(replica(), session)
    assert detail["stop_reason"] == "time"
    assert (detail["practice"], detail["uncertain"]) == (test.practice(), test.uncertain())
    assert detail["practice"]


def test_a_test_without_a_seed_resumes_where_it_was(replica, exercises):
    first = replica()
    session = start(first, responses=[{"exercise": exercises[0], "correct": 1}])
    session = answer(first, session, correct=False).json()
    assert read(replica(), session) == read(first, session)
    assert sum(row["answers"] for row in read(first, session)["mastery"]) >= 2


def test_a_session_needs_no_body(client):
    assert client.post("/v1/sessions").status_code == 201


def test_a_repeat_counts_once_and_a_conflict_changes_nothing(client, exercises):
    session = start(client)
    after = answer(client, session, correct=True).json()
    before = read(client, session)
    assert answer(client, session, correct=True).json() == after
    assert answer(client, session, correct=False).status_code == 409
    assert answer(client, session, skipped=True).status_code == 409
    unasked = next(name for name in exercises if name not in (session["next"]["exercise"], after["next"]["exercise"]))
    for exercise in (unasked, "no such exercise"):
        assert answer(client, session, exercise=exercise, correct=True).status_code == 409
    assert read(client, session) == before


def test_racing_answers_count_once(replica):
    clients = [replica() for _ in range(2)]
    session = start(clients[0], min_questions=10, max_questions=10)
    with ThreadPoolExecutor(8) as pool:
        for step in range(10):
            races = [pool.submit(answer, clients[n % 2], session, correct=n < 4) for n in range(8)]
            statuses = [race.result().status_code for race in races]
            session = read(clients[step % 2], session)
            assert session["answered"] == step + 1
            assert statuses == [200 if (n < 4) == session["answers"][-1]["correct"] else 409 for n in range(8)]


def test_finishing_ends_a_test_for_good(client):
    first = start(client)
    second = answer(client, first, correct=True).json()
    ended = client.post(f"/v1/sessions/{first['id']}/finish").json()
    assert ended["next"] is None and ended["stop_reason"] and ended["answered"] == 1
    assert client.post(f"/v1/sessions/{first['id']}/finish").json() == ended
    assert answer(client, first, correct=True).json() == ended
    assert answer(client, second, correct=True).status_code == 409


def test_the_service_marks_an_option_and_never_shows_the_answer(client, demo_model):
    bank = demo_model.curriculum.exercises
    session = start(client, multiple_choice=True)
    for right in (True, False):
        asked, row = session["next"], bank.loc[session["next"]["exercise"]]
        assert set(asked) == {"exercise", "why", "number", "text", "options"}
        assert (asked["text"], asked["options"]) == (row["text"], json.loads(row["options"]))
        assert answer(client, session, option="none of these").status_code == 422
        option, *_ = (option for option in asked["options"] if (option == row["answer"]) == right)
        assert answer(client, session, option=option).status_code == 200
        other = next(other for other in asked["options"] if other != option)
        assert answer(client, session, option=other).status_code == 409
        session = answer(client, session, option=option).json()
    assert [row["correct"] for row in read(client, session)["answers"]] == [True, False]


def test_a_bank_without_questions_says_so(replica, other_model):
    client = replica(other_model)
    refused = client.post("/v1/sessions", json={"multiple_choice": True})
    assert refused.status_code == 422 and "no exercise has text" in refused.text
    session = start(client)
    assert session["next"]["text"] is None and answer(client, session, option="3").status_code == 422


def test_an_idempotency_key_starts_one_test(replica):
    clients, key = [replica(), replica()], {"Idempotency-Key": "exam 1/ana"}
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(clients[n % 2].post, "/v1/sessions", json={"student": "a"}, headers=key) for n in range(6)]
    first = tries[0].result().json()
    assert all((each.result().status_code, each.result().json()) == (201, first) for each in tries)
    answer(clients[0], first, correct=True)
    assert replica().post("/v1/sessions", json={"student": "a"}, headers=key).json()["answered"] == 1
    assert clients[0].post("/v1/sessions", json={"student": "b"}, headers=key).status_code == 409
    assert start(clients[0], student="a")["id"] != first["id"]


def test_a_test_that_needs_no_question_ends_at_once(client):
    session = start(client, min_questions=0, precision=1)
    assert (session["next"], read(client, session)["stop_reason"]) == (None, "precision")


def test_memory_holds_only_so_many_tests(client, monkeypatch):
    monkeypatch.setattr(running, "WARM_BYTES", 8000)
    gc.collect()
    before = sum(type(each) is running.Running for each in gc.get_objects())
    sessions = [start(client, seed=1, max_questions=3) for _ in range(12)]
    gc.collect()
    assert 0 < sum(type(each) is running.Running for each in gc.get_objects()) - before < 12
    assert len({answer(client, session, correct=True).json()["next"]["exercise"] for session in sessions}) == 1


def test_a_test_keeps_its_history_when_the_same_version_loses_or_gains_its_students(replica, demo_model, tmp_path):
    demo_model.save(tmp_path / "registered", students=False)
    whole, bare = replica(), replica(dllm.load(tmp_path / "registered"))
    student = demo_model.students[0]
    for session in (start(whole, student=student), start(bare, student=student)):
        assert read(whole, session) == read(bare, session)
