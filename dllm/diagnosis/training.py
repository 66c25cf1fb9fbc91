"""The one training function. It runs on every worker, in this process or under Ray Train."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from dllm.diagnosis.blend import Blend
from dllm.diagnosis.calibration.hierarchy import BankSettings, Hierarchy
from dllm.diagnosis.calibration.task import BankTask, with_best_half_life
from dllm.diagnosis.inductive import Correction, Inductive, opinions
from dllm.diagnosis.network import NetworkSettings
from dllm.diagnosis.predictor import Predictor, Tensors
from dllm.diagnosis.published.training import train_published
from dllm.diagnosis.recipes import Recipe
from dllm.diagnosis.shard import Shard
from dllm.diagnosis.task import NetworkTask
from dllm.training.loop import Schedule, Task, fit
from dllm.training.workers import Report


def train_recipe(recipe: Recipe, shard: Shard, device: torch.device, report: Report) -> list[Tensors]:
    """The tensors of the model that saw only the training rows and then, if asked for, of the final one."""
    with reproducible(shard.seed):
        if recipe.published:
            predictors = train_published(recipe.published, shard, device, report)
        else:
            assert recipe.bank
            predictors = _train_inductive(recipe.bank, recipe.network, shard, device, report)
        return [_snapshot(predictor) for predictor in predictors]


def _train_inductive(
    bank_settings: BankSettings,
    network_settings: NetworkSettings | None,
    shard: Shard,
    device: torch.device,
    report: Report,
) -> Iterator[Predictor]:
    train, validation = shard.train, shard.validation
    hierarchy = Hierarchy(shard, bank_settings, device)
    bank_task = BankTask(hierarchy, train, validation, len(shard.students), shard.seed)
    bank_epochs = fit(bank_task, bank_settings, report)
    bank, correction = bank_task.bank(), None
    del bank_task  # Its sites take room for every answer.
    if shard.ordered and bank_settings.recency:
        bank = with_best_half_life(bank, train, validation)
    if network_settings:
        task = NetworkTask(shard, network_settings, device)
        network_epochs = fit(task, network_settings, report)
        state = task.state()
        heard = opinions(bank, task.network, state, train, validation.student, validation.exercise)
        correction = Correction(task.network, state, Blend.fit(*heard, validation.correct))
    yield Inductive(bank, correction)

    if shard.everything is None:
        return
    if network_settings and correction:
        task.use(shard.everything, validation[:0])
        # It stopped on the brink of overfitting, and no rows are left to stop it again, so it goes gently.
        _refit(task, network_settings, 0.15 * network_epochs, 0.2, report)
        correction = replace(correction, state=task.state())
        del task
    bank_task = BankTask(hierarchy, shard.everything, validation[:0], len(shard.students), shard.seed)
    _refit(bank_task, bank_settings, 0.3 * bank_epochs, 1.0, report)
    yield Inductive(replace(bank_task.bank(), half_life=bank.half_life), correction)


def _refit(task: Task, schedule: Schedule, epochs: float, pace: float, report: Report) -> None:
    """Continues on every response, at this share of the learning rate."""
    task.name = f"final {task.name}"
    changes = {"epochs": math.ceil(epochs), "learning_rate": pace * schedule.learning_rate}
    fit(task, schedule.model_copy(update=changes), report)


def _snapshot(predictor: Predictor) -> Tensors:
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in predictor.tensors().items()}


@contextmanager
def reproducible(seed: int) -> Iterator[None]:
    """Seeds PyTorch and picks its deterministic kernels, and leaves the caller's choices as they were."""
    before = torch.get_deterministic_debug_mode()
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        torch.set_deterministic_debug_mode("warn")
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(before)
