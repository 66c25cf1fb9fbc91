"""Tests in a replica's memory. Each can be rebuilt from the store, so losing one loses nothing."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from dllm.assessment.adaptive import AdaptiveTest
from dllm.assessment.options import TestOptions
from dllm.data.dataset import Responses
from dllm.service.database import now
from dllm.service.sessions import Question, Result, Session, Start, Step
from dllm.service.versions import Served

WARM_BYTES = 192 * 2**20


@dataclass
class Running:
    """`test` has been told the answers in `session`."""

    served: Served
    test: AdaptiveTest
    session: Session

    @classmethod
    def rebuilt(cls, served: Served, start: Start, session: Session) -> Self:
        exercise, correct, time = (start.history[name] for name in ("exercise", "correct", "time"))
        history = Responses(
            np.zeros(len(exercise), np.int64),
            np.array(exercise, np.int64),
            np.array(correct, bool),
            np.array(time, float),
        )
        test = AdaptiveTest(served.model.pool, history, TestOptions.model_validate(start.options))
        running = cls(served, test, session._replace(questions=()))
        running.catch_up(session)
        return running

    def start(self) -> Start:
        history = self.test.history
        columns = {"exercise": history.exercise.tolist(), "correct": history.correct.tolist()}
        columns["time"] = np.where(np.isnan(history.time), None, history.time).tolist()  # type: ignore[call-overload]
        return Start(self.test.options.model_dump(mode="json"), columns)

    def catch_up(self, session: Session) -> None:
        for question in session.answers[len(self.session.answers) :]:
            self.test.recall(question.exercise, question.correct, question.seconds)
        self.session = session

    def close(self, question: Question) -> None:
        """Puts the pending question's outcome in its place."""
        self.catch_up(self.session._replace(questions=(*self.session.questions[:-1], question)))

    def choose(self, barred: Collection[str]) -> None:
        replaced = (q.exercise for q in self.session.questions if q.withdrawn or q.answered_at is None)
        self.test.choose({*barred, *replaced})

    def step(self, after: Start | Question) -> Step:
        """Asks what the test has chosen, or ends it."""
        session, test = self.session, self.test
        if (exercise := test.next_exercise()) is None:
            return Step(session._replace(stop_reason=test.stop_reason, ended_at=now()), after, self.result())
        opener = exercise in test.options.openers
        adaptive = not opener and test.options.selector != "random"
        question = Question(len(session.questions), exercise, test.why, adaptive, asked_at=now())
        return Step(session._replace(questions=(*session.questions, question)), after, opener=opener)

    def result(self) -> Result:
        mastery = self.served.catalogue.named(self.test.mastery_columns())
        return Result(mastery, self.test.practice(), self.test.uncertain())


class WarmTests:
    """The tests that this replica ran last, which spares rebuilding them."""

    def __init__(self) -> None:
        self._tests: OrderedDict[str, Running] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def take(self, session_id: str) -> Running | None:
        """The test is the caller's alone, until it is put back."""
        with self._lock:
            return self._pop(session_id)

    def put(self, running: Running) -> None:
        if not running.session.pending:
            return
        with self._lock:
            self._pop(running.session.id)
            self._tests[running.session.id] = running
            self._bytes += running.test.size
            while self._bytes > WARM_BYTES:
                self._pop(next(iter(self._tests)))

    def _pop(self, session_id: str) -> Running | None:
        if running := self._tests.pop(session_id, None):
            self._bytes -= running.test.size
        return running
