"""vLLM holds FastAPI back, so the `gpu` extra serves with an older one than the pins have."""

import pytest

from tests.service.calls import answer, start

pytestmark = pytest.mark.vllm


def test_a_test_is_served_and_guarded(client):
    session = answer(client, start(client, min_questions=1, max_questions=1), correct=True).json()
    assert (session["answered"], session["next"]) == (1, None)
    assert client.post("/v1/sessions", json={}, headers={"Authorization": "Bearer wrong"}).status_code == 401
