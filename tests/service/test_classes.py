import pandas as pd
import pytest

from tests.service.calls import answer, bearer, read, sit

pytestmark = pytest.mark.usefixtures("each_store")
CLASS = {
    "name": "7/b <maths>",
    "students": [{"student": "3", "name": "Cy"}, {"student": "1", "name": "ana"}, {"student": "b"}],
    "options": {"max_questions": 4},
}


def test_a_class_is_started_watched_and_finished(replica):
    client, other = replica(), replica()
    group = client.post("/v1/classes", json=CLASS).json()
    path, (ana, ben, cy) = f"/v1/classes/{group['id']}", group["tests"]
    assert [test["student"] for test in group["tests"]] == ["1", "b", "3"]
    assert other.get(f"{path}/mastery").json() == {"concepts": [], "students": []}
    sit([client], read(client, ana))
    answer(client, answer(client, read(client, ben), correct=False).json(), skipped=True)

    watched = pd.DataFrame(other.get(path).json()["tests"])
    assert watched[["answered", "correct", "skipped"]].to_numpy().tolist() == [[4, 3, 0], [1, 0, 1], [0, 0, 0]]
    assert other.get("/v1/test", headers=bearer(watched.iloc[2])).json()["name"] == "Cy"
    (summary,) = other.get("/v1/classes").json()["classes"]
    assert (summary["name"], summary["tests"], summary["ended"]) == (CLASS["name"], 3, 1)

    mastery, own = other.get(f"{path}/mastery").json(), [pd.DataFrame(read(client, t)["mastery"]) for t in (ana, ben)]
    assert [row["mastery"] for row in mastery["students"]] == [table["mastery"].tolist() for table in own]
    concepts = pd.DataFrame(mastery["concepts"])
    assert concepts["mastery"].tolist() == pytest.approx((own[0]["mastery"] + own[1]["mastery"]) / 2)
    assert concepts["answers"].sum() == 5 and concepts["name"].equals(own[0]["name"])

    ended = client.post(f"{path}/finish").json()["tests"]
    assert [test["stop_reason"] for test in ended] == ["length", "finished", "finished"]
    assert other.get("/v1/test", headers=bearer(cy)).json()["result"]


def test_a_class_is_started_once_or_not_at_all(client, exercises):
    key = {"Idempotency-Key": "k"}
    first, again = (client.post("/v1/classes", json=CLASS, headers=key).json() for _ in range(2))
    assert [test["id"] for test in first["tests"]] == [test["id"] for test in again["tests"]]
    assert client.post("/v1/classes", json=CLASS | {"name": "8"}, headers=key).status_code == 409
    client.post(
        "/v1/responses", json={"responses": [{"student": "b", "exercise": exercises[0], "correct": 1, "order": 1}]}
    )
    unmet = {"exercises": exercises[:1], "reuse_history": False}
    assert client.post("/v1/classes", json=CLASS | {"options": unmet}).status_code == 422
    assert [group["tests"] for group in client.get("/v1/classes").json()["classes"]] == [3]


def test_a_teacher_is_told_what_can_be_asked_and_of_whom(replica, demo_model, other_model, exercises):
    client = replica()
    client.put(f"/v1/withdrawn/{exercises[0]}")
    bank = client.get("/v1/bank").json()
    assert bank["multiple_choice"] == sum(row["multiple_choice"] for row in bank["concepts"]) == len(exercises) - 1
    assert [row["student"] for row in client.get("/v1/roster").json()["students"]] == demo_model.students.tolist()
    bare = replica(other_model)
    assert bare.get("/v1/bank").json()["multiple_choice"] == 0
    assert "no exercise has text" in bare.post("/v1/classes", json=CLASS).text
