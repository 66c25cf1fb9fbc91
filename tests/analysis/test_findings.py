"""False alarms and power, in simulated classes whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.reports import CLASSES, Class, measure, simulate_class, train
from dllm.analysis.answers import JudgedAnswers
from dllm.analysis.comparison import Comparison
from dllm.analysis.exercises import FLAT, MISFIT, review_exercises
from dllm.analysis.keys import find_faults
from dllm.analysis.standing import SECURE, UNSURE, Standing


def rates(kind, classes):
    return pd.DataFrame([measure(kind, seed) for seed in range(50, 50 + classes)])


def test_one_ability_gives_few_weaknesses_and_wrong_keys_are_found():
    found = pd.concat(
        [
            rates(Class(concepts=4, flipped=2, distractors=2, discrimination_sd=0.5), 2),
            rates(Class(concepts=8, flipped=2, distractors=2, guess=0.25, impact=1), 2),
        ]
    )
    assert found["told of a weakness"].max() <= 0.05
    assert found["wrong keys found"].mean() >= 0.9
    assert found["sound keys accused"].mean() <= 0.02
    assert found["misfits"].mean() <= 0.02
    assert found["fair exercises accused"].mean() <= 0.02


@pytest.mark.full
@pytest.mark.parametrize("label", [label for label in CLASSES if label.startswith("one ability")])
def test_the_same_holds_in_many_classes(label):
    found = rates(CLASSES[label], 12)
    assert found["told of a weakness"].max() <= 0.05
    assert found["sound keys accused"].mean() <= 0.02
    assert not found["wrong keys found"].mean() < 0.9


@pytest.fixture(scope="module")
def uneven():
    simulated = simulate_class(Class(400, 48, 4, weak=60, biased=3, impact=0.7), 0)
    table = simulated.tables["responses"]
    coin, backwards = table["exercise"] == "e0001", table["exercise"] == "e0002"
    table.loc[coin, "correct"] = np.random.default_rng(0).integers(2, size=400)
    rank = table[~backwards].groupby("student")["correct"].sum().rank(pct=True).to_numpy()
    table.loc[backwards, "correct"] = ((rank > 0.3) & (rank < 0.85)).astype(int)
    return simulated, train(simulated)


def test_real_weaknesses_are_named_and_practised_first(uneven):
    _, model = uneven
    standing = Standing.of(model, np.arange(400), 0.7, np.ones(48, bool))
    assert standing.weak[:60, 0].mean() > 0.4  # In a student who guesses at everything, none can show.
    assert standing.weak[:60, 0].sum() > 0.8 * standing.weak.sum()
    assert (standing.level[standing.weak] != SECURE).all()
    assert all(standing.weak[each, standing.suggestions[each][0]] for each in np.flatnonzero(standing.weak.any(axis=1)))


def test_full_marks_on_a_concept_need_no_practice(uneven):
    standing = Standing.of(uneven[1], np.arange(400), 0.95, np.ones(48, bool))
    student, concept = np.nonzero((standing.right == 12) & (standing.mastery.p_mastered < 0.25))
    assert len(student)
    assert (standing.level[student, concept] == UNSURE).all()
    assert not any(own in standing.suggestions[each] for each, own in zip(student, concept, strict=True))


def test_a_hard_exercise_is_more_suspect_among_easy_ones():
    model = train(simulate_class(Class(30, 20, 2), 0))
    bank, trust = model.bank, np.ones(20)
    answers = JudgedAnswers.of(bank, model.dataset.responses, trust)
    hardest = int(bank.exercises.difficulty.argmax())

    def suspicion(others):
        difficulty = bank.exercises.difficulty.clone()
        difficulty[hardest % 2 :: 2] += others
        moved = replace(bank, exercises=replace(bank.exercises, difficulty=difficulty))
        return find_faults(moved, answers, trust).wrong_key[hardest]

    assert suspicion(-1) > suspicion(0) > suspicion(1)


def test_biased_exercises_and_misfits_are_found_though_one_group_is_abler(uneven):
    simulated, model = uneven
    dataset = replace(model.dataset, roster=pd.DataFrame({"group": simulated.groups}, model.students))
    review = review_exercises(model.bank, dataset)
    found = review.groups[review.groups["differs"]]
    assert simulated.biased[found["exercise"]].sum() >= 2
    assert (~simulated.biased[found["exercise"]]).sum() <= 1
    real = found[simulated.biased[found["exercise"]]]
    assert ((real["gap"] > 0) == (real["group"] == "A")).all()
    assert {position: finding for position, finding in enumerate(review.findings) if finding} == {1: FLAT, 2: MISFIT}
    low, correlation, high = review.correlations
    assert (low < correlation).all() and (correlation < high).all()
    assert abs(correlation[1]) < 0.15 < 0.3 < np.median(correlation)


@pytest.mark.parametrize("groups", [["A"], [None], ["A", "", None], list("ABCDE"), [str(n) for n in range(400)]])
def test_any_group_column_gives_no_false_findings_or_crash(uneven, groups):
    _, model = uneven
    column = pd.Series(np.resize(np.array(groups, object), 400), model.students, dtype="str")
    review = review_exercises(model.bank, replace(model.dataset, roster=column.to_frame("group")))
    assert not review.groups["differs"].any()
    assert len(review.groups) == (5 * 47 if len(groups) == 5 else 0)


def test_a_planted_slip_and_guess_are_listed(uneven):
    _, model = uneven
    responses = model.dataset.responses
    marks = responses.correct.reshape(400, 48).copy()
    (worst, *_, best), (hardest, *_, easiest) = marks.sum(axis=1).argsort(), marks.sum(axis=0).argsort()
    marks[best, easiest], marks[worst, hardest] = False, True
    dataset = replace(model.dataset, responses=replace(responses, correct=marks.ravel()))
    listed = review_exercises(model.bank, dataset).unexpected
    assert {(best, easiest, False), (worst, hardest, True)} <= set(
        listed.iloc[:, :3].itertuples(index=False, name=None)
    )
    assert len(listed) < 0.03 * marks.size


def test_concepts_are_said_to_help_only_where_they_do():
    level, uneven = (train(simulate_class(Class(own_share=share), 0)) for share in (0, 0.7))
    assert Comparison.of(level, keep_copies=False).gain_from_concepts.low < 0
    assert Comparison.of(uneven, keep_copies=False).gain_from_concepts.low > 0
