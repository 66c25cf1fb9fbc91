"""Students' answers outside a running test: taking them in, and what a model makes of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from dllm.service import requests
from dllm.service.records import Held, Records
from dllm.service.refusals import MAX_MASTERY_ROWS, TooLargeError
from dllm.service.replies import Receipt
from dllm.service.sessions import Columns
from dllm.service.versions import Served


def history_frame(history: Iterable[Held]) -> pd.DataFrame:
    """Responses as the model reads them. To it, a timestamp in seconds is just an order."""
    return pd.DataFrame(history, columns=["exercise", "correct", "order"]).astype({"order": float})


def _columns(mastery: pd.DataFrame) -> Columns:
    return {str(name): column.tolist() for name, column in mastery.rename(columns={"concept_name": "name"}).items()}


@dataclass(frozen=True)
class Students:
    """Made for one request, which so sees one model even while another rolls out."""

    served: Served
    records: Records

    def add(self, responses: Sequence[requests.DatedResponse]) -> Receipt:
        """Answers to unknown exercises are kept too, and count once a model knows them."""
        rows = [{"student": r.student, "exercise": r.exercise, "correct": r.correct, "time": r.time} for r in responses]
        stored = self.records.add_responses(rows)
        unknown = sorted({response.exercise for response in responses} - self.served.catalogue.exercises.keys())
        return Receipt(received=len(rows), stored=stored, duplicates=len(rows) - stored, unknown_exercises=unknown)

    def history(self, student: str | None, more: Sequence[requests.Outcome] = ()) -> list[Held]:
        """What the store holds of a student, and `more`. The same exercise at the same time counts once."""
        held: dict[tuple[str, float | None], Held] = {}
        for response in self.records.responses_of(student) if student else ():
            if response.exercise in self.served.catalogue.exercises:
                held.setdefault((response.exercise, response.time), response)
        new = self._checked(more)
        for response in new:
            held.pop((response.exercise, response.time), None)
        return [*held.values(), *new]

    def mastery(self, student: str) -> Columns:
        responses = history_frame(self.history(student)).assign(student=student)
        return _columns(self.served.model.diagnose(responses, students=[student]))

    def diagnose(self, responses: Sequence[requests.Response]) -> Columns:
        most = MAX_MASTERY_ROWS // len(self.served.catalogue.concept_names)
        if len({response.student for response in responses}) > most:
            raise TooLargeError(f"With this model's concepts, one request may diagnose at most {most:,} students.")
        return _columns(self.served.model.diagnose(self._frame(responses)))

    def predict(self, pairs: Sequence[requests.Pair], responses: Sequence[requests.Response] | None) -> pd.DataFrame:
        self.served.catalogue.check_known({pair.exercise for pair in pairs})
        return self.served.model.predict(pd.DataFrame(map(vars, pairs)), self._frame(responses) if responses else None)

    def _frame(self, responses: Sequence[requests.Response]) -> pd.DataFrame:
        return history_frame(self._checked(responses)).assign(student=[response.student for response in responses])

    def _checked(self, responses: Sequence[requests.Outcome]) -> list[Held]:
        self.served.catalogue.check_known({response.exercise for response in responses})
        return [Held(response.exercise, response.correct, response.time) for response in responses]
