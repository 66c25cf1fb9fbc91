import json

import numpy as np
import pytest
from typer.testing import CliRunner

from dllm import DllmError
from dllm.assessment.options import TestOptions
from dllm.assessment.replay import Recording, first_attempts
from dllm.cli.main import app
from dllm.data.dataset import Responses
from dllm.evaluation.adaptive import FOLDS, replay_tests, split_fold
from dllm.evaluation.adaptive_simulation import simulate_tests


def test_every_student_is_held_out_once(demo_dataset):
    folds = [split_fold(demo_dataset, fold) for fold in range(FOLDS)]
    assert sorted(name for _, held_out in folds for name in held_out.students) == list(demo_dataset.students)
    assert all(train.students.intersection(held_out.students).empty for train, held_out in folds)


def test_only_first_attempts_count():
    responses = Responses(np.array([0, 0, 0, 1]), np.array([4, 2, 4, 4]), np.array([1, 0, 0, 0], bool), np.arange(4.0))
    firsts = first_attempts(responses)
    assert (firsts.exercise.tolist(), firsts.correct.tolist()) == ([2, 4, 4], [False, True, False])


@pytest.mark.parametrize("selector", ["variance", "fisher", "kl", "score"])
def test_many_at_once_get_the_tests_that_each_would_alone(demo_dataset, demo_model, selector):
    responses, ids = demo_dataset.responses.of_students(np.arange(6)), np.array(demo_model.pool.ids)
    responses = responses[np.random.default_rng(0).random(len(responses)) < (responses.student + 1) / 7]
    recording = Recording.of(responses, np.random.default_rng(0).random(len(responses)))
    options = {"selector": selector, "variety": 0, "precision": 0.11, "exclusive": [ids[:20].tolist()]}
    sitting = recording.sitting(demo_model.pool, TestOptions(**options), np.random.default_rng(0))
    list(sitting.run(recording.respond))
    assert len(set(sitting.lengths)) > 2
    for student, (exercise, correct, recorded) in enumerate(zip(*list(vars(recording).values())[:3], strict=True)):
        answers = dict(zip(ids[exercise[recorded]].tolist(), correct[recorded], strict=True))
        targets = recording.targets.exercise[recording.targets.student == student]
        assert not set(answers) & set(ids[targets])
        test, asked = demo_model.start_test(exercises=list(answers), **options), []
        while (name := test.next_exercise()) is not None:
            asked.append(name)
            test.answer(name, answers[name])
        assert asked == ids[sitting.asked[student, : sitting.lengths[student]]].tolist()
        expected = sitting.predict(np.full_like(targets, student), targets)
        np.testing.assert_allclose(test.predict(ids[targets]), expected, atol=1e-5)


def test_more_questions_predict_better(demo_dataset, demo_model):
    options = TestOptions(min_questions=20, seed=0)
    result = replay_tests(demo_model.pool, options, demo_dataset.responses, lengths=(2, 20))
    assert result["after"]["2"]["auc"] < result["after"]["20"]["auc"] == result["auc"]
    assert (result["length"], result["success"]) == (20, 0)


def test_a_simulations_figures_agree_with_each_other(demo_model):
    tests = simulate_tests(demo_model.pool, TestOptions(precision=0.1, max_questions=40, seed=0), 1000)
    summary = tests.summary()
    assert tests.exposure.sum() == pytest.approx(summary["length"])
    assert summary["shortest"] < summary["longest"]
    assert sum(summary["stops"].values()) == pytest.approx(1)
    assert summary["coverage"] == pytest.approx(0.9, abs=0.04)
    assert summary["error"] == pytest.approx(summary["standard_error"], rel=0.2)


def test_variety_lowers_exposure(demo_model):
    same, varied = (simulate_tests(demo_model.pool, TestOptions(variety=v, seed=0), 300).summary() for v in (0, 1))
    assert same["greatest_exposure"] == 1
    assert varied["overlap"] < same["overlap"]


def test_the_command_prints_figures_and_writes_a_page(demo_model_folder, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["simulate", str(demo_model_folder), "--students", "50", *map(str, arguments)])

    result = run("--json", "--out", tmp_path / "plots.html", "--set", "max_questions=4")
    assert json.loads(result.stdout)["length"] == 4
    page = (tmp_path / "plots.html").read_text()
    assert "4.0 questions" in page and "<svg" in page and "://" not in page
    assert "Exposure" in run().stdout
    assert isinstance(run("--out", tmp_path / "responses.csv").exception, DllmError)
