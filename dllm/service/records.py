"""What the store holds across tests: students' answers, and the exercises that are withdrawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
from sqlalchemy import Select, exists, select, union_all

from dllm.service.database import Database, now
from dllm.service.tables import classes, questions, responses, sessions, withdrawals

ROWS_AT_ONCE = 2000
"""Tests wait for their turn to write, so a large delivery takes several."""


class Held(NamedTuple):
    """One response of a student."""

    exercise: str
    correct: bool
    time: float | None


class Erased(NamedTuple):
    tests: int
    responses: int


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_responses(self, rows: Sequence[dict[str, Any]]) -> int:
        """Stores those that are new, or that correct one with the same student, exercise and time. Counts them."""
        new = self._database.insert(responses).values(received_at=now())
        upsert = new.on_conflict_do_update(
            index_elements=list(responses.primary_key),
            set_={name: new.excluded[name] for name in ("correct", "received_at")},
            where=responses.c.correct != new.excluded.correct,
        ).execution_options(preserve_rowcount=True)
        stored = 0
        for first in range(0, len(rows), ROWS_AT_ONCE):
            with self._database.writing() as connection:
                stored += connection.execute(upsert, rows[first : first + ROWS_AT_ONCE]).rowcount
        return stored

    def responses_of(self, student: str) -> list[Held]:
        """The student's answers in tests, then those given elsewhere."""
        in_tests = (
            select(*questions.c["exercise", "correct", "answered_at"])
            .join(sessions)
            .where(sessions.c.student == student, questions.c.correct.is_not(None), ~questions.c.withdrawn)
        )
        elsewhere = select(*responses.c["exercise", "correct", "time"]).where(responses.c.student == student)
        with self._database.reading() as connection:
            return [Held(*row) for row in connection.execute(union_all(in_tests, elsewhere))]

    def questions(self) -> pd.DataFrame:
        """Every question that a test has asked."""
        query = select(questions, *sessions.c["student", "name", "model_version"]).join(sessions)
        return self._frame(query.order_by(sessions.c.started_at, *questions.primary_key))

    def responses(self) -> pd.DataFrame:
        """Every answer that was given elsewhere."""
        return self._frame(select(responses).order_by(*responses.primary_key))

    def holds(self, students: Sequence[str]) -> set[str]:
        """Those of these students who have a test or an answer here."""
        queries = (select(table.c.student).where(table.c.student.in_(students)) for table in (sessions, responses))
        with self._database.reading() as connection:
            return set(connection.scalars(union_all(*queries)))

    def erase(self, *students: str) -> Erased:
        """Removes their tests and answers, and what is left of those in the database's files."""
        with self._database.writing() as connection:
            theirs = set(connection.scalars(select(sessions.c.class_id).where(sessions.c.student.in_(students))))
            deletions = (table.delete().where(table.c.student.in_(students)) for table in (sessions, responses))
            erased = Erased(*(connection.execute(deletion).rowcount for deletion in deletions))
            # A class that is left empty may have been named after them.
            empty = ~exists().where(sessions.c.class_id == classes.c.id)
            connection.execute(classes.delete().where(classes.c.id.in_(theirs), empty))
        self._database.scrub()  # Also when nothing was found: an earlier call may have failed just here.
        return erased

    def withdrawn(self) -> frozenset[str]:
        with self._database.reading() as connection:
            return frozenset(connection.scalars(select(withdrawals.c.exercise)))

    def withdraw(self, exercise: str) -> None:
        with self._database.writing() as connection:
            row = {"exercise": exercise, "withdrawn_at": now()}
            connection.execute(self._database.insert(withdrawals).on_conflict_do_nothing(), row)

    def reinstate(self, exercise: str) -> None:
        with self._database.writing() as connection:
            connection.execute(withdrawals.delete().where(withdrawals.c.exercise == exercise))

    def _frame(self, query: Select) -> pd.DataFrame:
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return pd.DataFrame.from_records(rows.all(), columns=list(rows.keys()))
