"""Reads tests and classes from the store. `journal` writes the tests."""

from itertools import groupby
from typing import Any

from sqlalchemy import Select, bindparam, func, select

from dllm.service.database import Database
from dllm.service.refusals import NotFoundError
from dllm.service.sessions import Class, Question, Result, Session, Start
from dllm.service.tables import classes, questions, results, sessions, starts

_HEAD = Session._fields[:-1]
# One statement, so that a session and its questions are of the same moment.
_SESSIONS = (
    select(*sessions.c[_HEAD], *questions.c[Question._fields])
    .outerjoin_from(sessions, questions)
    .order_by(sessions.c.id, questions.c.position)
)
_BY_ID = _SESSIONS.where(sessions.c.id == bindparam("id"))
_BY_CLASS = _SESSIONS.where(sessions.c.class_id == bindparam("id"))
_START = select(*starts.c[Start._fields]).where(starts.c.session == bindparam("id"))
_RESULT = select(*results.c[Result._fields]).where(results.c.session == bindparam("id"))
_CLASS = select(*classes.c[Class._fields]).where(classes.c.id == bindparam("id"))
RUNNING_VERSIONS = select(sessions.c.model_version).where(sessions.c.stop_reason.is_(None)).distinct()
NO_SESSION = "There is no session with this id."


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, session_id: str) -> Session | None:
        return next(iter(self._sessions(_BY_ID, session_id)), None)

    def session(self, session_id: str) -> Session:
        if session := self.find(session_id):
            return session
        raise NotFoundError(NO_SESSION)

    def start(self, session_id: str) -> Start:
        return Start(*self._one(_START, session_id, NO_SESSION))

    def result(self, session_id: str) -> Result:
        return Result(*self._one(_RESULT, session_id, NO_SESSION))

    def running_versions(self) -> list[str]:
        with self._database.reading() as connection:
            return list(connection.scalars(RUNNING_VERSIONS))

    def add_class(self, new: Class) -> Class:
        """Returns the class that the store then holds under this id."""
        with self._database.writing() as connection:
            connection.execute(self._database.insert(classes).on_conflict_do_nothing(), new._asdict())
        return self.read_class(new.id)

    def read_class(self, class_id: str) -> Class:
        return Class(*self._one(_CLASS, class_id, "There is no class with this id."))

    def classes(self) -> list[dict[str, Any]]:
        counts = func.count(sessions.c.id).label("tests"), func.count(sessions.c.ended_at).label("ended")
        query = select(classes, *counts).outerjoin_from(classes, sessions).group_by(classes.c.id)
        with self._database.reading() as connection:
            return [row._asdict() for row in connection.execute(query.order_by(classes.c.started_at.desc()))]

    def sessions_of(self, class_id: str) -> list[Session]:
        return sorted(self._sessions(_BY_CLASS, class_id), key=lambda s: (s.name or s.student or "").casefold())

    def _sessions(self, query: Select, key: str) -> list[Session]:
        with self._database.reading() as connection:
            rows = connection.execute(query, {"id": key}).all()
        return [
            Session._make((*head, tuple(Question._make(row[len(_HEAD) :]) for row in own if row.exercise)))
            for head, own in groupby(rows, lambda row: row[: len(_HEAD)])
        ]

    def _one(self, query: Select, key: str, otherwise: str) -> tuple[Any, ...]:
        with self._database.reading() as connection:
            if row := connection.execute(query, {"id": key}).first():
                return tuple(row)
        raise NotFoundError(otherwise)
