import pytest

from tests.service.calls import answer, bearer, read, sit, start

pytestmark = pytest.mark.usefixtures("each_store")
FIXED = {"seed": 1, "min_questions": 5, "max_questions": 5}


def test_no_replica_asks_a_withdrawn_exercise_until_it_is_reinstated(replica):
    unaware, client = replica(watch_seconds=3600), replica()
    usual = sit([unaware], start(unaware, **FIXED))
    running = start(unaware, **FIXED)
    assert client.put(f"/v1/withdrawn/{usual[1]}").json() == {"withdrawn": [usual[1]]}
    assert len(asked := sit([unaware], running)) == 5 and usual[1] not in asked
    assert start(unaware, openers=[usual[1], usual[3]])["next"]["exercise"] == usual[3]
    assert unaware.post("/v1/sessions", json={"exercises": [usual[1]]}).status_code == 409
    assert client.delete(f"/v1/withdrawn/{usual[1]}").json() == {"withdrawn": []}
    assert sit([client], start(client, **FIXED)) == usual
    assert client.put("/v1/withdrawn/nope").status_code == 404


def test_a_pending_question_that_is_withdrawn_is_replaced(replica):
    client, session = replica(), start(replica(), **FIXED)
    replica().put(f"/v1/withdrawn/{session['next']['exercise']}")
    shown = client.get("/v1/test", headers=bearer(session)).json()["next"]
    assert shown["exercise"] != session["next"]["exercise"] and shown["number"] == 1
    assert answer(client, session, correct=True).status_code == 409
    client.delete(f"/v1/withdrawn/{session['next']['exercise']}")
    assert len(asked := sit([client, replica()], read(client, session))) == 5
    assert asked[0] == shown["exercise"] and session["next"]["exercise"] not in asked


def test_an_answer_to_it_is_kept_but_is_no_evidence(replica):
    client = replica(watch_seconds=3600)
    session = start(client, student="ana", **FIXED)
    before = read(client, session)
    replica().put(f"/v1/withdrawn/{session['next']['exercise']}")
    after = answer(client, session, correct=False).json()
    assert (after["answered"], after["next"]["number"]) == (0, 1)
    assert answer(client, session, correct=False).json() == after
    detail = read(replica(), session)
    assert [(row["correct"], row["withdrawn"]) for row in detail["answers"]] == [(False, True)]
    assert detail["mastery"] == before["mastery"]
    assert not any(row["answers"] for row in client.get("/v1/students/ana/mastery").json()["mastery"])
