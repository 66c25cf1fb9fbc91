"""A test as the store holds it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Columns = dict[str, list[Any]]


class Start(NamedTuple):
    """With the model and the answers so far, this decides a test's belief."""

    options: dict[str, Any]
    history: Columns
    """All the answers that it began from, with exercises as positions in its model."""


class Result(NamedTuple):
    mastery: Columns
    practice: list[str]
    uncertain: list[str]


class Question(NamedTuple):
    position: int
    exercise: str
    why: str
    adaptive: bool
    """Whether it was chosen to suit the student, as an opener or a random one isn't."""
    asked_at: float
    answered_at: float | None = None
    correct: bool | None = None
    """None until it is answered, and for a skip."""
    option: str | None = None
    seconds: float | None = None
    withdrawn: bool = False
    """Whether it was withdrawn while pending. Then it uses up no question, and its answer is no evidence."""


class Session(NamedTuple):
    id: str
    request: str
    """A digest of what was asked for, which tells a retry from a reused idempotency key."""
    student: str | None
    name: str | None
    class_id: str | None
    model_version: str
    max_questions: int
    started_at: float
    stop_reason: str | None = None
    ended_at: float | None = None
    questions: tuple[Question, ...] = ()

    @property
    def answers(self) -> list[Question]:
        """Those that count, skips included."""
        return [q for q in self.questions if q.answered_at is not None and not q.withdrawn]

    @property
    def answered(self) -> int:
        return sum(question.correct is not None for question in self.answers)

    @property
    def pending(self) -> Question | None:
        return None if self.stop_reason else self.questions[-1]


class Class(NamedTuple):
    """Tests that a teacher started together."""

    id: str
    name: str
    request: str
    max_questions: int
    hours: float
    started_at: float


@dataclass(frozen=True)
class Step:
    """One change to a test: it begins or closes a question, and then asks another or ends."""

    session: Session
    """As it is afterwards."""
    after: Start | Question
    result: Result | None = None
    opener: bool = False
    """Whether the new question is one that the test was told to ask."""
