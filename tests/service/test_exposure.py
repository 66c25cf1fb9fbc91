import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import dllm
from tests.service.calls import sit, start

pytestmark = pytest.mark.usefixtures("each_store")


def most_exposed(clients, tests, length):
    def one(number):
        return sit(clients, start(clients[number % len(clients)], min_questions=length, max_questions=length))

    with ThreadPoolExecutor(8) as pool:
        asked = list(pool.map(one, range(tests)))
    assert {len(each) for each in asked} == {length}
    return max(Counter(exercise for each in asked for exercise in each).values())


def test_the_cap_holds_across_replicas(replica):
    assert most_exposed([replica()], 16, 2) > 4
    assert most_exposed([replica(max_exposure=0.25) for _ in range(3)], 30, 5) <= math.ceil(0.25 * 30)


def test_openers_stand_above_the_cap_and_too_few_exercises_are_refused(replica, exercises):
    client = replica(max_exposure=0.25)
    assert {start(client, openers=exercises[:1])["next"]["exercise"] for _ in range(3)} == {exercises[0]}
    refused = client.post("/v1/sessions", json={"exercises": exercises[:39], "max_questions": 10})
    assert refused.status_code == 422 and "need 40 exercises" in refused.text


@pytest.mark.full
def test_the_cap_holds_on_eedi(replica, real_data):
    model = dllm.train(real_data("eedi"), recipe="bank")
    assert most_exposed([replica(model, max_exposure=0.25) for _ in range(2)], 1000, 10) <= 250
