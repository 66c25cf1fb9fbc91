"""A trained model: ids and tables in, ids and tables out."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dllm.assessment.adaptive import AdaptiveTest
from dllm.assessment.options import Selection
from dllm.assessment.pool import Pool
from dllm.bank.bank import Bank
from dllm.bank.mastery import DEFAULT_THRESHOLD, check_threshold, mastery_table
from dllm.data.dataset import Dataset, Responses
from dllm.data.reading import read_pairs, read_responses
from dllm.data.sources import TableSource
from dllm.diagnosis.predictor import under
from dllm.diagnosis.recipes import Recipe
from dllm.errors import DllmError
from dllm.files import Location, local_copy
from dllm.model.folder import Contents, read_folder, write_folder
from dllm.model.students import Students
from dllm.policy.policy import Policy
from dllm.policy.settings import PolicySettings


class Model:
    def __init__(self, contents: Contents):
        self._contents = contents
        self.card, self.curriculum = contents.card, contents.curriculum
        self.tensors = contents.tensors
        self.students = contents.students.ids
        """The ids of the students whose answers it holds."""
        recipe = Recipe.parse({name: self.card.settings[name] for name in Recipe.model_fields})
        self.predictor = recipe.restore(self.curriculum, self.card.ordered, contents.tensors)

    @classmethod
    def load(cls, folder: Location) -> Self:
        with local_copy(folder) as path:
            return cls(read_folder(path))

    def save(self, folder: Location, students: bool = True) -> None:
        """Writes the model whole or not at all. Without `students`, it holds nothing about any one student."""
        write_folder(folder, self._contents if students else self._contents._replace(students=Students.nobody()))

    def without_students(self, ids: Iterable[str]) -> Self:
        """A copy that holds nothing about these students. Its exercises' parameters still rest on their answers."""
        contents, kept = self._contents, np.flatnonzero(~self.students.isin(list(ids)))
        tensors = contents.tensors | {name: tensor[kept] for name, tensor in contents.personal.items()}
        return type(self)(contents._replace(tensors=tensors, students=contents.students.take(kept)))

    def has_seen(self, dataset: Dataset) -> np.ndarray:
        """Which responses it was trained on. A model without its students may have seen any."""
        if not len(self.students):
            return np.ones(len(dataset.responses), bool)
        exercise = self.curriculum.exercises.index.get_indexer(dataset.curriculum.exercises.index)
        responses = replace(dataset.responses, exercise=exercise[dataset.responses.exercise])
        return self._contents.students.holds(dataset.students, responses)

    def predict(self, pairs: TableSource, responses: TableSource | None = None) -> pd.DataFrame:
        """The pairs, with the `probability` that each would be that student's next answer and right."""
        table = read_pairs(pairs)
        exercise = self.curriculum.positions(table["exercise"])
        student, ids = pd.factorize(table["student"])
        position, history = self._history(pd.Index(ids), self._read(responses))
        return table.assign(probability=self.predictor.predict(history, position[student], exercise))

    def diagnose(
        self,
        responses: TableSource | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        students: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """Mastery of every concept: for `students`, or else those in `responses`, or else all that the model knows."""
        check_threshold(threshold)
        new = self._read(responses)
        if students is None and new is None and not len(self.students):
            raise DllmError("This model holds no students, as in the registry. Give it responses to diagnose.")
        if students is None:
            students = self.students if new is None else new["student"]
        ids = pd.Index(pd.Series(students, dtype="str").unique())
        position, history = self._history(ids, new)
        order = np.argsort(position)
        mastery = self.predictor.mastery(history, position[order], threshold)
        own = history.of_students(position[order])
        table = mastery_table(self.curriculum, mastery, own.student, own.exercise)
        concepts = len(self.curriculum.concepts)
        table.insert(0, "student", ids[order].repeat(concepts))
        return table.assign(
            concept_name=self.curriculum.concepts["name"].array.take(np.tile(np.arange(concepts), len(ids)))
        )

    def start_test(
        self, student: str | None = None, responses: TableSource | None = None, **options: Any
    ) -> AdaptiveTest:
        """An adaptive test, which starts from the student's history and `responses`. See `TestOptions`."""
        name = None if student is None else str(student).strip()
        new = self._read(responses, student=name or "")
        if name is None and new is not None:
            if new["student"].nunique() > 1:
                raise DllmError("The responses are those of several students. Say whose test this is with `student`.")
            name = next(iter(new["student"]), None)
        if name and new is not None and len(new) and not new["student"].eq(name).any():
            raise DllmError(f"None of the responses is by the student {name!r}.")
        if new is None:  # A service starts most tests this way, and pandas would take as long as the rest.
            history = self._contents.students.responses_of(name)
        else:
            position, history = self._history(pd.Index([name or ""]), new)
            history = history.of_students(position)
        return AdaptiveTest(self.pool, history, self.pool.options(options))

    @cached_property
    def dataset(self) -> Dataset:
        """Its curriculum, with the students and responses that it holds."""
        held = self._contents.students
        return Dataset(held.ids, self.curriculum, held.responses, held.roster)

    @property
    def student_profiles(self) -> list[str] | None:
        return self._contents.students.profiles

    @property
    def bank(self) -> Bank:
        if self.predictor.bank is None:
            raise DllmError(
                f"The recipe {self.card.settings['recipe']!r} has no bank, so it can't give adaptive tests."
            )
        return self.predictor.bank

    @cached_property
    def pool(self) -> Pool:
        pool = Pool(self.bank, self.curriculum)
        pool.selection = Selection.parse(self.card.settings.get("selection", {}))
        if tensors := under("policy", self.tensors):
            pool.policy = Policy.restore(pool, PolicySettings.parse(self.card.settings["policy"]), tensors).scores
        return pool

    def _read(self, responses: TableSource | None, student: str | None = None) -> pd.DataFrame | None:
        if responses is None:
            return None
        table = read_responses(responses, student)
        return table.assign(exercise=self.curriculum.positions(table["exercise"]))

    def _history(self, ids: pd.Index, new: pd.DataFrame | None) -> tuple[np.ndarray, Responses]:
        held = self._contents.students
        if new is None:
            return held.history(ids, held.responses[:0])
        student = ids.get_indexer(pd.Index(new["student"]))
        answers = Responses(student, *(new[name].to_numpy() for name in ("exercise", "correct", "time")))
        return held.history(ids, answers[student >= 0])
