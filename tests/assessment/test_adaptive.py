import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dllm
from dllm import DllmError
from dllm.assessment.advice import ready_to_practise
from dllm.assessment.options import Selection
from dllm.assessment.selectors import SELECTORS

ANALYTIC = [name for name in SELECTORS if name != "learned"]


@pytest.mark.parametrize("selector", ANALYTIC)
def test_a_test_is_rebuilt_from_its_options_and_answers(model, selector):
    test, told = model.start_test("s003", selector=selector, min_questions=12, max_questions=12), []
    stored = json.dumps(test.options.model_dump())
    while (exercise := test.next_exercise()) is not None:
        again = model.start_test("s003", **json.loads(stored))
        for earlier in told:
            again.answer(*earlier)
        assert (again.next_exercise(), again.why) == (exercise, test.why)
        assert SELECTORS[selector].purpose in test.why
        told.append((exercise, len(told) % 3 > 0))
        test.answer(*told[-1])
    assert (len(dict(told)), test.stop_reason, test.why) == (12, "length", "")


@pytest.mark.parametrize("selector", [name for name in ANALYTIC if name != "random"])
def test_a_selector_learns_more_than_a_random_order(model, sit, selector):
    def doubt(selector, seed):
        test = model.start_test(selector=selector, min_questions=12, max_questions=12, seed=seed)
        sit(test, seed)
        return test._sitting.by_concept()[1].mean()

    assert sum(doubt(selector, seed) - doubt("random", seed) for seed in range(20)) < 0


def test_classmates_get_different_tests_unless_variety_is_off(model, sit):
    assert len({tuple(sit(model.start_test(seed=seed))) for seed in range(8)}) == 8
    assert len({tuple(sit(model.start_test(seed=seed, variety=0))) for seed in range(8)}) == 1


@pytest.mark.parametrize(
    ("options", "lengths", "reason"),
    [
        ({"max_questions": 3}, [3], "length"),
        ({"min_questions": 30, "max_questions": 30, "precision": 1, "min_information": 1}, [30], "length"),
        ({"precision": 1}, [5], "precision"),
        ({"precision": 1, "min_questions": 0}, [0], "precision"),
        ({"precision": 0.11, "max_questions": 99}, range(6, 99), "precision"),
        ({"precision": None, "confidence": 0.9, "threshold": 0.3, "max_questions": 99}, range(5, 99), "decided"),
        ({"precision": None, "min_information": 0.05, "max_questions": 99}, range(6, 99), "uninformative"),
        ({"exercises": ["e001", "e002"]}, [2], "exhausted"),
        ({"max_seconds": 100, "usual_seconds": 30}, [3], "time"),
    ],
)
def test_stopping(model, sit, options, lengths, reason):
    test = model.start_test(seed=0, **options)
    assert len(sit(test)) in lengths
    assert test.stop_reason == reason
    table = test.mastery()
    if reason == "precision":
        assert (table["high"] - table["low"]).mean() / 3.29 <= options["precision"]
    if reason == "decided":
        assert ((table["p_mastered"] - 0.5).abs() >= 0.4).all()


def test_a_skip_is_no_evidence(model):
    test = model.start_test(max_questions=8, precision=1)
    before, skipped = test.mastery(), set()
    while (exercise := test.next_exercise()) is not None:
        skipped.add(exercise)
        test.skip(exercise)
    pd.testing.assert_frame_equal(test.mastery(), before)
    assert (len(skipped), test.stop_reason) == (8, "length")


@pytest.mark.parametrize("correct", ["no", "1", None, 2, 0.5, float("nan"), [True], np.array([1, 0])])
def test_only_right_or_wrong_is_an_answer(model, correct):
    test = model.start_test()
    exercise = test.next_exercise()
    with pytest.raises(DllmError, match="True or False"):
        test.answer(exercise, correct)
    assert test.next_exercise() == exercise


