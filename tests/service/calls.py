"""The calls that most of the service's tests make."""

import time


def start(client, **options):
    reply = client.post("/v1/sessions", json=options)
    assert reply.status_code == 201, reply.text
    return reply.json()


def answer(client, session, **outcome):
    body = {"exercise": session["next"]["exercise"], **outcome}
    return client.post(f"/v1/sessions/{session['id']}/answers", json=body)


def read(client, session):
    return client.get(f"/v1/sessions/{session['id']}").json()


def sit(clients, session):
    """Answers to the end, at each client in turn, and returns what was asked."""
    asked = []
    while session["next"]:
        asked.append(session["next"]["exercise"])
        reply = answer(clients[len(asked) % len(clients)], session, correct=len(asked) % 3 > 0)
        assert reply.status_code == 200, reply.text
        session = reply.json() | {"id": session["id"]}
    return asked


def bearer(holder):
    return {"Authorization": f"Bearer {holder['token']}"}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
