from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.data.splits import default_split, split_responses, with_noise


@pytest.fixture(scope="module")
def tables():
    return simulate(SimulationSettings(students=100, answers=40, ordered=True)).tables


@pytest.fixture(scope="module")
def dataset(tables):
    return read_dataset(tables)


@pytest.fixture(scope="module")
def responses(dataset):
    return dataset.responses


def split(dataset, name, seed=0):
    return split_responses(dataset, name, np.random.default_rng(seed))


def pairs(responses):
    return set(zip(responses.student, responses.exercise, strict=True))


@pytest.mark.parametrize("name", ["random", "forward", "students", "exercises"])
def test_every_response_has_one_place_and_no_test_answer_is_revealed(dataset, responses, name):
    parts = split(dataset, name)
    train, validation, test, revealed = map(pairs, (parts.train, parts.validation, parts.test, parts.revealed))
    assert train | validation | test | revealed == pairs(responses)
    assert not test & (train | validation | revealed)
    assert not train & (validation | revealed)


def test_random_is_seven_one_two_and_forgets_the_order(dataset):
    parts = split(dataset, "random")
    assert (len(parts.train), len(parts.validation), len(parts.test)) == (2800, 400, 800)
    assert not parts.train.ordered
    assert pairs(parts.test) == pairs(split(dataset, "random").test) != pairs(split(dataset, "random", 1).test)


def test_responses_keep_their_part_of_a_random_split_as_the_log_grows(tables, dataset):
    def trained_on(dataset):
        train = split(dataset, "random").train
        return set(zip(dataset.students[train.student], train.exercise, strict=True))

    before = trained_on(read_dataset(tables | {"responses": tables["responses"].query("student > 's005'")}))
    assert len(before - trained_on(dataset)) < 0.01 * len(before)


def test_repeats_are_split_independently():
    frame = pd.DataFrame({"student": "s", "exercise": ["a", "b"] * 500, "correct": 1, "order": range(1000)})
    assert np.bincount(split(read_dataset(frame), "random").test.exercise) == pytest.approx([100, 100], abs=25)


def test_forward_tests_each_students_last_fifth(dataset):
    parts = split(dataset, "forward")
    assert (parts.train.time.max(), parts.revealed.time.max(), parts.test.time.min()) == (27, 31, 32)


@pytest.mark.parametrize("sittings", [2, 3, 4])
def test_a_log_of_a_few_sittings_is_cut_within_them(dataset, sittings):
    time = dataset.responses.time * sittings // 40
    parts = split(replace(dataset, responses=replace(dataset.responses, time=time).sorted()), "forward")
    assert (len(parts.train), len(parts.validation), len(parts.test)) == (2800, 400, 800)
    assert parts.train.time.max() <= parts.validation.time.min() <= parts.test.time.min() == sittings - 1


@pytest.mark.parametrize(("name", "column"), [("students", "student"), ("exercises", "exercise")])
def test_a_fifth_is_held_out_whole(dataset, responses, name, column):
    parts = split(dataset, name)
    held_out = set(getattr(parts.test, column))
    assert len(held_out) == len(set(getattr(responses, column))) // 5
    assert not held_out & {*getattr(parts.train, column), *getattr(parts.validation, column)}


def test_the_default_follows_the_log(responses):
    assert (default_split(responses), default_split(responses.without_order())) == ("forward", "random")


def test_noise_adds_right_and_wrong_answers_in_proportion(responses):
    noisy = with_noise(responses, 0.15, "add", np.random.default_rng(0))
    assert len(noisy) == 4600
    assert noisy.correct.sum() - responses.correct.sum() == round(0.15 * responses.correct.sum())
    assert pairs(responses) < pairs(noisy)


def test_flipping_changes_that_share(responses):
    assert (with_noise(responses, 0.1, "flip", np.random.default_rng(0)).correct != responses.correct).sum() == 400


def test_an_undated_log_with_a_few_later_answers_is_not_split_by_time(responses):
    mostly_undated = replace(responses, time=np.where(responses.student < 5, responses.time, 0)).sorted()
    assert mostly_undated.ordered
    assert default_split(mostly_undated) == "random"
