"""Checks who sends a request, its size, and whether there is room for it, before anything parses it."""

import hmac
from collections import Counter
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dllm.errors import DllmError
from dllm.service.keys import digest
from dllm.service.refusals import MAX_BODY_BYTES, BusyError, NotFoundError, TooLargeError, UnauthorizedError, refusal
from dllm.service.tokens import Tokens

STUDENT_PATHS = ("/v1/test", "/v1/test/answers")
SMALL_BODY_BYTES = 256 * 2**10
LARGE_BODIES_AT_ONCE = 16
REQUESTS_OF_ONE_TOKEN = 8


def needs_key(path: str) -> bool:
    return path.startswith(("/v1", "/metrics")) and path not in STUDENT_PATHS


@dataclass
class Guard:
    app: ASGIApp
    key_digest: bytes
    tokens: Tokens
    max_queued: int
    _inside: Counter[str] = field(default_factory=Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            most_bytes, queues = self._admit(scope)
        except DllmError as error:
            return await refusal(error)(scope, receive, send)
        for queue in queues:
            self._inside[queue] += 1
        try:
            return await self.app(scope, _limited(receive, most_bytes), send)
        finally:
            for queue in queues:
                self._inside[queue] -= 1
                if not self._inside[queue]:
                    self._inside.pop(queue)

    def _admit(self, scope: Scope) -> tuple[int, list[str]]:
        """The most that the body may hold, and the queues in which the request takes a place."""
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), dict(scope["headers"])
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        secret, length = secret.strip() if scheme.lower() == b"bearer" else b"", int(headers.get(b"content-length", 0))
        most_bytes, room = SMALL_BODY_BYTES, {}
        if path in STUDENT_PATHS:
            scope["session_id"] = self.tokens.session_of(secret.decode("latin-1"))
            room = {"all": self.max_queued, scope["session_id"]: REQUESTS_OF_ONE_TOKEN}
        elif needs_key(path):
            if not hmac.compare_digest(digest(secret), self.key_digest):
                raise UnauthorizedError("Send the API key as `Authorization: Bearer KEY`.")
            most_bytes, room = MAX_BODY_BYTES, {"all": self.max_queued} if path != "/metrics" else {}
            if length > SMALL_BODY_BYTES or b"transfer-encoding" in headers:
                room["large"] = LARGE_BODIES_AT_ONCE
        if "\0" in path:
            raise NotFoundError("No id holds a NUL character.")
        if length > most_bytes:
            raise TooLargeError(_too_large(most_bytes))
        if any(self._inside[queue] >= places for queue, places in room.items()):
            raise BusyError("Too many requests are waiting. Send this one again in a moment.")
        return most_bytes, list(room)


def _too_large(most_bytes: int) -> str:
    return f"This request's body may have at most {most_bytes:,} bytes."


def _limited(receive: Receive, most_bytes: int) -> Receive:
    """A chunked body states no length, so it is counted as it arrives."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most_bytes:
            raise HTTPException(413, _too_large(most_bytes))
        return message

    return counting
