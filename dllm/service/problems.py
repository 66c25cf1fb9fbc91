"""Turns what goes wrong in a request into a refusal that names the cause."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel

from dllm.errors import DllmError, suggestion
from dllm.service.refusals import StoreError, TooLargeError, refusal

MOST_PROBLEMS_SHOWN = 5
LONGEST_NAME_SHOWN = 100


def refuse_problems(app: FastAPI) -> None:
    app.exception_handler(DllmError)(_refuse)
    app.exception_handler(RequestValidationError)(_refuse_invalid)
    app.exception_handler(400)(_refuse_unreadable)


async def _refuse(request: Request, error: DllmError) -> Response:
    if isinstance(error, StoreError):
        logging.getLogger(__name__).error("Request %r failed. %s", request.headers.get("x-request-id"), error)
    return refusal(error)


async def _refuse_unreadable(_request: Request, _error: Exception) -> Response:
    return refusal(DllmError("The body should be valid JSON, sent with `Content-Type: application/json`."))


async def _refuse_invalid(request: Request, error: RequestValidationError) -> Response:
    problems = error.errors()
    if isinstance(error.body, bytes) or problems[0]["type"] == "json_invalid":
        return await _refuse_unreadable(request, error)
    kind = TooLargeError if any(problem["type"] == "too_long" for problem in problems) else DllmError
    return refusal(kind("; ".join(_explain(request, problem) for problem in problems[:MOST_PROBLEMS_SHOWN])))


def _explain(request: Request, problem: Mapping[str, Any]) -> str:
    place = [str(part)[:LONGEST_NAME_SHOWN] for part in problem["loc"]]
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _fields_at(request.scope["route"].body_field.field_info.annotation, place[1:-1])
        reason = f"There is no such field.{suggestion(place[-1], known)}"
    return f"{'.'.join(place)}: {reason}"


def _fields_at(annotation: Any, place: Sequence[str]) -> list[str]:
    fields = next(_models_in(annotation)).model_fields
    names = [part for part in place if not part.isdigit()]
    return _fields_at(fields[names[0]].annotation, names[1:]) if names else list(fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
