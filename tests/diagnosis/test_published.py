from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.diagnosis.published.frameworks import FRAMEWORKS
from dllm.diagnosis.published.frameworks.isgcd import dependence
from dllm.diagnosis.published.frameworks.plain import Step
from dllm.diagnosis.published.heads import HEADS
from dllm.diagnosis.published.settings import PublishedSettings
from dllm.diagnosis.published.training import PublishedTask, train_published
from dllm.diagnosis.shard import Semantics, Shard
from dllm.errors import DllmError
from dllm.training.shards import StudentRange

CPU = torch.device("cpu")


def settings(recipe, **more):
    return pipeline.TrainSettings.parse({"recipe": recipe, "published.epochs": 2}, more)


@pytest.fixture(scope="module")
def shard(demo_dataset):
    rng, students = np.random.default_rng(0), len(demo_dataset.students)
    exercises, concepts = demo_dataset.curriculum.q_matrix.shape
    semantics = Semantics(*(rng.normal(size=(n, 8)).astype("f") for n in (students, exercises, exercises, concepts)))
    responses, everyone = demo_dataset.responses.without_order(), StudentRange(0, students, students)
    return Shard(demo_dataset.curriculum, everyone, semantics, responses, responses[:0], None, False, 0)


def task_on(shard, framework, **more):
    torch.manual_seed(0)
    return PublishedTask("test", shard, PublishedSettings(framework=framework, head="ncdm", **more), CPU)


def scrambled(head, width, concepts):
    torch.manual_seed(0)
    module = HEADS[head](width, concepts).double()
    for weight in module.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return module


@pytest.mark.parametrize("head", ["ncdm", "cdmfkc"])
def test_more_mastery_raises_the_chance_on_tested_concepts_only(head):
    module = scrambled(head, 6, 6)
    torch.nn.init.eye_(module.proficiency.weight)  # Each entry of a student's vector is then one concept's mastery.
    student, exercise = torch.randn(2, 500, 6, dtype=torch.double)
    tested = np.random.default_rng(0).random((500, 6)) < 0.4
    before = module(student, exercise, sparse.csr_array(tested))
    for concept in range(6):
        abler = student + torch.eye(6)[concept]
        assert (module.mastery(abler)[:, concept] > module.mastery(student)[:, concept]).all()
        change = (module(abler, exercise, sparse.csr_array(tested)) - before).detach().numpy()
        assert (change[tested[:, concept]] > 0).all()
        assert (change[~tested[:, concept]] == 0).all()


@pytest.mark.parametrize("head", ["irt", "mirt"])
def test_more_ability_raises_the_chance(head):
    module = scrambled(head, 6, 1)
    student, exercise = torch.randn(2, 500, 6, dtype=torch.double)
    abler = student + (module.ability.weight if head == "irt" else torch.eye(6)[torch.randint(6, (500,))])
    tested = sparse.csr_array(np.ones((500, 1)))
    assert (module(abler, exercise, tested) > module(student, exercise, tested)).all()


@pytest.mark.parametrize("framework", ["orcdf", "isgcd", "kcd", "dllm"])
def test_a_hidden_answer_leaves_no_trace_in_the_vectors(shard, framework):
    hidden = np.arange(len(shard.train)) % 10 == 0
    flipped = replace(shard, train=replace(shard.train, correct=shard.train.correct ^ hidden))

    def students(shard, visible):
        return task_on(shard, framework).framework(torch.tensor(visible).float(), Step(0, 1, 0)).students

    assert torch.allclose(students(shard, ~hidden), students(flipped, ~hidden), atol=1e-6)
    assert not torch.allclose(students(shard, hidden), students(flipped, hidden), atol=1e-6)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_parameter_learns(shard, framework):
    task = task_on(shard, framework)
    task(Step(0, 1, 0)).backward()
    assert [name for name, weight in task.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize("part", ["relation", "semantic", "unconditional", "conditional"])
def test_each_ablation_changes_the_loss(shard, part):
    visible = torch.ones(len(shard.train))
    whole, without = (task_on(shard, "dllm", alignment={part: used}).framework for used in (True, False))
    assert whole(visible, Step(0, 1, 0)).loss != without(visible, Step(0, 1, 0)).loss


def test_dependence_is_larger_for_a_copy_than_for_a_stranger():
    first, second = torch.randn(2, 200, 4, generator=torch.Generator().manual_seed(0))
    assert dependence(first, first) > 5 * dependence(first, second) > 0


def test_several_workers_are_refused(shard, monkeypatch):
    with pytest.raises(DllmError, match="'dllm-ncdm' trains on one worker, not 2"):
        settings("dllm-ncdm").check_workers(2)
    monkeypatch.setattr("dllm.diagnosis.published.training.worker_count", lambda: 2)
    with pytest.raises(DllmError, match="one worker"):
        next(train_published(settings("ncdm").published, shard, CPU, print))


def test_only_the_students_part_grows_with_the_students(demo_dataset):
    tensors = pipeline.train(demo_dataset, settings("orcdf-ncdm")).tensors
    personal = {name for name, tensor in tensors.items() if len(demo_dataset.students) in tensor.shape}
    assert personal == {"students.vectors", "students.digests"}


@pytest.mark.parametrize("split", ["forward", "students", "exercises"])
def test_every_split_can_be_scored(demo_dataset, split, capsys):
    order = np.random.default_rng(0).random(len(demo_dataset.responses))
    ordered = replace(demo_dataset, responses=replace(demo_dataset.responses, time=order).sorted())
    metrics = pipeline.fit_and_score(ordered, settings("orcdf-ncdm", split=split, noise=0.1)).metrics
    assert np.isfinite(list(metrics.values())).all()
    assert "intervals" not in capsys.readouterr().err


@pytest.mark.parametrize("recipe", ["ncdm", "lightgcn-cdmfkc", "isgcd-ncdm"])
def test_a_tiny_log_trains_and_a_changed_answer_is_noticed(recipe):
    log = pd.DataFrame({"student": list("aabbcc"), "exercise": list("xyxyxy"), "correct": [1, 1, 1, 0, 0, 0]})
    model = pipeline.train(read_dataset(log), settings(recipe))
    assert model.diagnose()["mastery"].between(0, 1).all()
    pd.testing.assert_frame_equal(model.predict(log, responses=log), model.predict(log))
    with pytest.raises(DllmError, match="can't take new responses"):
        model.predict(log, responses=log[:1].assign(correct=0))


@pytest.mark.full
def test_dllm_beats_plain_ncdm(real_data):
    dataset = read_dataset(real_data("assist0910"))
    plain, dllm = (
        pipeline.fit_and_score(dataset, pipeline.TrainSettings(recipe=recipe, split="random")).metrics["auc"]
        for recipe in ("ncdm", "dllm-ncdm")
    )
    assert dllm > plain
