import re

import pytest

from dllm.service import tokens
from dllm.service.guard import SMALL_BODY_BYTES, STUDENT_PATHS
from tests.service.calls import bearer, read, start

pytestmark = pytest.mark.usefixtures("each_store")


def choose(client, session, **body):
    return client.post(
        "/v1/test/answers", json={"exercise": session["next"]["exercise"], **body}, headers=bearer(session)
    )


def test_a_token_sits_its_test_and_learns_nothing_of_the_answers(replica, demo_model):
    client, other = replica(), replica()
    session = start(client, student="1", name="Ana", multiple_choice=True, min_questions=3, max_questions=3)
    view = other.get("/v1/test", headers=bearer(session)).json()
    for right in (True, False, None):
        assert set(view) == {"name", "answered", "max_questions", "next", "stop_reason", "result"}
        assert set(view["next"]) == {"exercise", "number", "text", "options"} and view["result"] is None
        session, key = session | view, demo_model.curriculum.exercises["answer"][view["next"]["exercise"]]
        for claim in ({"correct": True}, {"option": key, "correct": True}, {"option": key, "seconds": 0}, {}):
            assert choose(client, session, **claim).status_code == 422
        chosen = next(option for option in view["next"]["options"] if (option == key) == bool(right))
        body = {"skipped": True} if right is None else {"option": chosen}
        view = choose(other, session, **body).json()
        assert choose(client, session, **body).json() == view
        others = [choose(client, session, option=o) for o in session["next"]["options"] if o != body.get("option")]
        assert len({reply.text for reply in others}) == 1 and others[0].status_code == 409
    detail = read(client, session)
    assert [row["correct"] for row in detail["answers"]] == [True, False, None]
    assert [row["seconds"] is None for row in detail["answers"]] == [True, False, False]
    assert view["result"] == {name: detail[name] for name in ("mastery", "practice", "uncertain")}


def test_a_student_is_told_of_no_more_questions_than_there_are(client, exercises):
    session = start(client, exercises=exercises[:7])
    assert client.get("/v1/test", headers=bearer(session)).json()["max_questions"] == 7


def test_a_token_reaches_nothing_else(client):
    session, other = start(client), start(client)
    paths = client.get("/openapi.json").json()["paths"]
    for path in paths.keys() - {*STUDENT_PATHS, "/healthz", "/readyz"}:
        for method in paths[path]:
            own = re.sub(r"{\w+}", session["id"], path)
            assert client.request(method, own, headers=bearer(session)).status_code == 401
    token = session["token"]
    expiry = token.split(".")[1]
    for altered in (
        token.replace(session["id"], other["id"]),
        token.replace(expiry, "9" + expiry),
        token[:-1],
        "secret",
    ):
        assert client.get("/v1/test", headers=bearer({"token": altered})).status_code == 401
    assert choose(client, session, option="x" * SMALL_BODY_BYTES).status_code == 413


def test_a_token_expires_and_can_be_replaced(client, monkeypatch):
    session, later = start(client, hours=2), tokens.now() + 2 * 3600 + 2
    monkeypatch.setattr(tokens, "now", lambda: later)
    refused = choose(client, session, skipped=True)
    assert refused.status_code == 401 and "expired" in refused.text
    assert choose(client, session | client.post(f"/v1/sessions/{session['id']}/token").json(), skipped=True).is_success


def test_a_new_key_ends_all_tokens(replica):
    assert replica(key="another").get("/v1/test", headers=bearer(start(replica()))).status_code == 401
