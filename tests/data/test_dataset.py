import numpy as np
import pytest

from dllm.data.dataset import Responses


def log(student, time):
    return Responses(np.array(student), np.arange(len(student)), np.ones(len(student), bool), np.array(time, float))


def test_answers_at_one_time_have_one_age_and_undated_ones_are_latest():
    responses = log([0, 0, 0, 0, 1, 2, 2, 2], [1, 2, 2, 3, 3, 5, np.nan, np.nan])
    assert responses.ages().tolist() == [3, 1, 1, 0, 0, 2, 0, 0]
    assert np.allclose(responses.progress(), [0, 1 / 4, 1 / 4, 3 / 4, 0, 0, 1 / 3, 1 / 3])


def test_one_time_for_each_student_is_no_order():
    assert not log([0, 0, 1], [1, 1, 2]).ordered
    assert log([0, 0, 1], [1, 2, 2]).ordered


@pytest.mark.parametrize("times", [[1, 2.5, np.nan], [np.nan], [-3.0, 0, 1.7e9], [0, 2.0**60]])
@pytest.mark.parametrize("spread", [1, 2**29])
def test_sorting_ignores_the_order_of_rows(times, spread):
    rng = np.random.default_rng(0)
    time = rng.choice(times, 200)
    responses = Responses(
        rng.integers(5, size=200) * spread, rng.integers(4, size=200) * spread, rng.random(200) < 0.5, time
    )
    expected = responses[np.lexsort((responses.correct, responses.exercise, responses.time, responses.student))]
    np.testing.assert_equal(vars(responses[rng.permutation(200)].sorted()), vars(expected))


def test_some_students_are_renumbered_from_zero():
    some = log([0, 1, 1, 3], [1, 1, 2, 1]).of_students(np.array([1, 2, 3]))
    assert (some.student.tolist(), some.exercise.tolist()) == ([0, 0, 2], [1, 2, 3])
