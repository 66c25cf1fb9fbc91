"""Schemathesis makes requests from our OpenAPI schema, valid and not. None may get a 500, or an undescribed reply."""

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

schemathesis = pytest.importorskip("schemathesis")
requests = pytest.importorskip("requests")

CHECKS = ("not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance")


def grounded(part, known):
    """With real ids in place of made-up ones, a request gets past the first refusal."""
    if isinstance(part, dict):
        return {key: known[key] if key in known else grounded(value, known) for key, value in part.items()}
    return [grounded(item, known) for item in part] if isinstance(part, list) else part


def fuzz(site, examples):
    schema = schemathesis.openapi.from_dict(site.get("/openapi.json").json())
    checks, statuses = [getattr(schemathesis.checks, name) for name in CHECKS], set()
    bounds = settings(
        max_examples=examples, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=HealthCheck
    )
    with requests.Session() as session:
        session.trust_env = False
        for operation in (found.ok() for found in schema.get_all_operations()):
            group = site.post("/v1/classes", json={"name": "8B", "students": [{"student": "ada"}]}).json()
            test, secret = group["tests"][0], "secret"
            if operation.path.startswith("/v1/test"):
                secret = test["token"]
            pending = site.read(f"sessions/{test['id']}")["next"]
            known = {"class_id": group["id"], "session_id": test["id"], "exercise": pending["exercise"]}
            cases = st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode])

            def check(case, real_ids, known=known, secret=secret):
                if real_ids:
                    case.path_parameters, case.body = grounded([case.path_parameters, case.body], known)
                reply = case.call(site.url(""), session, headers={"Authorization": f"Bearer {secret}"})
                statuses.add(reply.status_code)
                case.validate_response(reply, checks=checks)

            seed(0)(bounds(given(cases, st.booleans())(lambda case, real_ids: check(case, real_ids))))()
    assert {200, 201, 404, 422} <= statuses


def test_a_few_requests_to_each_call(site):
    fuzz(site, examples=12)


@pytest.mark.full
@pytest.mark.usefixtures("each_store")
def test_many_requests_to_each_call(site):
    fuzz(site, examples=150)
