"""The one training function. It runs on every worker, in this process or under Ray Train."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from dllm.bank.bank import Bank
from dllm.diagnosis.blend import Blend
from dllm.diagnosis.calibration.hierarchy import BankSettings, Hierarchy
from dllm.diagnosis.calibration.task import BankTask, with_best_half_life
from dllm.diagnosis.inductive import Correction, Inductive, opinions
from dllm.diagnosis.network import NetworkSettings
from dllm.diagnosis.predictor import Predictor, Tensors, under
from dllm.diagnosis.published.training import train_published
from dllm.diagnosis.recipes import Recipe
from dllm.diagnosis.shard import Shard
from dllm.diagnosis.task import NetworkTask
from dllm.diagnosis.warm_start import continue_bank, continue_network
from dllm.training.loop import Schedule, Task, fit
from dllm.training.workers import CPU, Report

WARM_BANK, WARM_NETWORK = 0.5, 0.2
"""The share of its passes that each makes after a warm start."""
WARM_PACE = 0.2
ROWS_FOR_THREADS = 50_000
"""With fewer, threads gain nothing, and on a busy machine each small step would wait for the slowest."""


def train_recipe(recipe: Recipe, shard: Shard, device: torch.device, report: Report) -> list[Tensors]:
    """The tensors of the model that saw only the training rows and then, if asked for, of the final one."""
    with reproducible(shard.seed, device), _threads_for(shard):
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
    hierarchy, no_rows = Hierarchy(shard, bank_settings, device), shard.validation[:0]
    bank, bank_epochs = _train_bank(hierarchy, bank_settings, shard, report)
    correction = None
    if network_settings:
        task = NetworkTask(shard, network_settings, device)
        correction, network_epochs = _train_network(task, network_settings, bank, report)
    yield Inductive(bank, correction)

    if shard.everything is None:
        return
    if network_settings and correction:
        task.use(shard.everything, no_rows)
        # It stopped on the brink of overfitting, and no rows are left to stop it again, so it goes gently.
        _refit(task, network_settings, 0.15 * network_epochs, 0.2, report)
        correction = replace(correction, state=task.state(), encoder=task.encoder.tensors())
        del task  # Its layout takes room for every answer.
    bank_task = BankTask(hierarchy, shard.everything, no_rows, len(shard.students), shard.seed)
    _refit(bank_task, bank_settings, 0.3 * bank_epochs, 1.0, report)
    yield Inductive(replace(bank_task.bank(), half_life=bank.half_life), correction)


def _train_bank(hierarchy: Hierarchy, settings: BankSettings, shard: Shard, report: Report) -> tuple[Bank, int]:
    schedule: Schedule = settings
    if earlier := shard.earlier:
        continue_bank(hierarchy, earlier)
        schedule = _scaled(settings, WARM_BANK * settings.epochs, 1.0)
    task = BankTask(hierarchy, shard.train, shard.validation, len(shard.students), shard.seed)
    epochs, bank = fit(task, schedule, report), task.bank()
    if shard.ordered and settings.recency:
        if earlier:
            return replace(bank, half_life=earlier.tensors["bank.half_life"]), epochs
        return with_best_half_life(bank, shard.train, shard.validation), epochs
    return bank, epochs


def _train_network(task: NetworkTask, settings: NetworkSettings, bank: Bank, report: Report) -> tuple[Correction, int]:
    shard, blend = task.shard, None
    schedule: Schedule = settings
    if shard.earlier and under("network", shard.earlier.tensors):
        continue_network(task, shard.earlier)
        blend = Blend(**under("blend", shard.earlier.tensors))
        schedule = _scaled(settings, WARM_NETWORK * settings.epochs, WARM_PACE)
    epochs, state, rows = fit(task, schedule, report), task.state(), shard.validation
    heard = opinions(bank, task.network, state, shard.train, rows.student, rows.exercise)
    return Correction(task.network, state, Blend.fit(*heard, rows.correct, blend), task.encoder.tensors()), epochs


def _refit(task: Task, schedule: Schedule, epochs: float, pace: float, report: Report) -> None:
    """Continues on every response."""
    task.name = f"final {task.name}"
    fit(task, _scaled(schedule, epochs, pace), report)


def _scaled(schedule: Schedule, epochs: float, pace: float) -> Schedule:
    """That many passes, at this share of the learning rate."""
    return schedule.model_copy(update={"epochs": math.ceil(epochs), "learning_rate": pace * schedule.learning_rate})


def _snapshot(predictor: Predictor) -> Tensors:
    return {name: tensor.detach().cpu().contiguous().clone() for name, tensor in predictor.tensors().items()}


@contextmanager
def _threads_for(shard: Shard) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(before if len(shard.train) >= ROWS_FOR_THREADS else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reproducible(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seeds PyTorch, and leaves the caller's choices as they were.

    On a CPU it picks deterministic kernels. CUDA's are slow, and its sparse product has none.
    """
    before = torch.get_deterministic_debug_mode()
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if device == CPU:
            torch.set_deterministic_debug_mode("warn")
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(before)
