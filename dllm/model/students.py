"""The students that a model knows, and how further answers join theirs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dllm.data.dataset import Responses


@dataclass(frozen=True, eq=False)
class Students:
    roster: pd.DataFrame
    """Indexed by their ids, as in a data set."""
    responses: Responses
    profiles: list[str] | None = None

    @classmethod
    def nobody(cls) -> Self:
        positions = np.empty(0, np.int64)
        return cls(
            pd.DataFrame(index=pd.Index([], dtype="str")),
            Responses(positions, positions, np.empty(0, bool), np.empty(0)),
        )

    @property
    def ids(self) -> pd.Index:
        return self.roster.index

    def take(self, students: np.ndarray) -> Self:
        """Those at these sorted, distinct positions."""
        profiles = self.profiles and [self.profiles[student] for student in students]
        return type(self)(self.roster.iloc[students], self.responses.of_students(students), profiles)

    def responses_of(self, student: str | None) -> Responses:
        if student is None or student not in self.ids:
            return self.responses[:0]
        return self.responses.of_students(np.array([self.ids.get_loc(student)]))

    def history(self, ids: pd.Index, new: Responses) -> tuple[np.ndarray, Responses]:
        """The position of each of `ids`, strangers coming after those known, and all of their responses.

        `new` refers to `ids`. It takes the place of what is held for the same student, exercise and time.
        """
        position = self.ids.get_indexer(ids)
        strangers = position < 0
        position[strangers] = len(self.ids) + np.arange(strangers.sum())
        wanted = np.sort(position)
        held = self.responses.of_students(wanted)
        held = replace(held, student=wanted[held.student])
        if not len(new):
            return position, held
        new = replace(new, student=position[new.student])
        if len(held):
            held = held[~_keys(held).isin(_keys(new))]
        return position, held + new

    def holds(self, ids: pd.Index, responses: Responses) -> np.ndarray:
        """Which of these responses, by `ids`, have the student, exercise and time of one that is held."""
        return _keys(replace(responses, student=self.ids.get_indexer(ids)[responses.student])).isin(
            _keys(self.responses)
        )


def _keys(responses: Responses) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([responses.student, responses.exercise, np.nan_to_num(responses.time, nan=np.inf)])
