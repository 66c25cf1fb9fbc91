import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from dllm import pipeline
from dllm.errors import DllmError
from dllm.evaluation.sweep import trials
from dllm.metrics import auc
from dllm.profiles.stage import run_here
from dllm.runtime.tuning.stage import TuneSettings, shards_by_level

QUICK = {"bank.epochs": 2, "network.epochs": 3}


def run(work, shards, *arguments):
    epochs = []
    return pipeline.THIS_PROCESS.run(partial(work, *arguments), shards, epochs.append), epochs


@pytest.mark.parametrize("given", [QUICK, {"recipe": "dllm-irt", "published.epochs": 2}])
def test_a_trials_score_is_that_of_the_model_which_train_would_give(demo_dataset, given):
    settings = pipeline.TrainSettings.parse(given)
    prepared = pipeline.prepare(demo_dataset, settings)
    bank = settings.bank and run(trials.fit_bank, prepared.shards, settings)[0]
    score, epochs = run(trials.diagnosis, prepared.shards, settings, bank)

    train, rows = prepared.split.train, prepared.split.validation
    tensors = pipeline.fit_and_score(demo_dataset, settings).tensors
    predictor = settings.restore(demo_dataset.curriculum, train.ordered, tensors)
    chances = predictor.predict(train if bank else train[:0], rows.student, rows.exercise)
    assert score == pytest.approx(auc(rows.correct, chances), abs=1e-6)
    assert score in [pytest.approx(epoch.metrics["auc"]) for epoch in epochs]
    assert len({epoch.task for epoch in epochs}) == 1


def test_the_selector_its_weights_and_the_policy_each_move_the_assessment_score(demo_dataset):
    base = {"recipe": "quick"}
    shards = pipeline.prepare(demo_dataset, pipeline.TrainSettings.parse(base)).shards
    bank, _ = run(trials.fit_bank, shards, pipeline.TrainSettings.parse(base))

    def trial(changes):
        return run(trials.assessment, shards, pipeline.TrainSettings.parse(base, changes), bank)

    weights = [{"selection.selector": "score", "selection.score.cost": cost} for cost in (0, 10)]
    scores = [trial(changes)[0] for changes in [{}, *weights]]
    assert len(set(scores)) == 3
    assert min(scores) > 0.6
    policy = {"selection.selector": "learned", "policy": {"epochs": 2, "pretraining_epochs": 1, "batch": 4}}
    _, epochs = trial(policy)
    assert [epoch.number for epoch in epochs] == [1, 2]
    assert epochs[-1].metrics["auc"] != scores[0]


@pytest.mark.parametrize(
    ("kind", "split"), [("diagnosis", "random"), pytest.param("assessment", "forward", marks=pytest.mark.full)]
)
def test_nothing_that_trials_are_given_depends_on_a_test_answer(demo_dataset, kind, split):
    responses = demo_dataset.responses
    once = np.unique(responses.student * 10**6 + responses.exercise, return_index=True)[1]
    responses = replace(responses[np.sort(once)], time=np.arange(len(once), dtype=float))
    dataset = replace(demo_dataset, responses=responses)
    settings = TuneSettings.parse({"sweep": kind, "split": split, "trials": 2, "noise_levels": [0, 0.15]})
    parts = pipeline.prepare(dataset, settings.training).split

    def given_with_flipped(rows):
        flipped = np.isin(responses.student * 10**6 + responses.exercise, rows.student * 10**6 + rows.exercise)
        changed = replace(dataset, responses=replace(responses, correct=responses.correct ^ flipped))
        return pickle.dumps(shards_by_level(changed, settings.start(changed), 1, run_here))

    assert len(parts.test) > 100
    assert given_with_flipped(parts.test) == given_with_flipped(parts.test[:0]) != given_with_flipped(parts.validation)


def test_noise_levels_share_their_validation_rows(demo_dataset):
    sweep = TuneSettings.parse({"recipe": "quick", "grid.bank.factors": [1]}).start(demo_dataset)
    shards = {noise: parts[0] for noise, parts in shards_by_level(demo_dataset, sweep, 1, run_here).items()}
    assert list(shards) == [0, 0.05, 0.1, 0.15]
    for noise, shard in shards.items():
        assert len(shard.train) == pytest.approx((1 + noise) * len(shards[0].train), abs=1)
        assert pickle.dumps(shard.validation) == pickle.dumps(shards[0].validation)


def test_students_with_too_few_answers_for_ten_questions_are_refused(demo_dataset):
    short = replace(demo_dataset, responses=demo_dataset.responses[demo_dataset.responses.places() < 10])
    sweep = TuneSettings.parse({"recipe": "quick", "sweep": "assessment"}).start(short)
    with pytest.raises(DllmError, match="more than 10 exercises"):
        shards_by_level(short, sweep, 1, run_here)
