import json
import pickle
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dllm.data.dataset import Responses
from dllm.data.reading import read_dataset
from dllm.errors import DllmError
from dllm.profiles import evidence, vllm_engine
from dllm.profiles.settings import GPU_EMBEDDER
from dllm.profiles.stage import ProfileSettings, make_profiles

TEMPLATE = ProfileSettings(engine="template")


def test_real_embeddings_carry_ability_and_difficulty(demo_dataset):
    profiles = make_profiles(demo_dataset, TEMPLATE)

    responses = demo_dataset.responses
    for vectors, rows in [(profiles.students, responses.student), (profiles.exercises, responses.exercise)]:
        rates = np.bincount(rows, responses.correct) / np.bincount(rows)
        fitted = vectors @ np.linalg.lstsq(vectors, rates - rates.mean())[0]
        assert np.corrcoef(fitted, rates)[0, 1] > 0.8


def test_shapes_and_scales(demo_dataset, quick):
    profiles = make_profiles(demo_dataset, TEMPLATE, quick)

    exercises, concepts = demo_dataset.curriculum.q_matrix.shape
    assert profiles.students.shape == (len(demo_dataset.students), 32)
    assert profiles.exercises.shape == (exercises, 32)
    assert profiles.concepts.shape == (concepts, 32)
    assert len(profiles.content) == exercises and 32 < profiles.content.shape[1] <= 128
    for vectors, norm in [
        (profiles.students, 32),
        (profiles.exercises, 32),
        (profiles.content, 1),
        (profiles.concepts, 1),
    ]:
        assert vectors.dtype == np.float32
        assert np.abs(vectors.mean(axis=0)).max() < 1e-4
        assert np.square(vectors).sum(axis=1).mean() == pytest.approx(norm, rel=1e-3)


def test_templates_are_labelled_as_templates(small_class, quick):
    profiles = make_profiles(small_class, ProfileSettings(model="some/llm"), quick)

    summary = profiles.summary
    assert (summary.engine, summary.model, summary.prompts, summary.generated) == ("template", None, 0, 0)
    assert "some/llm" not in str(summary)
    assert set(profiles.table(small_class)["written_by"]) == {"template (no language model)"}
    assert profiles.exercise_texts[0] == "Very easy exercise on Fractions, 90% correct."


def test_phrases_are_pooled_by_count(make_dataset, quick):
    answers = {"a": "AAAA", "b": "BBBB", "mostly a": "AAAB"}
    rows = [(student, f"{k}{n}", 1, k) for student, concepts in answers.items() for n, k in enumerate(concepts)]

    a, b, mixed = make_profiles(make_dataset(rows), TEMPLATE, quick).students

    assert np.abs(a - b).max() > 1
    np.testing.assert_allclose(mixed, 0.75 * a + 0.25 * b, atol=1e-4)


def test_each_phrase_is_embedded_once_and_then_cached(small_class, quick):
    first = make_profiles(small_class, TEMPLATE, quick)
    second = make_profiles(small_class, TEMPLATE, quick)

    assert len(quick.embedded) == len(set(quick.embedded)) == first.summary.embedded == first.summary.texts
    assert second.summary.embedded == 0
    np.testing.assert_array_equal(first.students, second.students)
    assert make_profiles(small_class, ProfileSettings(embedder="other"), quick).summary.embedded == first.summary.texts


