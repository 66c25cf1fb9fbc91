"""How one trial is scored. Like `train_recipe`, these run on every worker, and a trial's shard holds no test row.

A trial reports the `auc` of each pass, and returns that of the model which training kept.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit

from dllm.assessment.pool import Pool
from dllm.bank.bank import Bank
from dllm.data.dataset import Responses
from dllm.diagnosis.blend import Blend
from dllm.diagnosis.inductive import Inductive, opinions
from dllm.diagnosis.network import NetworkSettings
from dllm.diagnosis.predictor import Tensors
from dllm.diagnosis.shard import Shard
from dllm.diagnosis.task import NetworkTask
from dllm.diagnosis.training import reproducible, train_recipe
from dllm.evaluation.adaptive import ShortTests
from dllm.pipeline import TrainSettings
from dllm.policy.task import PolicyTask
from dllm.policy.training import train_policy
from dllm.training.loop import fit
from dllm.training.validation import validation_metrics
from dllm.training.workers import Report


def fit_bank(settings: TrainSettings, shard: Shard, device: torch.device, report: Report) -> Tensors:
    """Trials that don't vary the bank's settings share one bank for each noise level."""
    return train_recipe(settings.model_copy(update={"network": None}), shard, device, report)[0]


def diagnosis(
    settings: TrainSettings, bank: Tensors | None, shard: Shard, device: torch.device, report: Report
) -> float:
    if settings.network is None:
        predictor = settings.restore(shard.curriculum, shard.ordered, train_recipe(settings, shard, device, report)[0])
        rows, history = shard.validation, shard.train if predictor.bank else shard.train[:0]
        return validation_metrics(rows.correct, predictor.predict(history, rows.student, rows.exercise))["auc"]
    tensors = bank or fit_bank(settings, shard, device, _unreported)
    restored = _restore({name: tensor.to(device) for name, tensor in tensors.items()}, shard)
    with reproducible(shard.seed):
        task = _BlendedTask(restored, shard, settings.network, device)
        fit(task, settings.network, report)
        return task.validate()["auc"]


def assessment(
    settings: TrainSettings, bank: Tensors | None, shard: Shard, device: torch.device, report: Report
) -> float:
    tests = ShortTests(shard.train, shard.validation, shard.students.start, shard.seed)

    def score(pool: Pool) -> dict[str, float]:
        return validation_metrics(*tests.replay(pool))

    def after_pass(pool: Pool) -> Report:
        return lambda epoch: report(replace(epoch, metrics=score(pool)))

    return score(_pool(settings, bank, shard, device, after_pass))["auc"]


def assessment_on_test_rows(
    settings: TrainSettings, rows: tuple[Shard, Responses, Responses], device: torch.device, report: Report
) -> float | None:
    """For the winner alone. `rows` are a shard, what its students may be asked, and what is to be predicted."""
    shard, history, targets = rows
    pool = _pool(settings, None, shard, device, lambda _: report)
    return validation_metrics(*ShortTests(history, targets, shard.students.start, shard.seed).replay(pool)).get("auc")


TRIALS = {"diagnosis": diagnosis, "assessment": assessment}


class _BlendedTask(NetworkTask):
    """Its AUC is that of the model which would be served: the bank, with the network's correction."""

    def __init__(self, bank: Bank, shard: Shard, settings: NetworkSettings, device: torch.device):
        super().__init__(shard, settings, device)
        self._bank = bank

    @cached_property
    def _opinions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self.validation
        return opinions(self._bank, self.network, self.state(), self.responses, rows.student, rows.exercise)

    def validate(self) -> dict[str, float]:
        rows, (from_bank, _, answers) = self.validation, self._opinions
        logits = self.validation_logits()
        blended = Blend.fit(from_bank, logits, answers, rows.correct)(from_bank, logits, answers)
        alone = validation_metrics(rows.correct, expit(logits))  # Its loss ends training, as outside a sweep.
        return alone | {"auc": validation_metrics(rows.correct, blended)["auc"]}


def _pool(
    settings: TrainSettings,
    bank: Tensors | None,
    shard: Shard,
    device: torch.device,
    after_pass: Callable[[Pool], Report],
) -> Pool:
    """What tests would be drawn from, had the model seen only the training rows."""
    pool = Pool(_restore(bank or fit_bank(settings, shard, device, _unreported), shard), shard.curriculum)
    pool.selection = settings.selection
    if settings.policy and settings.selection.selector == "learned":
        with reproducible(shard.seed):
            task = PolicyTask(pool, settings.policy, shard.train, shard.students.start, shard.seed).to(device)
            pool.policy, report = task.policy.scores, after_pass(pool)
            train_policy(task, lambda epoch: report(epoch) if task.acting else None)
    return pool


def _restore(tensors: Tensors, shard: Shard) -> Bank:
    return Inductive.restore(shard.curriculum, shard.ordered, tensors).bank


def _unreported(_epoch: object) -> None:
    """A trial's curve is that of the last thing that it trains."""
