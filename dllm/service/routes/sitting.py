"""A test as its student sees it. These are the only calls that a token reaches, and the token says which test."""

from asyncio import to_thread

from fastapi import APIRouter, Request

from dllm.service import replies, requests
from dllm.service.proctor import Proctor
from dllm.service.routes.quick import QuickRoute
from dllm.service.routes.sessions import state
from dllm.service.sessions import Session


def routes(proctor: Proctor) -> APIRouter:
    router = APIRouter(prefix="/v1/test", tags=["A student's browser"])

    async def view(session: Session) -> replies.StudentView:
        # While the test runs, mastery would give away whether an answer was right.
        result = None if session.pending else (await to_thread(proctor.result, session))._asdict()
        return replies.StudentView.model_validate(state(proctor, session) | {"result": result})

    @router.get("")
    async def read_own_test(request: Request) -> replies.StudentView:
        """The pending question, or the result once the test has ended."""
        return await view(await proctor.current(request.scope["session_id"]))

    async def answer_own_test(request: Request, body: requests.Choice) -> replies.StudentView:
        """Chooses an option, which the service marks, or skips. The same answer sent twice counts once."""
        answer = requests.Answer.model_construct(**dict(body))
        return await view(await proctor.answer(request.scope["session_id"], answer, timed=True))

    router.add_api_route("/answers", answer_own_test, methods=["POST"], route_class_override=QuickRoute)
    return router
