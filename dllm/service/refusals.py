"""The ways in which a request is refused, each with its status code."""

import json

from starlette.responses import Response

from dllm.errors import DllmError

MAX_BODY_BYTES = 8 * 2**20
MAX_LIST_ITEMS = 50_000
MAX_MASTERY_ROWS = 200_000
MAX_CLASS_SIZE = 1000


class UnauthorizedError(DllmError):
    pass


class NotFoundError(DllmError):
    pass


class ConflictError(DllmError):
    pass


class TooLargeError(DllmError):
    pass


class BusyError(DllmError):
    pass


class StoreError(DllmError):
    pass


STATUS: dict[type[DllmError], int] = {
    UnauthorizedError: 401,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    DllmError: 422,
    BusyError: 429,
    StoreError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def refusal(error: DllmError) -> Response:
    status = STATUS.get(type(error), 422)
    # Where the store is, and what ails it, is for the log alone.
    detail = "The store can't be used just now. Send the request again." if status == 503 else str(error)
    # Escaped to ASCII, since the detail may quote text that UTF-8 can't encode.
    return Response(json.dumps({"detail": detail}), status, _HEADERS.get(status), "application/json")
