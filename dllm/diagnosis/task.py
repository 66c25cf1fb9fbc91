"""Trains the inductive network: each step hides some answers and predicts them from the rest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from dllm.bank.cells import row_shares
from dllm.data.dataset import Responses
from dllm.diagnosis.alignment import Alignment, Vectors
from dllm.diagnosis.graph import Subgraphs, View
from dllm.diagnosis.masking import FOLDS, Masking
from dllm.diagnosis.network import ExerciseEncoder, ExerciseState, Network, NetworkSettings
from dllm.diagnosis.shard import Shard
from dllm.diagnosis.tallies import Tallies, tally_exercises
from dllm.training.collective import count_each, total
from dllm.training.loop import Task
from dllm.training.parts import parts_of, released
from dllm.training.validation import validation_metrics


class Layout:
    """A worker's answers, laid out for the network: in one graph, and in tallies for each part of its students."""

    def __init__(self, responses: Responses, shard: Shard, device: torch.device):
        students, shares = len(shard.students), row_shares(shard.curriculum.q_matrix)
        self.graph = Subgraphs(responses, students, shares.shape[0], device)
        self.masking = Masking(responses, shard.students.start, shard.ordered, device)
        self.parts = parts_of(responses, students, device)
        self.tallies = [Tallies(part.take(responses), len(part), shares, shard.ordered, device) for part in self.parts]

    def by_part(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.split([len(tallies.student) for tallies in self.tallies])

    def by_students(self, vectors: Tensor) -> tuple[Tensor, ...]:
        return vectors.split([len(part) for part in self.parts])


class NetworkTask(Task):
    name = "network"

    def __init__(self, shard: Shard, settings: NetworkSettings, device: torch.device):
        super().__init__()
        self.shard, self.layers, self.device = shard, settings.layers, device
        shares, semantics = row_shares(shard.curriculum.q_matrix), shard.semantics
        answers = count_each(shard.train.exercise, shares.shape[0], device)
        self.encoder = ExerciseEncoder(shares, semantics.content, semantics.concept_names, answers, settings.width)
        self.network = Network(settings.width, shard.ordered)
        profiles = (semantics.student_profiles, semantics.exercise_profiles)
        self.alignment = Alignment(settings.width, shard.students, profiles, settings.alignment)
        self.to(device)
        self.use(shard.train, shard.validation)

    def use(self, train: Responses, validation: Responses) -> None:
        """The answers are laid out when they are first needed, so that two layouts never stand side by side."""
        self.responses, self.validation = train, validation
        self._layout: Layout | None = None

    @property
    def layout(self) -> Layout:
        self._layout = self._layout or Layout(self.responses, self.shard, self.device)
        return self._layout

    def batches(self, epoch: int) -> Iterator[tuple[int, int, int]]:
        return ((self.shard.seed, epoch, fold) for fold in range(FOLDS))

    def forward(self, batch: tuple[int, int, int]) -> Tensor:
        layout = self.layout
        mask = layout.masking.draw(*batch)
        view, start = View(layout.graph, mask.visible.float()), self.encoder.start()
        state, students, exercises = self._encode(view, start)

        def loss_of(tallies: Tallies, visible: Tensor, target: Tensor, students: Tensor, exercises: Tensor) -> Tensor:
            rows = target.nonzero()[:, 0]
            student, exercise = tallies.student[rows], tallies.exercise[rows]
            features = tallies.features(tallies.count(visible, state.expected), student, exercise)
            logits = self.network(replace(state, vectors=exercises), students, features, student, exercise)
            return binary_cross_entropy_with_logits(logits, tallies.correct[rows], reduction="sum")

        parts = layout.tallies, layout.by_part(view.weights), layout.by_part(mask.target)
        losses = [
            released(partial(loss_of, *part), own, exercises.fused, weights=self.network.parameters())
            for own, *part in zip(layout.by_students(students.fused), *parts, strict=True)
        ]
        augmented = None
        if self.alignment.settings.relation:
            with torch.no_grad():
                augmented = self.alignment.augment(view, *batch).propagate(None, start, self.layers)
        loss = torch.stack(losses).sum() / total(mask.target.sum()).clamp(min=1)
        return loss + self.alignment(students, exercises, augmented, *batch)

    def validate(self) -> dict[str, float]:
        return validation_metrics(self.validation.correct, expit(self.validation_logits()))

    def validation_logits(self) -> np.ndarray:
        (state, students), layout, logits = self._with_all_visible(), self.layout, []
        for part, tallies, own in zip(layout.parts, layout.tallies, layout.by_students(students), strict=True):
            rows = part.take(self.validation)
            logits.append(self.network.predict(state, own, tallies, rows.student, rows.exercise))
        return np.concatenate(logits)

    def state(self) -> ExerciseState:
        return self._with_all_visible()[0]

    @torch.no_grad()
    def _with_all_visible(self) -> tuple[ExerciseState, Tensor]:
        view = View(self.layout.graph, torch.ones(len(self.responses), device=self.device))
        state, students, _ = self._encode(view, self.encoder.start())
        return state, students.fused

    def _encode(self, view: View, start: Tensor) -> tuple[ExerciseState, Vectors, Vectors]:
        student_nodes, exercise_nodes, sent = view.propagate(None, start, self.layers)
        exercises = self.encoder.fusion(exercise_nodes)
        tallied = tally_exercises(self.layout.tallies, self.layout.by_part(view.weights), self.encoder.shares)
        return ExerciseState(sent, exercises.fused, *tallied), self.network.fusion(student_nodes), exercises
