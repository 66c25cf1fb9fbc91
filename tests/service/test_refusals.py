import asyncio
import json
import re

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dllm.service.guard import LARGE_BODIES_AT_ONCE, REQUESTS_OF_ONE_TOKEN
from dllm.service.refusals import MAX_BODY_BYTES, MAX_LIST_ITEMS
from tests.service.calls import bearer, start

OPEN = ("/healthz", "/readyz")
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer secre", "Basic secret", b"Bearer \xe9"])
def test_every_call_needs_the_key(client, header):
    paths = client.get("/openapi.json").json()["paths"]
    calls = [(method, re.sub(r"{\w+}", "x", path)) for path in paths for method in paths[path] if path not in OPEN]
    assert len(calls) == 22
    for method, path in calls:
        assert client.request(method, path, content="{", headers={"Authorization": header}).status_code == 401


def test_health_and_the_schema_are_open(client, demo_model):
    del client.headers["Authorization"]
    assert all(client.get(path).json() == {"model_version": demo_model.card.version} for path in OPEN)
    paths = client.get("/openapi.json").json()["paths"]
    assert [paths[path]["get"]["security"] for path in ("/healthz", "/v1/test", "/v1/bank")] == [
        [],
        [{"token": []}],
        [{"key": []}],
    ]


@pytest.mark.usefixtures("each_store")
def test_an_unknown_session_is_not_found(client):
    assert client.get("/v1/sessions/x").status_code == 404
    assert client.get("/v1/sessions/x%00").status_code == client.get("/v1/classes/x").status_code == 404
    assert client.post("/v1/sessions/x/token").status_code == client.post("/v1/classes/x/finish").status_code == 404
    assert client.post("/v1/sessions/x/finish").status_code == 404
    assert client.post("/v1/sessions/x/answers", json={"exercise": "e", "correct": True}).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("answers", '{"exercise": "E", "correct": 7}', "correct"),
        ("answers", '{"exercise": "E", "correct": NaN}', "correct"),
        ("answers", '{"exercise": "E", "correct": "yes"}', "correct"),
        ("answers", '{"exercise": "E", "correct": true, "skipped": true}', "exactly one"),
        ("answers", '{"exercise": "E", "skipped": false}', "exactly one"),
        ("answers", '{"exercise": "\\ud800", "correct": true}', "exercise"),
        ("answers", '{"exercise": "E", "correct": true, "\\ud800": 1}', "body"),
        ("answers", '{"exercise": "E"', "JSON"),
        pytest.param("answers", "[" * 100_000, "JSON", id="deep nesting"),
        ("/v1/sessions", '{"exercises": ["nope"]}', "nope"),
        ("/v1/sessions", '{"exercises": []}', "no active exercise"),
        ("/v1/sessions", '{"min_questions": 9, "max_questions": 3}', "min_questions"),
        ("/v1/sessions", '{"max_question": 3}', "Did you mean 'max_questions'?"),
        ("/v1/sessions", '{"score": {"kost": 1}}', "Did you mean 'cost'?"),
        ("/v1/sessions", '{"student": "a\\u0000"}', "NUL"),
        ("/v1/classes", '{"name": "a", "students": [{"student": "a", "nam": "b"}]}', "Did you mean 'name'?"),
        ("/v1/classes", '{"name": "a", "students": [{"student": "a"}, {"student": " a"}]}', "twice"),
        ("/v1/diagnose", '{"responses": [{"student": "a", "exercize": "E"}]}', "Did you mean 'exercise'?"),
        ("/v1/sessions", '{"seed": -1}', "seed"),
        ("/v1/sessions", '{"name": "Ana"}', "needs a `student`"),
        ("/v1/sessions", '{"student": " "}', "student"),
        ("/v1/sessions", '{"student": "a", "responses": [{"student": "b", "exercise": "E", "correct": 1}]}', "several"),
        ("/v1/responses", '{"responses": [{"student": "a", "exercise": "E", "correct": 1}]}', "timestamp"),
        ("/v1/responses", '{"responses": [{"student": "a", "exercise": "E", "correct": 1, "order": NaN}]}', "finite"),
        ("/v1/responses", '{"responses": [{"student": "a", "exercise": "E", "correct": 1, "timestamp": "x"}]}', "iso"),
        ("/v1/diagnose", '{"responses": [{"student": "a", "exercise": "nope", "correct": 1}]}', "nope"),
        ("/v1/predict", '{"pairs": [{"student": "a", "exercise": "nope"}]}', "nope"),
    ],
)
def test_a_malformed_body_names_its_fault_and_changes_nothing(client, path, body, cause):
    session = client.post("/v1/sessions").json()
    own = f"/v1/sessions/{session['id']}"
    before = client.get(own).json()
    body = body.replace('"E"', json.dumps(session["next"]["exercise"]))
    reply = client.post(path if "/" in path else f"{own}/{path}", content=body, headers=JSON)
    assert reply.status_code == 422 and cause in reply.json()["detail"]
    assert client.get(own).json() == before


