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
from dllm.training.parts import released
from dllm.training.validation import validation_metrics


class Layout:
    """A worker's answers, laid out for the network: the graph, and for each part of it, tallies and masks."""

    def __init__(self, responses: Responses, shard: Shard, device: torch.device):
        shares = row_shares(shard.curriculum.q_matrix)
        self.graph = Subgraphs(responses, len(shard.students), shares.shape[0], device)
        self.tallies, self.maskings = [], []
        for part in self.graph.ranges:
            rows = part.take(responses)
            self.tallies.append(Tallies(rows, len(part), shares, shard.ordered, device))
            self.maskings.append(Masking(rows, shard.students.start + part.start, shard.ordered, device))

    def by_students(self, vectors: Tensor) -> tuple[Tensor, ...]:
        return vectors.split([len(part) for part in self.graph.ranges])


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
        visible, targets = zip(*(masking.draw(*batch) for masking in layout.maskings), strict=True)
        view, start = View(layout.graph, torch.cat(visible).float()), self.encoder.start()
        state, students, exercises = self._encode(view, start)

        def loss_of(tallies: Tallies, visible: Tensor, target: Tensor, students: Tensor, exercises: Tensor) -> Tensor:
            rows = target.nonzero()[:, 0]
            student, exercise = tallies.student[rows], tallies.exercise[rows]
            features = tallies.features(tallies.count(visible, state.expected), student, exercise)
            logits = self.network(replace(state, vectors=exercises), students, features, student, exercise)
            return binary_cross_entropy_with_logits(logits, tallies.correct[rows], reduction="sum")

        parts = layout.tallies, layout.graph.by_part(view.weights), targets
        losses = [
            released(partial(loss_of, tallies, shown, target), own, exercises.fused, weights=self.network.parameters())
            for tallies, shown, target, own in zip(*parts, layout.by_students(students.fused), strict=True)
        ]
        augmented = None
        if self.alignment.settings.relation:
            with torch.no_grad():
                augmented = self.alignment.augment(view, *batch).propagate(None, start, self.layers)
        loss = torch.stack(losses).sum() / total(torch.cat(targets).count_nonzero()).clamp(min=1)
        return loss + self.alignment(students, exercises, augmented, *batch)

    def validate(self) -> dict[str, float]:
        return validation_metrics(self.validation.correct, expit(self.validation_logits()))

    def validation_logits(self) -> np.ndarray:
        (state, students), layout, logits = self._with_all_visible(), self.layout, []
        for part, tallies, own in zip(layout.graph.ranges, layout.tallies, layout.by_students(students), strict=True):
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
        tallied = tally_exercises(self.layout.tallies, view.graph.by_part(view.weights), self.encoder.shares)
        return ExerciseState(sent, exercises.fused, *tallied), self.network.fusion(student_nodes), exercises
