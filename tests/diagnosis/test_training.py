from dataclasses import replace

import numpy as np
import pytest
import torch

from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.diagnosis.masking import FOLDS, Masking
from dllm.diagnosis.network import NetworkSettings
from dllm.diagnosis.shard import Semantics, Shard
from dllm.diagnosis.task import NetworkTask
from dllm.training import parts
from dllm.training.shards import StudentRange
from dllm.training.workers import ThisProcess

CPU = torch.device("cpu")
QUICK = {"bank.epochs": 2, "network.epochs": 2}


def dataset_of(**settings):
    return read_dataset(simulate(SimulationSettings(exercises=40, concepts=4, answers=15, **settings)).tables)


def shards_of(dataset, cuts):
    rng, students = np.random.default_rng(0), len(dataset.students)
    profiles, *others = (rng.normal(size=(rows, 8)).astype(np.float32) for rows in (students, 40, 40, 4))
    ranges = [StudentRange(start, stop, students) for start, stop in zip([0, *cuts], [*cuts, students], strict=True)]
    log = dataset.responses
    return [
        Shard(
            dataset.curriculum,
            r,
            Semantics(profiles[r.start : r.stop], *others),
            r.take(log),
            log[:0],
            None,
            log.ordered,
            0,
        )
        for r in ranges
    ]


def test_an_ordered_log_hides_everything_after_a_target():
    log = dataset_of(students=50, ordered=True).responses
    visible, target = (rows.numpy() for rows in Masking(log, 0, True, CPU).draw(0, 1, 0))
    assert target.any()
    for student in np.unique(log.student[target]):
        own = log.student == student
        assert log.time[own & visible].max(initial=-1) < log.time[own & target].min()


def test_an_unordered_log_has_each_answer_predicted_once_a_pass():
    masking = Masking(dataset_of(students=50).responses, 0, False, CPU)
    assert set(sum(masking.draw(0, 1, fold).target for fold in range(FOLDS)).tolist()) == {1}


@pytest.mark.parametrize("ordered", [False, True])
def test_hidden_answers_do_not_reach_the_logits(ordered):
    (shard,) = shards_of(dataset_of(students=50, ordered=ordered), [])
    hidden = ~Masking(shard.train, 0, ordered, CPU).draw(0, 1, 0).visible.numpy()
    logits = []
    for train in (shard.train, replace(shard.train, correct=shard.train.correct ^ hidden)):
        torch.manual_seed(0)
        task = NetworkTask(replace(shard, train=train), NetworkSettings(), CPU)
        torch.nn.init.normal_(task.network.read_tallies)
        task.network.register_forward_hook(lambda module, inputs, output: logits.append(output))
        task((0, 1, 0))
    torch.testing.assert_close(*logits)


def test_the_same_seed_gives_the_same_model_and_another_seed_does_not():
    dataset = dataset_of(students=50)
    first, again, other = (
        pipeline.train(dataset, pipeline.TrainSettings.parse(QUICK, {"seed": s}), workers=ThisProcess(gpu=False))
        for s in (1, 1, 2)
    )
    assert first.card.version == again.card.version != other.card.version


@pytest.mark.parametrize("ordered", [False, True])
def test_a_log_taken_in_parts_gives_the_model_of_the_whole(monkeypatch, ordered):
    dataset = dataset_of(students=400, ordered=ordered)
    settings = pipeline.TrainSettings.parse({"bank.epochs": 1, "network.epochs": 1})
    whole = pipeline.train(dataset, settings)
    mastery = whole.diagnose()["mastery"]
    monkeypatch.setattr(parts, "ROWS_AT_ONCE", dict.fromkeys(parts.ROWS_AT_ONCE, 1500))
    in_parts = pipeline.train(dataset, settings)
    assert in_parts.card.metrics == pytest.approx(whole.card.metrics, abs=2e-3)
    np.testing.assert_allclose(in_parts.diagnose()["mastery"], mastery, atol=2e-3)


def test_workers_give_the_gradient_of_one_even_with_uneven_or_empty_shards(ray_session):
    from dllm.runtime.training import RayWorkers

    def gradients(shards, device, report):
        from dllm.diagnosis.calibration.hierarchy import BankSettings, Hierarchy
        from dllm.diagnosis.calibration.task import BankTask
        from dllm.training.loop import Schedule, fit

        found = []
        for shard in shards:
            torch.manual_seed(0)
            hierarchy = Hierarchy(shard, BankSettings(), device)
            bank = BankTask(hierarchy, shard.train, shard.validation, len(shard.students), 0)
            for task in (bank, NetworkTask(shard, NetworkSettings.parse({"alignment.weight": 1}), device)):
                fit(task, Schedule(epochs=1, learning_rate=1e-9), report)
                found.append(torch.cat([weight.grad.flatten().cpu() for weight in task.parameters()]))
        return found

    cases = [
        (dataset_of(students=300), 256),
        (dataset_of(students=300, ordered=True), 128),
        (dataset_of(students=30), 0),
    ]
    alone = ThisProcess().run(gradients, [[shards_of(dataset, [])[0] for dataset, _ in cases]], lambda epoch: None)
    by_worker = list(zip(*(shards_of(dataset, [cut]) for dataset, cut in cases), strict=True))
    torch.testing.assert_close(RayWorkers(2).run(gradients, by_worker, lambda epoch: None), alone, atol=2e-5, rtol=1e-3)
