"""What a user may choose about a test. The same options serve Python, the command line and HTTP."""

from collections.abc import ItemsView, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from dllm.assessment.selectors import SELECTORS
from dllm.bank.mastery import DEFAULT_THRESHOLD
from dllm.errors import suggestion
from dllm.settings import Settings

MOST_QUESTIONS = 1000
MOST_IDS = 1_000_000
USUAL_MIN_QUESTIONS = 5


def _listed(value: Any) -> Any:
    """`--set` gives a list as text with commas, and arrays hold numbers of their own types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.split(",") if isinstance(value, str) else value


Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)]
Ids = Annotated[list[Id], Field(max_length=MOST_IDS), BeforeValidator(_listed)]


class ScoreWeights(Settings):
    information: float = Field(0.7, ge=0, le=1000)
    """The weight of what the answer would tell."""
    uncertainty: float = Field(0.3, ge=0, le=1000)
    """The weight of how little is known of the exercise's concepts."""
    cost: float = Field(0.1, ge=0, le=1000)
    """The weight of the exercise's time, or of its difficulty where no times are known."""


class Selection(Settings):
    """A model keeps one of these, which its tests use unless they are told otherwise."""

    selector: str = Field("variance", json_schema_extra={"enum": list(SELECTORS)})
    """The rule that picks the next exercise. By default, the model's own."""
    score: ScoreWeights = ScoreWeights()
    """The weights of the `score` selector."""

    @field_validator("selector")
    @classmethod
    def _known_selector(cls, name: str) -> str:
        if name not in SELECTORS:
            raise ValueError(f"There is no such selector.{suggestion(name, SELECTORS)}")
        return name


class TestOptions(Selection):
    __test__ = False  # pytest would take it for a class of tests

    concepts: Ids | None = None
    """Aim at these concepts: only their exercises are asked, and only they decide when to stop."""
    variety: float = Field(0.1, ge=0, le=1)
    """Each test marks each exercise's merit down by a random share, up to this, so that classmates' tests differ."""
    seed: int | None = Field(None, ge=0, lt=2**64)
    """The same seed and answers give the same test. By default, a fresh one."""

    now: float | None = Field(None, ge=0, le=1e11)
    """When the test is sat, in seconds since 1970. By default, the clock's time."""
    half_life_days: float = Field(180, gt=0)
    """After this long without an answer, half of the certainty that a history gave is gone."""

    exercises: Ids | None = None
    """The exercises that may be asked. By default, every active one."""
    seen: Ids = Field([])
    """Exercises that the student has met elsewhere, which are not asked."""
    reuse_history: bool | None = None
    """Whether exercises in the student's history may be asked again. By default, only if too few others are left."""
    openers: Ids = Field([])
    """Exercises that are asked first, in this order."""
    exclusive: list[Ids] = Field([], max_length=10_000)
    """Groups of exercises. A test asks at most one from each."""
    shares: dict[Id, Annotated[float, Field(gt=0, le=1)]] = Field({}, max_length=MOST_QUESTIONS)
    """The share of the questions that each of these concepts gets. What is left goes to other concepts."""
    max_new_share: float = Field(0.2, ge=0, le=1)
    """The largest share of a test that exercises which nobody has answered yet may fill."""
    max_seconds: float | None = Field(None, gt=0, le=1e7)
    """The time budget. An exercise is asked only if it is expected to fit in what is left."""
    usual_seconds: float | None = Field(None, gt=0, le=1e7)
    """How long an exercise with no `seconds` takes. By default, the median of those that have them."""

    min_questions: int | None = Field(None, ge=0, le=MOST_QUESTIONS)
    """Only length, time or a lack of exercises ends a test with fewer answers. By default 5, or as many as fit."""
    max_questions: int = Field(20, ge=1, le=MOST_QUESTIONS)
    """The most questions to ask, skipped ones included."""
    precision: float | None = Field(0.06, gt=0, le=1)
    """Stop once the standard error of mastery, averaged over the concepts, is this small. Null never does."""
    confidence: float | None = Field(None, gt=0.5, lt=1)
    """Stop once every concept is this sure to be mastered, or not to be."""
    min_information: float = Field(0.002, ge=0, le=1)
    """Stop when no exercise would take this share off the variance of the ability that it tests."""
    threshold: float = Field(DEFAULT_THRESHOLD, gt=0, lt=1)
    """A concept is mastered when mastery is above this."""
    uncertain_above: float = Field(0.12, gt=0, le=1)
    """A concept is flagged as uncertain while the standard error of its mastery is above this."""

    @classmethod
    def parse(cls, *layers: Mapping[str, Any]) -> Self:
        """A concept's id may hold dots, so `shares` travels as pairs, whose keys aren't unfolded."""
        shares: dict[str, Any] = {}
        rest = [dict(layer) for layer in layers]
        for layer in rest:
            if isinstance(layer.get("shares"), Mapping):
                shares |= layer.pop("shares")
            shares |= {
                key.removeprefix("shares."): layer.pop(key) for key in list(layer) if str(key).startswith("shares.")
            }
        return super().parse({"shares": shares.items()}, *rest)

    @field_validator("shares", mode="before")
    @classmethod
    def _from_pairs(cls, shares: Any) -> Any:
        return dict(shares) if isinstance(shares, ItemsView) else shares

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.min_questions or 0) > self.max_questions:
            raise ValueError(f"min_questions ({self.min_questions}) is above max_questions ({self.max_questions}).")
        if len(self.openers) > self.max_questions:
            raise ValueError(f"There are {len(self.openers)} openers, but max_questions is {self.max_questions}.")
        if len(set(self.openers)) < len(self.openers):
            raise ValueError("An exercise stands twice among the openers, and a test never repeats one.")
        if sum(self.shares.values()) > 1 + 1e-6:
            raise ValueError(f"The shares add up to {sum(self.shares.values()):g}, which is more than 1.")
        if sum(map(len, self.exclusive)) > MOST_IDS:
            raise ValueError(f"The exclusive groups may name {MOST_IDS:,} exercises in all.")
        return self

    @property
    def fewest_answers(self) -> int:
        return USUAL_MIN_QUESTIONS if self.min_questions is None else self.min_questions
