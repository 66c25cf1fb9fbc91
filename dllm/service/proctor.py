"""Gives adaptive tests. The store holds their state, so any replica can take any request.

A step is worked out on what this replica believes, and the journal stores it only if that still holds. Whoever loses a
race reads the session again, and finds their answer repeated or contradicted there.
"""

import asyncio
import math
from asyncio import to_thread

from dllm.errors import DllmError
from dllm.service.database import Database, now
from dllm.service.exposure import Exposure
from dllm.service.journal import Journal, Verdict
from dllm.service.records import Records
from dllm.service.refusals import ConflictError
from dllm.service.requests import Answer, NewSession, check_retry
from dllm.service.running import Running, WarmTests
from dllm.service.sessions import Question, Result, Session, Start
from dllm.service.store import Store
from dllm.service.students import Students, history_frame
from dllm.service.versions import Served, Versions


class Proctor:
    def __init__(self, database: Database, versions: Versions, max_exposure: float | None) -> None:
        self.versions, self.store, self.records = versions, Store(database), Records(database)
        self._exposure = Exposure(database, max_exposure) if max_exposure else None
        self._journal, self._warm = Journal(database, self._exposure), WarmTests()
        self._withdrawn = self.records.withdrawn()

    def students(self) -> Students:
        return Students(self.versions.current, self.records)

    def read_withdrawn(self) -> frozenset[str]:
        self._withdrawn = self.records.withdrawn()
        return self._withdrawn

    def prepare(
        self, session_id: str, request: NewSession, class_id: str | None = None, *, first_try: bool = False
    ) -> Running | Session:
        """A test that `open` can store, or the session that an earlier try has stored."""
        if not first_try and (session := self.store.find(session_id)):
            check_retry(session.request, request)
            return session
        students, student, options = self.students(), request.whose, request.test_options()
        served = students.served
        if request.multiple_choice:
            options["exercises"] = served.catalogue.multiple_choice(request.exercises)
            if not options["exercises"]:
                raise DllmError("There is nothing to ask: no exercise has text, options and an answer.")
        history = students.history(student, request.responses or ())
        test = served.model.start_test(student, history_frame(history) if history else None, **options)
        longest = test.options.max_questions
        if self._exposure and test.askable < (needed := math.ceil(longest / self._exposure.cap)):
            raise DllmError(
                f"With max_exposure at {self._exposure.cap:g}, tests of up to {longest} questions need {needed} "
                f"exercises to choose from, and this one has {test.askable}. Lower max_questions, or allow more."
            )
        most = min(longest, test.askable)
        session = Session(session_id, request.digest(), student, request.name, class_id, served.version, most, now())
        return Running(served, test, session)

    async def open(self, prepared: Running | Session, request: NewSession) -> Session:
        if isinstance(prepared, Running) and (session := await self._advance(prepared, prepared.start())):
            return session
        session = await self.current(prepared.id if isinstance(prepared, Session) else prepared.session.id)
        check_retry(session.request, request)
        return session

    async def answer(self, session_id: str, answer: Answer, timed: bool = False) -> Session:
        """`timed` takes the seconds from the clock, for a caller who isn't trusted with them."""
        running = self._warm.take(session_id)
        while True:
            if not running or running.session.questions[-1].exercise != answer.exercise:
                session = await to_thread(self._read, session_id)
                if not _awaits(session, answer):
                    return await self._without_withdrawn(session)
                running = await to_thread(self._resume, session, running)
            answered = _marked(running.session.questions[-1], answer, running.served, timed)
            if advanced := await self._advance(running, answered):
                return advanced
            running = None

    async def finish(self, session_id: str) -> Session:
        while (session := await to_thread(self._read, session_id)).pending:
            running = await to_thread(self._resume, session, self._warm.take(session_id))
            if finished := await self._advance(running, session.pending, finish=True):
                return finished
        return session

    async def current(self, session_id: str) -> Session:
        return await self._without_withdrawn(await to_thread(self._read, session_id))

    def result(self, session: Session) -> Result:
        if not session.pending:
            return self.store.result(session.id)
        running = self._resume(session, self._warm.take(session.id))
        result = running.result()
        self._warm.put(running)
        return result

    def _read(self, session_id: str) -> Session:
        self.read_withdrawn()
        if (session := self.store.session(session_id)).pending:
            self.versions.get(session.model_version)  # Loads it here, away from the event loop.
        return session

    def _resume(self, session: Session, warm: Running | None) -> Running:
        # A warm test may be ahead of this reading, or be that of an erased session whose id was used again.
        if (
            warm
            and warm.session.started_at == session.started_at
            and len(warm.session.questions) <= len(session.questions)
        ):
            warm.catch_up(session)
            return warm
        return Running.rebuilt(self.versions.get(session.model_version), self.store.start(session.id), session)

    async def _without_withdrawn(self, session: Session) -> Session:
        while session.pending and session.pending.exercise in self._withdrawn:
            running = await to_thread(self._resume, session, self._warm.take(session.id))
            session = await self._advance(running, session.pending) or await to_thread(self._read, session.id)
        return session

    async def _advance(self, running: Running, after: Start | Question, finish: bool = False) -> Session | None:
        """Stores a test's next step. None if another request has changed the session meanwhile."""
        await asyncio.sleep(0)  # Requests that came together then do their arithmetic together, while caches are warm.
        if isinstance(after, Question):
            running.close(after := after._replace(withdrawn=after.exercise in self._withdrawn))
        chosen = isinstance(after, Start)  # A new test has made its first choice, with nothing barred.
        while True:
            if finish:
                running.test.finish()
            elif (barred := await self._barred(running, starting=isinstance(after, Start))) or not chosen:
                running.choose(barred)
                chosen = False
            step = running.step(after)
            if not step.session.questions and step.session.stop_reason == "exhausted":
                raise ConflictError("There is nothing to ask: every exercise is withdrawn, or at the exposure cap.")
            if (verdict := await self._journal.commit(step)) is not Verdict.BARRED:
                break
            await to_thread(self.read_withdrawn)
        if verdict is Verdict.STALE:
            return None
        running.session = step.session
        self._warm.put(running)
        return step.session

    async def _barred(self, running: Running, starting: bool) -> frozenset[str]:
        if not self._exposure:
            return self._withdrawn
        spent = await to_thread(self._exposure.spent, running.served.version, starting)
        return self._withdrawn | spent.difference(running.test.options.openers)


def _awaits(session: Session, answer: Answer) -> bool:
    """True for an answer to the pending question, and False for one that is already held. Refuses any other."""
    if session.pending and session.pending.exercise == answer.exercise:
        return True
    asked = next((question for question in session.questions if question.exercise == answer.exercise), None)
    if asked and asked.answered_at is not None:
        if asked.correct == answer.correct if answer.option is None else asked.option == answer.option:
            return False
        raise ConflictError(f"Exercise {answer.exercise!r} already has a different answer.")
    if not session.pending:
        raise ConflictError("This test has ended.")
    raise ConflictError(f"The pending exercise is {session.pending.exercise!r}, not {answer.exercise!r}.")


def _marked(pending: Question, answer: Answer, served: Served, timed: bool) -> Question:
    correct = answer.correct if answer.option is None else served.catalogue.mark(answer.exercise, answer.option)
    moment, seconds = now(), answer.seconds
    if timed and pending.position:  # The first question is asked when the link is made, not when it is opened.
        seconds = max(round(moment - pending.asked_at, 3), 0)
    return pending._replace(answered_at=moment, correct=correct, option=answer.option, seconds=seconds)
