import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.calls import answer, eventually, start

pytestmark = pytest.mark.usefixtures("each_store")


def test_any_replica_reports_the_metrics_of_all(replica, demo_model):
    clients = [replica(watch_seconds=0.05) for _ in range(2)]
    for client in clients:
        answer(client, session := start(client, student="ana"), correct=True)

    def samples(name, **labels):
        families = text_string_to_metric_families(clients[0].get("/metrics").text)
        return [s.value for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()]

    eventually(lambda: samples("dllm_requests_total", call="answer", status="200") == [1, 1])
    assert samples("dllm_model_info", version=demo_model.card.version) == samples("dllm_store_up") == [1, 1]
    assert samples("dllm_request_seconds_count", call="start_test") == [1, 1]
    assert session["id"] not in clients[1].get("/metrics").text
