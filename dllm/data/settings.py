"""What a file can't say about itself."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from dllm.errors import suggestion
from dllm.settings import Settings

ROLES = (
    "student",
    "exercise",
    "correct",
    "order",
    "timestamp",
    "seconds",
    "concept",
    "quiz",
    "maximum",
    "name",
    "class",
    "group",
)
"""What a column of responses can be."""
IGNORE = "ignore"


class ReadSettings(Settings):
    """How to read responses. The defaults read most files, and a file that is unclear names the setting it needs."""

    columns: dict[str, str] = Field({})
    """The file's name for each column that isn't recognised, such as `student=Pupil,correct=Outcome`. `ignore=A+B`
    leaves columns out."""
    blank: Literal["unanswered", "wrong"] = "unanswered"
    """What an empty mark means. A gradebook's row with no mark at all is an absence either way."""
    credit: float | None = Field(None, gt=0, le=1)
    """Part marks count as right from this share of the exercise's maximum: by default half, and in ASSISTments all."""
    retest: Literal["all", "latest"] = "all"
    """Which answers count, where a test was set again and the class had clearly changed. `report` takes the latest."""
    dates: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2024. By default the column must show it."""
    encoding: str | None = None
    """The encoding of text files, such as `cp1251`. By default it is detected, and a code page is named."""
    sheet: str | None = None
    """The workbook's sheet that holds the responses. By default it is found."""

    @property
    def ignored(self) -> list[str]:
        return self.columns[IGNORE].split("+") if IGNORE in self.columns else []

    @field_validator("columns", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        # A comma starts the next pair only before ROLE=, so that a column's name may hold one.
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", given) if pair.strip()]
        if not all(name.strip() for _, _, name in pairs):
            raise ValueError("write it as ROLE=NAME, such as student=Pupil,correct=Outcome")
        return {role.strip().lower(): name.strip() for role, _, name in pairs}

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        for role in columns.keys() - {*ROLES, IGNORE}:
            raise ValueError(f"{role!r} is none of {', '.join(ROLES)} or {IGNORE}.{suggestion(role, ROLES)}")
        return columns

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("it is no text encoding. Try cp1252, cp1251, gbk, shift_jis or utf-16") from None
        return encoding


AUTOMATIC = ReadSettings()
