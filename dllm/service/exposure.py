"""Caps the share of tests that an exercise is in. The counts are in the store, so the cap holds across replicas."""

import math

from sqlalchemy import Connection, bindparam, select

from dllm.assessment.constraints import ROUNDING
from dllm.service.database import Database
from dllm.service.sessions import Start, Step
from dllm.service.tables import exposure

ALL = ""
"""No exercise has this id. Its row counts all of a version's tests."""

_OF_VERSION = exposure.c.model_version == bindparam("version")
_COUNT = select(exposure.c.tests).where(_OF_VERSION, exposure.c.exercise == bindparam("exercise"))
_AT_LEAST = select(exposure.c.exercise).where(_OF_VERSION, exposure.c.tests >= bindparam("limit"))


class Exposure:
    """Of the first n tests on a model version, an exercise is in at most `cap * n`, rounded up."""

    def __init__(self, database: Database, cap: float) -> None:
        self._database, self.cap = database, cap
        self._add_one = database.insert(exposure).on_conflict_do_update(
            index_elements=list(exposure.primary_key), set_={"tests": exposure.c.tests + 1}
        )

    def spent(self, version: str, starting: bool) -> set[str]:
        """The exercises that are at the cap."""
        with self._database.reading() as connection:
            limit = self._limit(connection, version, starting)
            return set(connection.scalars(_AT_LEAST, {"version": version, "limit": limit}))

    def admit(self, connection: Connection, step: Step) -> bool:
        """Counts the step's new question, unless that would break the cap."""
        version, pending, starting = step.session.model_version, step.session.pending, isinstance(step.after, Start)
        if pending is None:
            return True
        if not step.opener and _count(connection, version, pending.exercise) >= self._limit(
            connection, version, starting
        ):
            return False
        counted = [pending.exercise, ALL] if starting else [pending.exercise]
        connection.execute(self._add_one, [{"model_version": version, "exercise": e, "tests": 1} for e in counted])
        return True

    def _limit(self, connection: Connection, version: str, starting: bool) -> int:
        tests = _count(connection, version, ALL) + starting
        return max(math.ceil(self.cap * tests - ROUNDING), 1)


def _count(connection: Connection, version: str, exercise: str) -> int:
    return connection.scalar(_COUNT, {"version": version, "exercise": exercise}) or 0
