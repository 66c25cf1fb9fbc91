"""Gives the demo's teacher something to look at: a simulated class in the middle of a test."""

from random import Random
from typing import Any

import pandas as pd
from fastapi.testclient import TestClient

from dllm.model import Model
from dllm.service.keys import api_key
from dllm.service.service import Service
from dllm.service.settings import ServiceSettings

QUESTIONS = 12
VISITOR = {"student": "guest", "name": "A guest (you)"}


def prepare_store(folder: str, settings: ServiceSettings) -> None:
    key = api_key()
    service, versions = Service.prepare(folder, settings, key)
    # This client calls the app in this process, so the class is there before anyone can open the page.
    client = TestClient(service.app(service.source.fetch), headers={"Authorization": f"Bearer {key.secret}"})
    if not client.get("/v1/classes").raise_for_status().json()["classes"]:
        simulate_class(client, versions.current.model)


def simulate_class(client: TestClient, model: Model) -> None:
    """The model's first class sits a test, each student as well as the model expects. One test is left for a person."""

    def post(path: str, body: dict[str, Any]) -> Any:
        return client.post(f"/v1/{path}", json=body).raise_for_status().json()

    name, members = next(iter(model.dataset.roster.groupby("class")["name"]))
    students = [VISITOR, *({"student": student, "name": called} for student, called in members.items())]
    options = {"min_questions": QUESTIONS, "max_questions": QUESTIONS}
    started = post("classes", {"name": f"Class {name}, simulated", "students": students, "options": options})
    pairs = pd.MultiIndex.from_product([members.index, model.curriculum.exercises.index], names=["student", "exercise"])
    chance = model.predict(pairs.to_frame(index=False))["probability"].set_axis(pairs)
    rng = Random(0)
    for test in (test for test in started["tests"] if test["student"] in members):
        session = client.get(f"/v1/sessions/{test['id']}").json()
        for _ in range(min(QUESTIONS, rng.randint(3, 3 * QUESTIONS))):
            exercise = session["next"]["exercise"]
            correct = bool(rng.random() < chance[test["student"], exercise])
            session = post(f"sessions/{test['id']}/answers", {"exercise": exercise, "correct": correct})
