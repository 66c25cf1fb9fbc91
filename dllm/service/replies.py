"""The bodies that the service sends. A field that isn't listed here can't leave it."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from dllm.service.sessions import Columns


def _rows(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Shown(BaseModel):
    exercise: str
    number: int
    text: str | None
    options: list[str] | None


class Next(Shown):
    why: str


class SessionState(BaseModel):
    id: str
    model_version: str
    answered: int
    next: Next | None
    stop_reason: str | None


class Token(BaseModel):
    token: str
    token_expires_at: datetime


class StartedSession(Token, SessionState):
    pass


class RecordedAnswer(BaseModel):
    exercise: str
    correct: bool | None
    skipped: bool
    option: str | None
    seconds: float | None
    why: str
    asked_at: datetime
    timestamp: datetime
    withdrawn: bool


class ConceptMastery(BaseModel):
    concept: str
    name: str
    mastery: float
    low: float
    high: float
    answers: int
    p_mastered: float


class Result(BaseModel):
    mastery: Annotated[list[ConceptMastery], BeforeValidator(_rows)]
    practice: list[str]
    uncertain: list[str]


class SessionDetail(Result, SessionState):
    student: str | None
    answers: list[RecordedAnswer]


class StudentView(BaseModel):
    name: str | None
    answered: int
    max_questions: int
    next: Shown | None
    stop_reason: str | None
    result: Result | None


class ClassHead(BaseModel):
    id: str
    name: str
    started_at: datetime


class ClassSummary(ClassHead):
    tests: int
    ended: int


class Classes(BaseModel):
    classes: list[ClassSummary]


class Member(BaseModel):
    id: str
    student: str
    name: str | None


class Progress(Token, Member):
    answered: int
    correct: int
    skipped: int
    stop_reason: str | None
    last_answer_at: datetime | None


class ClassDetail(ClassHead):
    max_questions: int
    tests: list[Progress]


class ClassConcept(BaseModel):
    """Means over the students, and the sum of their answers."""

    concept: str
    name: str
    mastery: float
    p_mastered: float
    answers: int


class MemberMastery(Member):
    """Each list is in the order of the class's concepts."""

    mastery: list[float]
    low: list[float]
    high: list[float]
    p_mastered: list[float]
    answers: list[int]


class ClassMastery(BaseModel):
    concepts: list[ClassConcept]
    students: list[MemberMastery]


class BankConcept(BaseModel):
    concept: str
    name: str
    multiple_choice: int


class Withdrawn(BaseModel):
    withdrawn: list[str]


class Bank(Withdrawn):
    model_version: str
    exercises: int
    multiple_choice: int
    concepts: list[BankConcept]


class RosterEntry(BaseModel):
    student: str
    name: str | None
    class_: str | None = Field(alias="class")


class Roster(BaseModel):
    students: list[RosterEntry]


class Erased(BaseModel):
    tests: int
    responses: int
    in_model: bool


class Receipt(BaseModel):
    received: int
    stored: int
    duplicates: int
    unknown_exercises: list[str]


class StudentMastery(ConceptMastery):
    student: str


class Diagnosis(BaseModel):
    model_version: str
    mastery: Annotated[list[StudentMastery], BeforeValidator(_rows)]


class Prediction(BaseModel):
    student: str
    exercise: str
    probability: float


class Predictions(BaseModel):
    model_version: str
    predictions: list[Prediction]


class Health(BaseModel):
    model_version: str


class Refusal(BaseModel):
    detail: str
