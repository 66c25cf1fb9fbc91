"""After ISG-CD: each edge is weighted by its learned reliability, under an information bottleneck."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from dllm.diagnosis.graph import View
from dllm.diagnosis.published.frameworks.graphs import Fused, sampled
from dllm.diagnosis.published.frameworks.plain import Encoding, Step
from dllm.diagnosis.published.settings import PublishedSettings
from dllm.diagnosis.shard import Shard

HIDDEN = 4
RELIABILITY_EVERY = 5
"""The reliabilities learn on one step in this many, since a gradient for every edge is slow."""


class Isgcd(Fused):
    def __init__(self, shard: Shard, settings: PublishedSettings, device: torch.device):
        super().__init__(shard, settings, device)
        self.from_student, self.from_exercise = (nn.Linear(settings.width, 2 * HIDDEN) for _ in range(2))
        self.judge = nn.Sequential(nn.Tanh(), last := nn.Linear(HIDDEN, 1), nn.Sigmoid())
        nn.init.constant_(last.bias, 2)  # Most answers can be trusted.

    def encode(self, visible: Tensor) -> Encoding:
        reliability = self._reliability(*self.vectors(View(self.graph, visible)))
        return Encoding(*self.vectors(View(self.graph, visible * reliability)))

    def forward(self, visible: Tensor, step: Step) -> Encoding:
        with torch.no_grad():
            original = self.vectors(View(self.graph, visible))
        with torch.set_grad_enabled(step.fold % RELIABILITY_EVERY == 0):
            reliability = self._reliability(*original)
        reliable = self.vectors(View(self.graph, visible * reliability))
        loss = sum(dependence(*sampled(step, *pair)) for pair in zip(reliable, original, strict=True))
        return Encoding(*reliable, self.settings.alignment.weight * loss)

    def _reliability(self, students: Tensor, exercises: Tensor) -> Tensor:
        student, exercise = self.graph.ends()
        who = self.from_student(students).view(-1, HIDDEN).index_select(0, student)
        what = self.from_exercise(exercises).view(-1, HIDDEN).index_select(0, exercise)
        return self.judge(who + what)[:, 0]


def dependence(first: Tensor, second: Tensor) -> Tensor:
    """The Hilbert-Schmidt independence criterion between the rows of two tables, with Gaussian kernels."""
    one, other = ((2 * unit @ unit.T - 2).exp() for unit in map(normalize, (first, second)))
    return ((one - one.mean(dim=0)) * (other - other.mean(dim=1, keepdim=True))).mean()
