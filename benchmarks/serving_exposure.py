"""The exposure cap, and what it costs. Students sit tests side by side on two apps that share a store."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks.adaptive import model_of, students_of
from benchmarks.cells import arguments, print_table
from dllm.assessment.replay import ASKABLE_SHARE
from dllm.data.dataset import Responses
from dllm.metrics import prediction_metrics
from dllm.model import Model
from dllm.service.database import database_url
from dllm.service.keys import digest
from dllm.service.service import Service
from dllm.service.settings import ServiceSettings
from dllm.service.source import Release, Source

TESTS, AT_ONCE, QUESTIONS, CAP = 1000, 16, 20, 0.25


class Student(NamedTuple):
    askable: dict[str, bool]
    targets: dict[str, bool]


def held_out(model: Model, responses: Responses, rng: np.random.Generator) -> Iterator[Student]:
    """Real students with enough answers for a capped test. Each time round, their answers are divided afresh."""
    enough = np.flatnonzero(np.bincount(responses.student) * ASKABLE_SHARE >= QUESTIONS / CAP)
    for turn in count():
        own = responses.of_students(enough[[turn % len(enough)]])
        rows = [(model.pool.ids[own.exercise[row]], bool(own.correct[row])) for row in rng.permutation(len(own))]
        asked = round(ASKABLE_SHARE * len(rows))
        yield Student(dict(rows[:asked]), dict(rows[asked:]))


def simulated(model: Model, rng: np.random.Generator) -> Iterator[Student]:
    """Students drawn from the model, who can be asked anything: the hardest case for the cap."""
    pool = model.pool
    while True:
        ability = pool.loadings @ rng.normal(size=pool.loadings.shape[1]) + rng.normal(0, np.sqrt(pool.own))
        chance = pool.curves.forecast(model.bank.shares @ ability, 0).chance
        yield Student(
            *(dict(zip(pool.ids, (rng.random(len(chance)) < chance).tolist(), strict=True)) for _ in range(2))
        )


async def sit_all(model: Model, students: list[Student], cap: float | None, store: str) -> dict[str, str]:
    service = Service(Source("benchmark"), database_url(store), digest(b"key"), ServiceSettings(max_exposure=cap))
    apps = (service.app(lambda _known: Release("only", model)) for _ in range(2))
    options = {"base_url": "http://replica", "headers": {"Authorization": "Bearer key"}}
    replicas = [httpx.AsyncClient(transport=httpx.ASGITransport(app), **options) for app in apps]
    exposure, correct, chances, waiting = Counter(), [], [], enumerate(students)

    async def post(turn: int, path: str, body: dict) -> dict:
        return (await replicas[turn % 2].post(path, json=body)).raise_for_status().json()

    async def take_turns() -> None:
        for number, student in waiting:
            fixed = {"min_questions": QUESTIONS, "max_questions": QUESTIONS, "seed": number}
            session = await post(number, "/v1/sessions", {"exercises": list(student.askable), **fixed})
            belief = model.start_test(**fixed)
            while session["next"]:
                exercise = session["next"]["exercise"]
                exposure[exercise] += 1
                belief.recall(exercise, student.askable[exercise], None)
                body = {"exercise": exercise, "correct": student.askable[exercise]}
                session = await post(number, f"/v1/sessions/{session['id']}/answers", body)
            correct.extend(student.targets.values())
            chances.extend(belief.predict(list(student.targets)))

    await asyncio.gather(*(take_turns() for _ in range(AT_ONCE)))
    metrics = prediction_metrics(np.array(correct), np.array(chances))
    return {
        "cap": str(cap or "none"),
        "greatest exposure": f"{max(exposure.values()) / len(students):.1%}",
        "exercises used": str(len(exposure)),
        "mean length": f"{exposure.total() / len(students):.1f}",
        **{name.upper(): f"{100 * metrics[name]:.2f}" for name in ("auc", "acc")},
    }


if __name__ == "__main__":
    data, rng = arguments(__doc__).parse_args().data / "eedi", np.random.default_rng(0)
    model, rows = model_of(data, 0), []
    kinds = {"held out": held_out(model, students_of(data, 0)[1].responses, rng), "simulated": simulated(model, rng)}
    for kind, source in kinds.items():
        students = list(islice(source, TESTS))
        for cap in (None, CAP):
            with tempfile.TemporaryDirectory() as scratch:
                rows.append({"students": kind} | asyncio.run(sit_all(model, students, cap, f"sqlite:///{scratch}/db")))
    print_table("eedi", rows)
