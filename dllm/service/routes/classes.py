"""Tests that a teacher starts together, and watches."""

from asyncio import to_thread
from typing import Any

import pandas as pd
from fastapi import APIRouter

from dllm.service import replies, requests
from dllm.service.database import now
from dllm.service.proctor import Proctor
from dllm.service.sessions import Class, Session
from dllm.service.tokens import Tokens


def routes(proctor: Proctor, tokens: Tokens) -> APIRouter:
    router, store = APIRouter(prefix="/v1/classes", tags=["Classes"]), proctor.store

    @router.post("", status_code=201)
    async def start_class(
        body: requests.NewClass, idempotency_key: requests.IdempotencyKey = None
    ) -> replies.ClassDetail:
        """Starts a test for each student, from the exercises that have text, options and an answer."""
        class_id, tests = requests.new_id("class", idempotency_key), body.tests()
        # All are prepared before any is stored, so that options which one student's test can't meet store nothing.
        prepared = [
            await to_thread(proctor.prepare, requests.new_id(class_id, test.student), test, class_id) for test in tests
        ]
        new = Class(class_id, body.name, body.digest(), body.options.max_questions, body.hours, now())
        requests.check_retry((await to_thread(store.add_class, new)).request, body)
        for ready, test in zip(prepared, tests, strict=True):
            await proctor.open(ready, test)
        return await to_thread(read_class, class_id)

    @router.get("")
    def list_classes() -> replies.Classes:
        """Every class, the newest first."""
        return replies.Classes.model_validate({"classes": store.classes()})

    @router.get("/{class_id}")
    def read_class(class_id: str) -> replies.ClassDetail:
        """How far each student is, and a fresh token for each."""
        group = store.read_class(class_id)
        tests = [_progress(test) | tokens.issue(test.id, group.hours)._asdict() for test in store.sessions_of(class_id)]
        return replies.ClassDetail.model_validate(group._asdict() | {"tests": tests})

    @router.get("/{class_id}/mastery")
    def class_mastery(class_id: str) -> replies.ClassMastery:
        """Mastery by concept, of the class and of each student who has answered anything."""
        tests = [test for test in store.sessions_of(store.read_class(class_id).id) if test.answered]
        if not tests:
            return replies.ClassMastery(concepts=[], students=[])
        tables = [pd.DataFrame(proctor.result(test).mastery).set_index("concept") for test in tests]
        # Should a roll-out have split the class, its tests are compared on the concepts that they share.
        by_concept = pd.concat(tables).groupby("concept", sort=False).filter(lambda rows: len(rows) == len(tests))
        summary = {"name": "first", "mastery": "mean", "p_mastered": "mean", "answers": "sum"}
        concepts = by_concept.groupby("concept", sort=False).agg(summary)
        students = [
            table.loc[concepts.index].to_dict("list") | test._asdict()
            for table, test in zip(tables, tests, strict=True)
        ]
        return replies.ClassMastery.model_validate(
            {"concepts": concepts.reset_index().to_dict("records"), "students": students}
        )

    @router.post("/{class_id}/finish")
    async def finish_class(class_id: str) -> replies.ClassDetail:
        """Ends every test of the class now."""
        for test in await to_thread(store.sessions_of, class_id):
            await proctor.finish(test.id)
        return await to_thread(read_class, class_id)

    return router


def _progress(test: Session) -> dict[str, Any]:
    answers = test.answers
    return test._asdict() | {
        "answered": test.answered,
        "correct": sum(question.correct is True for question in answers),
        "skipped": len(answers) - test.answered,
        "last_answer_at": answers[-1].answered_at if answers else None,
    }