def test_answers_that_cant_count_are_refused(model):
    test = model.start_test(exercises=["e001", "e002", "e003"])
    test.answer("e001", np.True_)
    for exercise, cause in {"e001": "asked already", "e004": "may ask", "e999": "doesn't know"}.items():
        with pytest.raises(DllmError, match=cause):
            test.answer(exercise, True)
    with pytest.raises(DllmError, match="seconds"):
        test.answer("e002", True, seconds=-1)
    test.finish()
    with pytest.raises(DllmError, match=r"ended \(finished\)"):
        test.skip("e002")
    assert test.next_exercise() is None


def test_an_aimed_test_measures_its_concepts(model, sit):
    options = {"min_questions": 10, "max_questions": 10, "uncertain_above": 0.1, "seed": 0}
    aimed, broad = (model.start_test(concepts=aim, **options) for aim in (["c2"], None))
    assert aimed.uncertain() == ["c2"]
    assert model.curriculum.q_matrix[model.curriculum.positions(sit(aimed))][:, [1]].sum() == 10
    sit(broad)
    assert aimed._sitting.by_concept()[1][0, 1] < broad._sitting.by_concept()[1][0, 1]


def test_practice_is_weak_concepts_whose_prerequisites_are_in_place(demo_model, sit):
    weak, strong = demo_model.start_test(seed=0), demo_model.start_test(seed=0)
    sit(weak, chance=0), sit(strong, chance=1)
    curriculum = demo_model.curriculum
    assert set(weak.practice()) == set(curriculum.concepts.index[curriculum.prerequisites.sum(axis=0) == 0])
    assert strong.practice() == []


def test_concepts_that_require_each_other_are_still_advised(model):
    links = sparse.csr_array(([1.0] * 4, ([0, 1, 1, 3], [1, 0, 2, 4])), shape=(6, 6))
    ready = ready_to_practise(replace(model.curriculum, prerequisites=links), np.array([0, 0, 0, 1, 0, 1]))
    assert ready.tolist() == [True, True, False, False, True, False]


def test_the_smallest_bank_gives_a_test_with_every_selector(sit):
    responses = pd.DataFrame(
        {"student": np.arange(100) // 5, "exercise": np.arange(100) % 5, "correct": np.arange(100) % 3 > 0}
    )
    policy = {"epochs": 1, "pretraining_epochs": 1}
    model = dllm.train(responses, recipe="bayesian-irt", policy=policy)
    for selector in SELECTORS:
        test = model.start_test(selector=selector, min_questions=5)
        assert sorted(sit(test)) == list("01234")
        assert test.mastery()["answers"].tolist() == [5]


@pytest.mark.parametrize("chance", [0, 0.5, 1])
def test_the_belief_stays_sound_through_a_whole_bank(model, sit, chance):
    test = model.start_test(min_questions=120, max_questions=120, max_new_share=1)
    assert len(sit(test, chance=chance)) == 120
    assert test.mastery().eval("0 < low < mastery < high < 1").all()


def test_recalling_answers_rebuilds_a_test_and_barred_exercises_are_passed_over(model):
    test, rebuilt = (model.start_test(seed=1) for _ in range(2))
    for correct in (True, None, False):
        exercise = test.next_exercise()
        test.skip(exercise) if correct is None else test.answer(exercise, correct)
        rebuilt.recall(exercise, correct, None)
    rebuilt.choose(barred=[test.next_exercise()])
    assert rebuilt.next_exercise() not in (None, test.next_exercise())
    rebuilt.choose(barred=model.pool.ids)
    assert rebuilt.stop_reason == "exhausted"
    rebuilt.choose()
    assert rebuilt.next_exercise() == test.next_exercise() and rebuilt.mastery().equals(test.mastery())


def test_a_models_own_selector_stands_unless_another_is_given(model, monkeypatch):
    monkeypatch.setattr(model.pool, "selection", Selection.parse({"selector": "score", "score.cost": 0.5}))
    assert model.start_test().options.selector == "score" and model.start_test(selector="kl").options.selector == "kl"
    assert model.start_test(score={"information": 1}).options.score.cost == 0.5
