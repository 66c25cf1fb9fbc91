"""The training loop. It owns the optimiser, gradient sync, weight averaging, early stopping and checkpoints."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from dllm.errors import DllmError
from dllm.settings import Settings
from dllm.training.checkpoints import current_journal
from dllm.training.collective import total, worker_count
from dllm.training.workers import Epoch, Report


class Schedule(Settings):
    epochs: int = Field(ge=1)
    """The most passes to make."""
    learning_rate: float = Field(gt=0)
    """Adam's step size."""
    gradient_memory: float = Field(0.999, gt=0, lt=1)
    """Adam's second beta."""
    weight_decay: float = Field(0.0, ge=0)
    """AdamW's pull towards zero."""
    averaging: float = Field(0.0, ge=0, lt=1)
    """Weights are validated and kept as a moving average that forgets at this rate a step. 0 keeps the latest."""
    patience: int | None = Field(None, ge=1)
    """Stop after this many passes with no better validation score, and keep the best. Null makes every pass."""


class Task(nn.Module, ABC):
    """Something to train. Every worker holds the same parameters, and data of its own."""

    name: str

    @abstractmethod
    def batches(self, epoch: int) -> Iterable[Any]:
        """One pass. Every worker yields the same number of batches."""

    @abstractmethod
    def forward(self, batch: Any) -> Tensor:
        """This worker's part of the loss. The workers' parts sum to the loss of one worker that had all the data."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Metrics over every worker's validation rows, or nothing if there are none."""

    def score(self, metrics: dict[str, float]) -> float:
        """What early stopping maximises."""
        return -metrics["log_loss"]


@dataclass
class _Progress:
    """All that a checkpoint needs in order to go on."""

    weights: list[Tensor]
    average: list[Tensor]
    kept: list[Tensor]
    optimiser: dict[str, Any]
    steps: int = 0
    kept_epoch: int = 0
    best_score: float = -math.inf
    curve: list[dict[str, float]] = field(default_factory=list)


def fit(task: Task, schedule: Schedule, report: Report) -> int:
    """Trains the task in place, and returns the number of passes behind the weights that it is left with."""
    synced = DistributedDataParallel(task, broadcast_buffers=False) if worker_count() > 1 else task
    weights: list[Tensor] = list(task.parameters())
    betas = (0.9, schedule.gradient_memory)
    optimiser = torch.optim.AdamW(
        weights, schedule.learning_rate, betas, weight_decay=schedule.weight_decay, fused=True
    )
    journal, run = current_journal(), _Progress(weights, _copy(weights), weights, {})
    if earlier := journal.begin():
        run = _Progress(**earlier)
        run.average = [mean.to(weight) for mean, weight in zip(run.average, weights, strict=True)]
        _assign(weights, run.weights)
        optimiser.load_state_dict(run.optimiser)
        for epoch, metrics in enumerate(run.curve, 1):
            report(Epoch(task.name, epoch, schedule.epochs, metrics))

    while len(run.curve) < min(schedule.epochs, run.kept_epoch + (schedule.patience or 1)):
        epoch, losses = len(run.curve) + 1, []
        task.train()
        for batch in task.batches(epoch):
            optimiser.zero_grad()
            loss = synced(batch)
            (loss * worker_count()).backward()  # DDP averages gradients, and the parts should add up
            optimiser.step()
            losses.append(loss.detach())
            run.steps += 1
            for mean, weight in zip(run.average, weights, strict=True):
                mean.lerp_(weight.detach(), max(1 - schedule.averaging, 1 / run.steps))
        mean_loss = total(torch.stack(losses).mean()).item()
        if not (math.isfinite(mean_loss) and all(mean.isfinite().all() for mean in run.average)):
            raise diverged(task.name)

        metrics = _validate_at(task, run.average)
        if schedule.patience is None or not metrics:
            run.kept, run.kept_epoch = run.average, epoch
        elif task.score(metrics) > run.best_score:
            run.kept, run.kept_epoch, run.best_score = _copy(run.average), epoch, float(task.score(metrics))
        run.curve.append({"loss": mean_loss} | {name: float(value) for name, value in metrics.items()})
        run.weights, run.optimiser = _copy(weights), optimiser.state_dict()
        journal.record(vars(run))
        report(Epoch(task.name, epoch, schedule.epochs, run.curve[-1]))

    _assign(weights, run.kept)
    task.eval()
    return run.kept_epoch


def diverged(task: str) -> DllmError:
    return DllmError(f"Training the {task} diverged, so there is no model. Lower its learning_rate.")


@torch.no_grad()
def _validate_at(task: Task, values: list[Tensor]) -> dict[str, float]:
    weights = list(task.parameters())
    latest = _copy(weights)
    _assign(weights, values)
    metrics = task.eval().validate()
    _assign(weights, latest)
    return metrics


def _copy(weights: Iterable[Tensor]) -> list[Tensor]:
    return [weight.detach().clone() for weight in weights]


def _assign(weights: Iterable[Tensor], values: list[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.detach().copy_(value)
