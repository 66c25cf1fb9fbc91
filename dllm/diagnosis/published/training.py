"""Trains any head under any framework."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from dllm.diagnosis.masking import FOLDS, Masking
from dllm.diagnosis.predictor import Predictor
from dllm.diagnosis.published.frameworks import FRAMEWORKS
from dllm.diagnosis.published.frameworks.plain import Encoding, Step
from dllm.diagnosis.published.heads import HEADS
from dllm.diagnosis.published.predictor import Transductive, digest
from dllm.diagnosis.published.settings import PublishedSettings
from dllm.diagnosis.shard import Shard
from dllm.training.collective import worker_count
from dllm.training.loop import Task, fit
from dllm.training.validation import validation_metrics
from dllm.training.workers import Report


def train_published(
    settings: PublishedSettings, shard: Shard, device: torch.device, report: Report
) -> Iterator[Predictor]:
    """The model that saw only the training rows and then, if asked for, the final one."""
    settings.check_workers(worker_count())
    task = PublishedTask(f"{settings.name} model", shard, settings, device)
    epochs = fit(task, settings, report)
    yield task.predictor()

    if shard.everything is not None:
        # Afresh, since id embeddings that went on from their best pass would overfit the training rows.
        whole = replace(shard, train=shard.everything, validation=shard.validation[:0])
        task = PublishedTask(f"final {task.name}", whole, settings, device)
        fit(task, settings.model_copy(update={"epochs": epochs}), report)
        yield task.predictor()


class PublishedTask(Task):
    def __init__(self, name: str, shard: Shard, settings: PublishedSettings, device: torch.device):
        super().__init__()
        self.name, self.shard, self.settings = name, shard, settings
        self.framework = FRAMEWORKS[settings.framework](shard, settings, device)
        self.head = HEADS[settings.head](settings.width, len(shard.curriculum.concepts))
        self.masking = Masking(shard.train, shard.students.start, shard.ordered and settings.hide_targets, device)
        self.digests = digest(shard.train, len(shard.students))
        self.everything = torch.ones(len(shard.train), device=device)
        self.to(device)

    def batches(self, epoch: int) -> Iterator[Step]:
        return (Step(self.shard.seed, epoch, fold) for fold in range(FOLDS))

    def forward(self, batch: Step) -> Tensor:
        mask, visible = self.masking.draw(*batch), self.everything
        if self.settings.hide_targets:
            visible = mask.visible.float()
        encoding, asked = self.framework(visible, batch), self.shard.train[mask.target.cpu().numpy()]
        logits = self._with(encoding).logits(asked.student, asked.exercise)
        loss = binary_cross_entropy_with_logits(logits, torch.as_tensor(asked.correct).to(logits), reduction="sum")
        return (FOLDS * loss + self.framework.penalty()) / len(visible) + encoding.loss

    def validate(self) -> dict[str, float]:
        rows = self.shard.validation
        return validation_metrics(rows.correct, self.predictor().predict(rows[:0], rows.student, rows.exercise))

    def score(self, metrics: dict[str, float]) -> float:
        return metrics.get("auc", super().score(metrics))  # Rows that are all right or all wrong have no AUC.

    @torch.no_grad()
    def predictor(self) -> Transductive:
        return self._with(self.framework.encode(self.everything))

    def _with(self, encoding: Encoding) -> Transductive:
        q_matrix = self.shard.curriculum.q_matrix
        return Transductive(
            self.settings.name, self.head, q_matrix, encoding.exercises, encoding.students, self.digests
        )