def test_a_cached_run_imports_nothing_heavy(small_class, quick):
    make_profiles(small_class, TEMPLATE, quick)
    script = """
import pickle, sys
from dllm.profiles.settings import GPU_EMBEDDER
from dllm.profiles.stage import ProfileSettings, make_profiles
make_profiles(pickle.load(sys.stdin.buffer), ProfileSettings(engine="template"))
print({"torch", "ray", "vllm", "sentence_transformers", "huggingface_hub"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(small_class), capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr


def test_content_knows_text_and_options_but_no_answers(make_dataset, quick):
    exercises = {
        "exercise": ["e0", "e1", "e2"],
        "text": ["Pick the prime.", "Pick the prime.", None],
        "options": [json.dumps(["4", "5"]), json.dumps(["7", "9"]), None],
    }
    wrong, right = (
        make_profiles(make_dataset([("s", f"e{e}", c, "k") for e in range(3)], exercises=exercises), TEMPLATE, quick)
        for c in (0, 1)
    )

    assert "Pick the prime.\n7\n9" in quick.embedded
    np.testing.assert_array_equal(wrong.content, right.content)
    np.testing.assert_allclose(np.abs(right.content), [[1], [1], [0]], atol=1e-5)


@pytest.mark.parametrize("kept", [0, 1, 5])
@pytest.mark.parametrize("engine", ["template", "endpoint"])
def test_rows_without_answers(small_class, quick, endpoint, engine, kept):
    settings = endpoint.settings() if engine == "endpoint" else TEMPLATE
    profiles = make_profiles(replace(small_class, responses=small_class.responses[:kept]), settings, quick)

    assert profiles.students.shape == (20, 32) and not profiles.students.any()
    assert profiles.student_texts[1:] == [""] * 19
    assert all(profiles.exercise_texts) and np.isfinite(profiles.exercises).all() and profiles.exercises.any()
    assert profiles.content.shape == (9, 0)


@pytest.mark.parametrize("engine", ["template", "endpoint"])
def test_blocks_change_nothing(school, quick, endpoint, monkeypatch, engine):
    dataset, settings = read_dataset(school), endpoint.settings() if engine == "endpoint" else TEMPLATE
    some = ~np.isin(dataset.responses.student, [0, 1, 50, 119])
    dataset = replace(dataset, responses=dataset.responses[some])
    whole = make_profiles(dataset, settings, quick)
    texts = whole.student_texts, whole.exercise_texts

    monkeypatch.setattr(evidence, "BLOCK_ENTRIES", 33)
    divided = make_profiles(dataset, settings, quick)

    assert (divided.summary.generated, divided.summary.embedded) == (0, 0)
    assert (divided.student_texts, divided.exercise_texts) == texts
    np.testing.assert_array_equal(divided.students, whole.students)


def test_a_template_names_the_most_answered_concepts_first(make_dataset, quick):
    rows = [("s", f"e{k}-{n}", 1, f"k{k:02}") for k in range(30) for n in range(1 + k // 2)]

    (text,) = make_profiles(make_dataset(rows), TEMPLATE, quick).student_texts

    assert re.findall(r"k(\d+)", text) == [f"{k + n:02}" for k in range(28, 4, -2) for n in (0, 1)]


def test_memory_follows_the_log_and_not_students_by_concepts(make_dataset, quick):
    students, concepts = 100_000, 400
    dataset = make_dataset([("s", f"e{k}", 1, f"k{k}") for k in range(concepts)])
    student, random = np.arange(students).repeat(5), np.random.default_rng(0)
    exercise, correct = random.integers(concepts, size=len(student)), random.random(len(student)) < 0.5
    responses = Responses(student, exercise, correct, np.full(len(student), np.nan))
    dataset = replace(dataset, students=pd.RangeIndex(students).astype("str"), responses=responses)

    tracemalloc.start()
    try:
        make_profiles(dataset, TEMPLATE, quick)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < students * concepts * 4 * 0.6


@pytest.mark.parametrize("gpu", [False, True])
@pytest.mark.parametrize("installed", [False, True])
def test_auto_needs_both_vllm_and_a_gpu(quick, monkeypatch, gpu, installed):
    monkeypatch.setattr(vllm_engine, "is_installed", lambda: installed)
    quick.gpu = gpu
    settings = ProfileSettings()

    writing = settings.writing(quick)
    embedder = settings.embedding(writing, quick).model

    if gpu and installed:
        assert (writing.model.engine, writing.model.name[:5], embedder) == ("vllm", "Qwen/", GPU_EMBEDDER)
    else:
        assert (writing, embedder) == (None, "sentence-transformers/all-MiniLM-L6-v2")


def test_a_missing_vllm_is_explained(small_class, quick, monkeypatch):
    monkeypatch.setattr(vllm_engine, "is_installed", lambda: False)
    with pytest.raises(DllmError, match="gpu"):
        make_profiles(small_class, ProfileSettings(engine="vllm"), quick)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"engine": "endpoint", "model": "m"}, "needs the settings"),
        ({"endpoint.url": "http://127.0.0.1/v1"}, "only with engine=endpoint"),
        ({"endpoint.url": "127.0.0.1/v1"}, "URL"),
        ({"endpoint.url": "http://me:word@127.0.0.1/v1"}, "DLLM_ENDPOINT_KEY"),
        ({"endpoint.url": "http://127.0.0.1/v1?key=1"}, "DLLM_ENDPOINT_KEY"),
        ({"vllm.hf_token": "x"}, "HF_TOKEN"),
        ({"vllm.tensor_parallel_size": "two"}, "count of GPUs"),
    ],
)
def test_bad_settings(values, message):
    with pytest.raises(DllmError, match=message):
        ProfileSettings.parse(values)


def test_fitting_vllm_to_other_gpus_keeps_its_replies(quick):
    def job(**arguments):
        return ProfileSettings(engine="vllm", vllm=arguments).writing(quick)

    assert job(tensor_parallel_size=4).gpus == 4
    assert job(tensor_parallel_size=4, gpu_memory_utilization=0.5).identity == job().identity
    assert job(quantization="fp8").identity != job().identity


def test_vllm_arguments_get_their_types():
    settings = ProfileSettings.parse({"vllm.dtype": "float32", "vllm.enforce_eager": "False", "vllm.seed": "3"})
    assert settings.vllm == {"dtype": "float32", "enforce_eager": False, "seed": 3}
