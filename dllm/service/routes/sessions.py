"""Tests, as the platform gives them."""

from asyncio import to_thread
from typing import Any

from fastapi import APIRouter

from dllm.service import replies, requests
from dllm.service.proctor import Proctor
from dllm.service.routes.quick import QuickRoute
from dllm.service.sessions import Session
from dllm.service.tokens import Tokens


def state(proctor: Proctor, session: Session) -> dict[str, Any]:
    """More than any one reply shows: each takes the fields that it lists."""
    upcoming: dict[str, Any] | None = None
    if pending := session.pending:
        shown = proctor.versions.get(session.model_version).catalogue.exercises[pending.exercise]
        upcoming = {"exercise": pending.exercise, "why": pending.why, "text": shown.text, "options": shown.options}
        upcoming["number"] = len(session.answers) + 1
    return session._asdict() | {"answered": session.answered, "next": upcoming}


def routes(proctor: Proctor, tokens: Tokens) -> APIRouter:
    router = APIRouter(prefix="/v1/sessions", tags=["Tests"])

    @router.post("", status_code=201)
    async def start_test(
        body: requests.NewSession | None = None, idempotency_key: requests.IdempotencyKey = None
    ) -> replies.StartedSession:
        """Starts an adaptive test. The token in the reply lets a student's browser sit it."""
        body = body or requests.NewSession()
        session_id = requests.new_id("session", idempotency_key)
        prepared = await to_thread(proctor.prepare, session_id, body, first_try=not idempotency_key)
        session = await proctor.open(prepared, body)
        token = tokens.issue(session.id, body.hours, session.started_at)
        return replies.StartedSession(**state(proctor, session), **token._asdict())

    async def answer(session_id: str, body: requests.Answer) -> replies.SessionState:
        """Answers or skips the pending exercise. The same answer sent twice counts once."""
        return replies.SessionState(**state(proctor, await proctor.answer(session_id, body)))

    router.add_api_route("/{session_id}/answers", answer, methods=["POST"], route_class_override=QuickRoute)

    @router.post("/{session_id}/finish")
    async def finish(session_id: str) -> replies.SessionState:
        """Ends a test now."""
        return replies.SessionState(**state(proctor, await proctor.finish(session_id)))

    @router.get("/{session_id}")
    async def read_test(session_id: str) -> replies.SessionDetail:
        """A test with its answers and the student's mastery."""
        session = await proctor.current(session_id)
        given = (question for question in session.questions if question.answered_at is not None)
        answers = [q._asdict() | {"skipped": q.correct is None, "timestamp": q.answered_at} for q in given]
        result = await to_thread(proctor.result, session)
        return replies.SessionDetail.model_validate(state(proctor, session) | result._asdict() | {"answers": answers})

    @router.post("/{session_id}/token")
    def new_token(session_id: str, body: requests.Lifetime | None = None) -> replies.Token:
        """Another token for a test, for when a link is lost or has expired."""
        token = tokens.issue(proctor.store.session(session_id).id, (body or requests.Lifetime()).hours)
        return replies.Token(**token._asdict())

    return router
