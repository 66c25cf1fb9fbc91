import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dllm.errors import DllmError
from dllm.profiles import cache, logs
from dllm.profiles.cache import Cache, forget_students
from dllm.profiles.parts import digests, list_parts, location, read_part
from dllm.profiles.stage import ProfileSettings, make_profiles

TEMPLATE = ProfileSettings(engine="template")


@pytest.fixture(params=["disk", "s3"])
def storage(request, monkeypatch, tmp_path, dllm_home):
    root = request.getfixturevalue("s3_bucket") if request.param == "s3" else str(tmp_path)
    monkeypatch.setenv("DLLM_STORAGE", root)
    yield root
    assert not list(dllm_home.iterdir())


def held(column):
    """That column's values in all of the cache's files."""
    tables = map(read_part, list_parts(location(), recursive=True))
    return [value for table in tables if column in table.column_names for value in table[column].to_pylist()]


def test_another_machine_finds_the_profiles(storage, small_class, endpoint, quick, monkeypatch, tmp_path_factory):
    first = make_profiles(small_class, endpoint.settings(), quick)
    monkeypatch.setenv("DLLM_HOME", str(tmp_path_factory.mktemp("elsewhere")))
    second = make_profiles(small_class, endpoint.settings(), quick)

    assert location() == f"{storage}/profiles-v2"
    assert (second.summary.generated, second.summary.embedded) == (0, 0)
    np.testing.assert_array_equal(first.students, second.students)
    assert not held("exercise"), "no copy of the log is left"


def test_a_forgotten_student_is_gone_from_every_day_and_model(storage, small_class, endpoint, quick):
    responses = small_class.responses
    yesterday = replace(small_class, responses=responses[(responses.student != 9) | (responses.exercise < 8)])
    texts = {make_profiles(day, endpoint.settings(), quick).student_texts[9] for day in (small_class, yesterday)}
    make_profiles(small_class, endpoint.settings({"model": "other"}), quick)
    before = held("result")
    assert len(texts) == 2 and all(text.encode() in before for text in texts)

    assert forget_students(["pupil09", "a stranger"]) == 5  # three replies, and a vector for each of two texts

    assert len(held("result")) == len(before) - 5
    assert not {text.encode() for text in texts} & set(held("result"))
    assert not set(digests(texts)) & set(held("key")) and digests(["pupil09"])[0] not in held("owner")
    assert forget_students(["pupil09"]) == 0
    # pupil19 has the same record, so it is asked for again in their name. Nobody else's is.
    rest = replace(small_class, responses=responses[responses.student != 9])
    summary = make_profiles(rest, endpoint.settings(), quick).summary
    assert sum('"student"' in prompt for prompt in endpoint.asked[-summary.generated :]) == 1
    assert digests(["pupil09"])[0] not in held("owner") and digests(["pupil19"])[0] in held("owner")


def test_forgetting_needs_no_cache_and_templates_hold_no_one(storage, small_class, quick):
    assert forget_students(["pupil09"]) == 0
    make_profiles(small_class, TEMPLATE, quick)
    assert set(held("owner")) == {None}


def test_forgetting_reaches_what_a_killed_job_left(small_class):
    with logs.streamed_prompts(small_class, [np.arange(20)]) as (inputs,):
        torn = Path(location("logs"), ".draft", "0.parquet")
        torn.parent.mkdir()
        torn.write_bytes(b"PAR1 and then the power went")

        assert forget_students(["pupil03"]) == 9
        assert len(held("exercise")) == 19 * 9 and not torn.exists()
        with pytest.raises(DllmError, match=r"erased.*run again"):
            inputs()


def test_an_abandoned_log_is_deleted_in_time(small_class, monkeypatch):
    with logs.streamed_prompts(small_class, [np.arange(20)]):
        with logs.streamed_prompts(small_class, []):
            assert held("exercise")
        monkeypatch.setattr(logs, "ABANDONED_AFTER_SECONDS", 0)
        with logs.streamed_prompts(small_class, []):
            assert not held("exercise")


def test_erasures_that_race_bring_no_one_back(storage, monkeypatch):
    ids = ["ann", "bob", "cy"]
    Cache("job").write(digests(ids), digests(ids), [name.encode() for name in ids])
    write = cache.write_part

    def write_once_another_has_finished(*arguments):
        monkeypatch.setattr(cache, "write_part", write)
        forget_students(["bob"])
        write(*arguments)

    monkeypatch.setattr(cache, "write_part", write_once_another_has_finished)
    assert forget_students(["ann"]) == 1
    assert held("result") == [b"cy"]


def test_the_oldest_result_holds_even_after_an_erasure():
    store, keys = Cache("job"), digests(["a", "b"])
    store.write(keys, digests(["ann", "bob"]), [b"first", b"bob's"])
    store.write(keys[:1], digests(["ann"]), [b"second"])
    forget_students(["bob"])

    assert [(rows.tolist(), results) for rows, results in store.read(keys)] == [([0], [b"first"])]


def test_runs_may_race(small_class, endpoint, quick):
    endpoint.respond = lambda _: endpoint.say(f'{{"reasoning": "", "summary": "{time.monotonic_ns()}"}}')
    with ThreadPoolExecutor(3) as threads:
        raced = list(threads.map(lambda _: make_profiles(small_class, endpoint.settings(), quick), range(3)))
    later = [make_profiles(small_class, endpoint.settings(), quick) for _ in range(2)]

    assert all(all(profiles.student_texts) for profiles in raced)
    assert later[0].student_texts == later[1].student_texts and later[0].summary.generated == 0


@pytest.mark.parametrize("damage", [lambda _: b"junk" * 100, lambda data: data[:5000] + b"junk" + data[5004:]])
def test_a_damaged_part_is_named(small_class, quick, damage):
    make_profiles(small_class, TEMPLATE, quick)
    (part,) = map(Path, list_parts(location(), recursive=True))
    part.write_bytes(damage(part.read_bytes()))

    with pytest.raises(DllmError, match=rf"(?s){part}.*delete it"):
        make_profiles(small_class, TEMPLATE, quick)
