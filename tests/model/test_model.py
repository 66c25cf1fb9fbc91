import numpy as np
import pandas as pd
import pytest

import dllm
from dllm.data.demo import demo_tables

BANK_ALONE = {"recipe": "bank", "bank.content": False}


@pytest.fixture(scope="module")
def log():
    return demo_tables()["responses"]


def test_predictions_keep_the_pairs_and_their_order(demo_model, log):
    pairs = log.sample(50, random_state=0)[["student", "exercise"]].assign(note="kept").reset_index(drop=True)
    found = demo_model.predict(pairs)
    assert found.drop(columns="probability").equals(pairs)
    assert found["probability"].between(0, 1, inclusive="neither").all()
    assert np.allclose(demo_model.predict(pairs[::-7])["probability"], found["probability"][::-7], atol=1e-5)


def test_no_pairs_and_no_responses_give_empty_tables(demo_model, log):
    assert list(demo_model.predict(log[["student", "exercise"]][:0])) == ["student", "exercise", "probability"]
    assert demo_model.diagnose(log[:0]).empty


def test_diagnosis_has_every_student_and_concept_and_rests_on_every_response(demo_model, log):
    table = demo_model.diagnose()
    assert list(table) == ["student", "concept", "mastery", "low", "high", "answers", "p_mastered", "concept_name"]
    assert len(table) == log["student"].nunique() * len(demo_model.curriculum.concepts)
    assert ((table["low"] < table["mastery"]) & (table["mastery"] < table["high"])).all()
    counts = log.merge(demo_tables()["q_matrix"]).value_counts(["student", "concept"])
    assert table.set_index(["student", "concept"])["answers"][counts.index].tolist() == counts.tolist()
    assert demo_model.bank.answers.sum() == len(log)


def test_a_new_student_with_a_known_ones_answers_is_the_same_student(demo_model, log):
    own = log[log["student"] == "s007"]
    twin = own.assign(student="007")
    assert set(demo_model.diagnose(twin)["student"]) == {"007"}
    assert np.allclose(demo_model.diagnose(twin)["mastery"], demo_model.diagnose(students=["s007"])["mastery"])
    assert np.allclose(demo_model.predict(twin, twin)["probability"], demo_model.predict(own)["probability"])


def test_responses_add_to_a_history_and_one_already_held_counts_once(demo_model, log):
    own = log[log["student"] == "s007"]
    before = demo_model.diagnose(students=["s007"])
    pd.testing.assert_frame_equal(demo_model.diagnose(own[:20]), before)
    unseen = demo_model.curriculum.exercises.index.difference(own["exercise"])[:30]
    after = demo_model.diagnose(pd.DataFrame({"student": "s007", "exercise": unseen, "correct": 1}))
    assert (after["answers"] >= before["answers"]).all()
    assert after["mastery"].mean() > before["mastery"].mean() + 0.03


def test_a_test_starts_from_the_diagnosis(demo_model, log):
    expected = demo_model.diagnose(students=["s007"])["mastery"]
    own = log.loc[log["student"] == "s007", ["exercise", "correct"]]
    for test in (demo_model.start_test("s007"), demo_model.start_test(responses=own)):
        assert np.allclose(test.mastery()["mastery"], expected, atol=1e-4)


def test_what_it_cannot_answer_is_explained(demo_model, log):
    with pytest.raises(dllm.DllmError, match="exercise 'nope'"):
        demo_model.predict(pd.DataFrame({"student": ["s001"], "exercise": ["nope"]}))
    with pytest.raises(dllm.DllmError, match="between 0 and 1"):
        demo_model.diagnose(threshold=70)
    with pytest.raises(dllm.DllmError, match="several students"):
        demo_model.start_test(responses=log)


def test_shuffled_rows_change_nothing_and_new_names_next_to_nothing(log):
    tables = demo_tables()
    expected = dllm.train(tables, **BANK_ALONE).diagnose()
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    pd.testing.assert_frame_equal(dllm.train(shuffled, **BANK_ALONE).diagnose(), expected)

    def backwards(table):
        names = table.columns.intersection(["student", "exercise", "concept", "prerequisite"])
        return table.assign(**{name: table[name].str[::-1] for name in names})

    renamed = backwards(dllm.train({name: backwards(table) for name, table in tables.items()}, **BANK_ALONE).diagnose())
    both = expected.merge(renamed, on=["student", "concept"])
    assert (both["mastery_x"] - both["mastery_y"]).abs().mean() < 0.01


@pytest.mark.parametrize("ordered", [False, True])
def test_a_small_odd_class_gives_sensible_values(ordered):
    rng = np.random.default_rng(0)
    rows = [(f"s{s}", f"e{e}", rng.random() < (s + 0.5) / 18, e) for s in range(18) for e in range(12)]
    rows += [(name, f"e{e}", name == "ace", e) for name in ("ace", "lost") for e in range(12)] + [
        ("s3", "once", True, 12)
    ]
    log = pd.DataFrame(rows, columns=["student", "exercise", "correct", "order"])
    q_matrix = [(f"e{e}", f"c{e % 3}") for e in range(12)] + [("once", "c0"), ("unasked", "never")]
    tables = {"responses": log if ordered else log.drop(columns="order")}
    model = dllm.train(tables | {"q_matrix": pd.DataFrame(q_matrix, columns=["exercise", "concept"])})

    table = model.diagnose().set_index(["student", "concept"])
    assert table[["low", "mastery", "high"]].stack().between(0, 1, inclusive="neither").all()
    assert table.loc[("ace", "c1"), "mastery"] > 0.8 > 0.2 > table.loc[("lost", "c1"), "mastery"]
    width = (table["high"] - table["low"]).groupby("concept").mean()
    assert width.idxmax() == "never"
    pairs = pd.MultiIndex.from_product([["lost", "stranger", "ace"], ["e0", "once", "unasked"]], names=list(log)[:2])
    chances = model.predict(pairs.to_frame(index=False))["probability"].to_numpy().reshape(3, 3)
    assert (np.diff(chances, axis=0) > 0).all()


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_the_smallest_logs_still_give_a_model(rows):
    model = dllm.train(pd.DataFrame({"student": "a", "exercise": range(rows), "correct": 1}), **{"network.epochs": 2})
    assert model.diagnose()["mastery"].item() > 0.5
