import itertools
import socket
import time
from email.utils import formatdate

import pytest

from dllm.data.reading import read_dataset
from dllm.errors import DllmError
from dllm.profiles.stage import make_profiles

STRONGEST = '"right":9,'
ONE_AT_A_TIME = {"endpoint.concurrency": 1}


def test_each_distinct_prompt_is_asked_once(small_class, endpoint, quick, monkeypatch):
    monkeypatch.setenv("DLLM_ENDPOINT_KEY", "sesame")
    settings = endpoint.settings()

    first = make_profiles(small_class, settings, quick)
    second = make_profiles(small_class, settings, quick)

    counts = {"engine": "endpoint", "model": "tutor", "prompts": 29, "distinct": 19, "failed": 0}
    assert first.summary.model_dump().items() >= (counts | {"generated": 19, "cached": 0}).items()
    assert second.summary.model_dump().items() >= (counts | {"generated": 0, "cached": 19, "embedded": 0}).items()
    assert len(endpoint.asked) == len(set(endpoint.asked)) == 19
    assert STRONGEST in first.student_texts[9] and first.student_texts == second.student_texts
    assert "pupil" not in str(endpoint.requests) and "item" not in str(endpoint.requests)
    request = endpoint.requests[0]
    assert (request["path"], request["key"]) == ("/v1/chat/completions", "Bearer sesame")
    assert request["response_format"]["json_schema"]["schema"]["properties"]["summary"]["maxLength"] < 512
    assert "sesame" not in settings.model_dump_json() + repr(settings.writing(quick))


@pytest.mark.parametrize(
    ("change", "generated"), [({"model": "other"}, 19), ({"max_tokens": 99}, 19), ({"endpoint.timeout": 9}, 0)]
)
def test_the_cache_is_keyed_by_what_affects_a_reply(small_class, endpoint, quick, change, generated):
    make_profiles(small_class, endpoint.settings(), quick)
    assert make_profiles(small_class, endpoint.settings(change), quick).summary.generated == generated


def test_every_request_starts_with_the_same_instruction(small_class, endpoint, quick):
    make_profiles(small_class, endpoint.settings(), quick)

    (instruction,) = {request["messages"][0]["content"] for request in endpoint.requests}
    assert {len(request["messages"]) for request in endpoint.requests} == {2}
    assert len(instruction) > max(map(len, endpoint.asked))


def test_a_cut_off_reply_is_retried(small_class, endpoint, quick):
    endpoint.respond = lambda body: endpoint.describe(body, "stop" if body["temperature"] else "length")
    summary = make_profiles(small_class, endpoint.settings(), quick).summary
    assert (summary.generated, summary.failed, len(endpoint.requests)) == (19, 0, 38)


@pytest.mark.parametrize(
    "reply",
    [
        ('{"reasoning": "x", "summary": "BAD"}', "length"),
        ('{"reasoning": "x", "summary": "BAD', "stop"),
        ('{"reasoning": "BAD", "summary": " "}', "stop"),
        ('{"reasoning": "x", "summary": "BAD \\ud800"}', "stop"),
        (None, "stop"),
    ],
)
def test_a_bad_reply_is_counted_and_neither_embedded_nor_cached(small_class, endpoint, quick, reply):
    endpoint.respond = lambda body: endpoint.say(*reply) if STRONGEST in str(body) else endpoint.describe(body)

    with pytest.raises(DllmError, match=r"1 of 19 prompts.*max_tokens"):
        make_profiles(small_class, endpoint.settings(), quick)
    profiles = make_profiles(small_class, endpoint.settings({"max_failed": 0.1}), quick)

    # The first run stopped after the students' batch, and kept its nine valid replies.
    assert (profiles.summary.failed, profiles.summary.cached) == (1, 9)
    assert profiles.student_texts[9] == "" and not profiles.students[9].any() and profiles.students[8].any()
    assert "BAD" not in str(quick.embedded)
    endpoint.respond = endpoint.describe
    assert make_profiles(small_class, endpoint.settings(), quick).summary.generated == 1


def test_finished_batches_survive_a_failure(small_class, endpoint, quick):
    endpoint.respond = lambda body: endpoint.describe(body) if len(endpoint.requests) <= 14 else (403, {}, "quota")
    with pytest.raises(DllmError, match=r"403.*quota"):
        make_profiles(small_class, endpoint.settings(ONE_AT_A_TIME), quick)

    endpoint.respond = endpoint.describe
    assert make_profiles(small_class, endpoint.settings(), quick).summary.cached == 10


@pytest.mark.parametrize("header", [lambda: "1.2", lambda: formatdate(time.time() + 2.2, usegmt=True)])
def test_retry_after_is_honoured(small_class, endpoint, quick, header):
    times = []

    def respond(body):
        times.append(time.monotonic())
        return (429, {"Retry-After": header()}, "slow down") if len(times) == 1 else endpoint.describe(body)

    endpoint.respond = respond
    assert make_profiles(small_class, endpoint.settings(ONE_AT_A_TIME), quick).summary.generated == 19
    assert times[1] - times[0] > 1.1


def test_one_429_holds_back_every_request(small_class, endpoint, quick):
    times = []

    def respond(body):
        times.append(time.monotonic())
        if next(turns) == 0:
            return 429, {"Retry-After": "1"}, "slow down"
        time.sleep(0.2)
        return endpoint.describe(body)

    endpoint.respond, turns = respond, itertools.count()
    make_profiles(small_class, endpoint.settings({"endpoint.concurrency": 3}), quick)
    assert sum(moment < times[0] + 1 for moment in times) <= 3


def test_a_run_that_fails_too_often_stops_early(school, endpoint, quick):
    endpoint.respond = lambda _: endpoint.say("no JSON")
    with pytest.raises(DllmError, match=r"^8 of 1\d\d prompts"):
        make_profiles(read_dataset(school), endpoint.settings(ONE_AT_A_TIME), quick)
    assert (len(endpoint.requests), quick.embedded) == (8 * 3, [])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((401, {}, "sesame is no key"), r"401.*\[key\] is no key"),
        ((429, {"Retry-After": "86400"}, ""), "wait of 86400 seconds"),
        ((503, {}, "busy"), "503"),
        ((200, {}, "a home page"), "didn't send a chat completion"),
    ],
)
def test_a_refusal_is_explained(small_class, endpoint, quick, monkeypatch, response, message):
    monkeypatch.setenv("DLLM_ENDPOINT_KEY", "sesame")
    endpoint.respond = lambda _: response
    with pytest.raises(DllmError, match=message):
        make_profiles(small_class, endpoint.settings({"endpoint.retries": 1}), quick)


def test_a_time_out_is_retried_and_then_explained(small_class, endpoint, quick):
    endpoint.respond = lambda body: time.sleep(1) or endpoint.describe(body)
    settings = endpoint.settings(ONE_AT_A_TIME | {"endpoint.timeout": 0.2, "endpoint.retries": 1})
    with pytest.raises(DllmError, match="Timeout"):
        make_profiles(small_class, settings, quick)
    assert endpoint.asked[0] == endpoint.asked[1]


def test_a_closed_port_is_explained(small_class, endpoint, quick):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(DllmError, match=f"{url} gave no reply"):
            make_profiles(small_class, endpoint.settings({"endpoint.url": url, "endpoint.retries": 0}), quick)
