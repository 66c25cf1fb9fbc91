"""What people read of a curriculum: exercises' text and options, and concepts' names. It marks answers too."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from dllm.data.dataset import Curriculum
from dllm.errors import DllmError
from dllm.service.sessions import Columns


@dataclass(frozen=True)
class Exercise:
    text: str | None
    options: list[str] | None
    answer: str | None


class Catalogue:
    def __init__(self, curriculum: Curriculum) -> None:
        table = curriculum.exercises[["text", "options", "answer"]].astype(object)
        self.exercises = {
            name: Exercise(text, options and json.loads(options), answer)
            for name, text, options, answer in table.where(table.notna(), None).itertuples()
        }
        self._multiple_choice = table.index[table.notna().all(axis=1) & curriculum.exercises["active"]]
        self.concept_names: dict[str, str] = curriculum.concepts["name"].to_dict()  # type: ignore[assignment]

    def check_known(self, exercises: set[str]) -> None:
        if unknown := exercises - self.exercises.keys():
            raise DllmError(f"The model doesn't know the exercise {min(unknown)!r} ({len(unknown)} unknown in all).")

    def multiple_choice(self, among: Collection[str] | None = None) -> list[str]:
        """The exercises that can be shown to a person and marked."""
        if among is None:
            return self._multiple_choice.tolist()
        self.check_known(set(among))
        return self._multiple_choice.intersection(list(among)).tolist()

    def mark(self, exercise: str, option: str) -> bool:
        entry = self.exercises[exercise]
        if entry.options is None or entry.answer is None:
            raise DllmError(f"Exercise {exercise!r} has no options and answer to mark by.")
        if option not in entry.options:
            raise DllmError(f"`option` should be one of the options of exercise {exercise!r}, exactly as written.")
        return option == entry.answer

    def named(self, mastery: Columns) -> Columns:
        return mastery | {"name": [self.concept_names[concept] for concept in mastery["concept"]]}
