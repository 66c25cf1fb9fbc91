"""The bodies that callers send."""

import json
import secrets
from collections import Counter
from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeVar

from fastapi import Header
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from dllm.assessment.options import TestOptions
from dllm.service.keys import digest
from dllm.service.refusals import MAX_CLASS_SIZE, MAX_LIST_ITEMS, ConflictError

MAX_ID_BYTES = 1200
"""Two of these fit an entry of a PostgreSQL index."""


def _zero_or_one(value: Any) -> Any:
    if value not in (0, 1):
        raise ValueError("should be true, false, 1 or 0")
    return bool(value)


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    moment = datetime.fromisoformat(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _storable(text: str) -> str:
    if "\0" in text or len(text.encode()) > MAX_ID_BYTES:
        raise ValueError(f"should have at most {MAX_ID_BYTES:,} bytes of UTF-8, and no NUL character")
    return text


Item = TypeVar("Item")
Batch = Annotated[list[Item], Field(max_length=MAX_LIST_ITEMS, fail_fast=True)]
Id = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ID_BYTES), AfterValidator(_storable)
]
Correct = Annotated[bool, BeforeValidator(_zero_or_one)]
Timestamp = Annotated[float, BeforeValidator(_seconds, json_schema_input_type=datetime | float)]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="With the same key and body, a retry creates nothing more."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True)

    def digest(self) -> str:
        return digest(json.dumps(self.model_dump(exclude_unset=True), sort_keys=True).encode()).hex()


def new_id(kind: str, idempotency_key: str | None) -> str:
    """The same key gives the same id, which the store then takes only once."""
    return digest(f"{kind}:{idempotency_key}".encode()).hex()[:32] if idempotency_key else secrets.token_hex(16)


def check_retry(stored_digest: str, request: Body) -> None:
    if stored_digest != request.digest():
        raise ConflictError("This Idempotency-Key was used before, with another body.")


class Outcome(Body):
    exercise: Id
    correct: Correct
    timestamp: Timestamp | None = None
    """ISO 8601 (UTC unless it says otherwise), or seconds since 1970."""
    order: float | None = None
    """In place of a timestamp, for a log that numbers its rows."""

    @model_validator(mode="after")
    def _one_time(self) -> Self:
        if self.timestamp is not None and self.order is not None:
            raise ValueError("give `timestamp` or `order`, not both")
        return self

    @property
    def time(self) -> float | None:
        return self.order if self.timestamp is None else self.timestamp


class EarlierResponse(Outcome):
    student: Id | None = None


class Response(Outcome):
    student: Id


class DatedResponse(Response):
    @model_validator(mode="after")
    def _dated(self) -> Self:
        if self.time is None:
            raise ValueError("needs a `timestamp` or an `order`, which tells a second attempt from a second delivery")
        return self


class Pair(Body):
    student: Id
    exercise: Id


class Lifetime(Body):
    hours: float = Field(24, gt=0, le=24 * 366)
    """How long a token is good for."""


class Options(TestOptions, Body):
    model_config = Body.model_config

    exercises: Batch[Id] | None = None
    """What may be asked. The default is the whole bank."""

    def test_options(self) -> dict[str, Any]:
        """Only those that were given, so that the model's own selector stands."""
        return self.model_dump(include=set(TestOptions.model_fields), exclude_unset=True)


class NewSession(Options, Lifetime):
    """Every option of a test, and whose it is."""

    student: Id | None = None
    """The test starts from all that the service holds of this student, and its answers become theirs."""
    name: Id | None = None
    """What the student's page calls them."""
    responses: Batch[EarlierResponse] | None = None
    """More of the student's history, for this test alone."""
    multiple_choice: bool = False
    """Ask only exercises with text, options and an answer."""

    @property
    def whose(self) -> str | None:
        return next(iter(self._named()), None)

    def _named(self) -> set[str | None]:
        return {self.student, *(row.student for row in self.responses or [])} - {None}

    @model_validator(mode="after")
    def _one_student(self) -> Self:
        if len(self._named()) > 1:
            raise ValueError("a test is for one student, but `student` and `responses` name several")
        if self.name and not self.whose:
            raise ValueError("`name` needs a `student`, by which it can be erased")
        return self


class Member(Body):
    student: Id
    name: Id | None = None


class NewClass(Lifetime):
    name: Id
    students: list[Member] = Field(min_length=1, max_length=MAX_CLASS_SIZE)
    options: Options = Options()

    def tests(self) -> list[NewSession]:
        options = self.options.test_options()
        return [NewSession(**options, **dict(member), multiple_choice=True) for member in self.students]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        student, count = Counter(member.student for member in self.students).most_common(1)[0]
        if count > 1:
            raise ValueError(f"the student {student!r} stands twice")
        return self


class Choice(Body):
    exercise: Id
    option: Annotated[str, StringConstraints(max_length=100_000)] | None = None
    """One of the exercise's options, for the service to mark."""
    skipped: bool = False

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if (self.option is not None) + self.skipped != 1:
            raise ValueError('give exactly one of `option` and `"skipped": true`')
        return self


class Answer(Choice):
    correct: Correct | None = None
    seconds: float | None = Field(None, ge=0, le=1e9)
    """What it took. Without it, a time budget is charged what it was expected to take."""

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if (self.correct is not None) + (self.option is not None) + self.skipped != 1:
            raise ValueError('give exactly one of `correct`, `option` and `"skipped": true`')
        return self


class NewResponses(Body):
    responses: Batch[DatedResponse]


class Diagnose(Body):
    responses: Batch[Response] = Field(min_length=1)


class Predict(Body):
    pairs: Batch[Pair] = Field(min_length=1)
    responses: Batch[Response] | None = None
