"""Writes tests' steps to the store. Those that wait together share one transaction, and so one sync to disk."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto

from sqlalchemy import Connection, bindparam, func, select

from dllm.service.database import Database
from dllm.service.exposure import Exposure
from dllm.service.sessions import Question, Start, Step
from dllm.service.tables import questions, results, sessions, starts, withdrawals

GATHER_SECONDS = 0.004
"""Under load, the pause between transactions. Each costs as much as several answers, so fewer and larger ones pay."""

_OUTCOME = ("answered_at", "correct", "option", "seconds", "withdrawn")
_LAST_POSITION = select(func.max(questions.c.position)).where(questions.c.session == sessions.c.id).scalar_subquery()
_STATES = select(sessions.c.id, sessions.c.stop_reason, _LAST_POSITION).where(sessions.c.id.in_(bindparam("ids")))
_WITHDRAWN = select(withdrawals.c.exercise).where(withdrawals.c.exercise.in_(bindparam("ids")))
_CLOSE = questions.update().where(questions.c.session == bindparam("of"), questions.c.position == bindparam("at"))
_END = sessions.update().where(sessions.c.id == bindparam("of"))
_ADD_SESSION, _ADD_START, _ASK, _ADD_RESULT = (table.insert() for table in (sessions, starts, questions, results))


class Verdict(Enum):
    STORED = auto()
    STALE = auto()
    """The test, or the standing of the question that the step closes, isn't what the step took it to be."""
    BARRED = auto()
    """The question that the step asks has been withdrawn, or has reached the cap."""


class Journal:
    def __init__(self, database: Database, exposure: Exposure | None) -> None:
        self._database, self._exposure = database, exposure
        self._waiting: list[tuple[Step, asyncio.Future[Verdict]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._writer = ThreadPoolExecutor(1, "journal")

    async def commit(self, step: Step) -> Verdict:
        """A step that is STORED is on disk. Any other changed nothing."""
        self._waiting.append((step, verdict := asyncio.get_running_loop().create_future()))
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await asyncio.shield(verdict)  # The write goes ahead, even if the client hangs up.

    async def _drain(self) -> None:
        while self._waiting:
            (steps, futures), self._waiting = zip(*self._waiting, strict=True), []
            try:
                verdicts = await asyncio.get_running_loop().run_in_executor(self._writer, self._store, steps)
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future, verdict in zip(futures, verdicts, strict=True):
                    future.set_result(verdict)
            if len(steps) > 1:
                await asyncio.sleep(GATHER_SECONDS)

    def _store(self, steps: Sequence[Step]) -> list[Verdict]:
        with self._database.writing() as connection:
            verdicts = self._judge(connection, steps)
            _write(connection, [s for s, verdict in zip(steps, verdicts, strict=True) if verdict is Verdict.STORED])
        return verdicts

    def _judge(self, connection: Connection, steps: Sequence[Step]) -> list[Verdict]:
        states = connection.execute(_STATES, {"ids": [step.session.id for step in steps]})
        # Every step asks a question or ends the test, so the pending position tells a test's states apart.
        pending = {session: None if stop_reason else position for session, stop_reason, position in states}
        recent = [question.exercise for step in steps for question in step.session.questions[-2:]]
        withdrawn = set(connection.scalars(_WITHDRAWN, {"ids": recent}))

        def judge(step: Step) -> Verdict:
            session, after = step.session, step.after
            if isinstance(after, Start):
                if session.id in pending:
                    return Verdict.STALE
            elif pending.get(session.id) != after.position or after.withdrawn != (after.exercise in withdrawn):
                return Verdict.STALE
            if session.pending and session.pending.exercise in withdrawn:
                return Verdict.BARRED
            if self._exposure and not self._exposure.admit(connection, step):
                return Verdict.BARRED
            pending[session.id] = None
            return Verdict.STORED

        return [judge(step) for step in steps]


def _write(connection: Connection, steps: list[Step]) -> None:
    rows: dict = {statement: [] for statement in (_ADD_SESSION, _ADD_START, _CLOSE, _ASK, _END, _ADD_RESULT)}
    for step in steps:
        session, after = step.session, step.after
        if isinstance(after, Question):
            rows[_CLOSE].append({"of": session.id, "at": after.position} | {n: getattr(after, n) for n in _OUTCOME})
        else:
            rows[_ADD_SESSION].append({column.name: getattr(session, column.name) for column in sessions.c})
            rows[_ADD_START].append({"session": session.id, **after._asdict()})
        if session.pending:
            rows[_ASK].append({"session": session.id, **session.pending._asdict()})
        if step.result:
            rows[_END].append({"of": session.id, "stop_reason": session.stop_reason, "ended_at": session.ended_at})
            rows[_ADD_RESULT].append({"session": session.id, **step.result._asdict()})
    for statement, values in rows.items():
        if values:
            connection.execute(statement, values)