def test_too_large_a_request_is_refused(client, exercises):
    padded = b"{}".ljust(MAX_BODY_BYTES)
    assert client.post("/v1/sessions", content=padded, headers=JSON).status_code == 201
    assert client.post("/v1/sessions", content=padded + b" ", headers=JSON).status_code == 413
    assert client.post("/v1/sessions", content=iter([padded, b" "]), headers=JSON).status_code == 413
    rows = [{"student": str(n), "exercise": exercises[0], "correct": 1} for n in range(MAX_LIST_ITEMS + 1)]
    assert client.post("/v1/diagnose", json={"responses": rows}).status_code == 413
    assert "students" in client.post("/v1/diagnose", json={"responses": rows[1:]}).json()["detail"]


@pytest.mark.usefixtures("each_store")
@settings(max_examples=80, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_no_body_breaks_the_service(client, exercises, data):
    odd = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
    name, exercise = st.text(min_size=1), st.sampled_from(exercises)

    def rows(**columns):
        times = {"order": st.floats(), "timestamp": st.datetimes().map(str) | odd} if "correct" in columns else {}
        return st.lists(st.fixed_dictionaries({"student": name, **columns}, optional=times), max_size=3)

    responses, count = rows(exercise=exercise, correct=st.booleans()), st.integers(-1, 30) | odd
    fields = {
        "sessions": {"student": name | odd, "responses": responses, "exercises": st.lists(exercise), "seed": odd}
        | {"min_questions": count, "max_questions": count},
        "responses": {"responses": responses},
        "diagnose": {"responses": responses},
        "predict": {"pairs": rows(exercise=exercise), "responses": responses},
    }
    call = data.draw(st.sampled_from(list(fields)))
    body = data.draw(st.fixed_dictionaries({}, optional=fields[call]))
    assert client.post(f"/v1/{call}", content=json.dumps(body), headers=JSON).status_code in (200, 201, 422)


@pytest.mark.parametrize(
    ("path", "max_queued", "room"),
    [
        ("/v1/sessions", 3, 3),
        ("/v1/sessions", 99, LARGE_BODIES_AT_ONCE),
        ("/v1/test/answers", 99, REQUESTS_OF_ONE_TOKEN),
    ],
)
def test_a_full_queue_refuses_at_once_and_empties(replica, path, max_queued, room):
    client = replica(max_queued=max_queued)
    headers = JSON | (bearer(start(client)) if "test" in path else {"Authorization": "Bearer secret"})

    async def crowd():
        gate, inside = asyncio.Event(), asyncio.Semaphore(0)

        async def slow_body():
            inside.release()
            await gate.wait()
            yield b"{}"

        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url="http://app") as caller:
            held = [asyncio.create_task(caller.post(path, content=slow_body(), headers=headers)) for _ in range(room)]
            for _ in held:
                await inside.acquire()
            refused = await caller.post(path, content=slow_body(), headers=headers)
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert (await caller.get("/healthz")).status_code == 200
            others = await caller.get("/v1/bank", headers={"Authorization": "Bearer secret"})
            assert others.status_code == (429 if room == max_queued else 200)
            gate.set()
            replies = [*await asyncio.gather(*held), await caller.post(path, content=slow_body(), headers=headers)]
            assert {reply.status_code for reply in replies} <= {201, 422}

    asyncio.run(asyncio.wait_for(crowd(), 30))
