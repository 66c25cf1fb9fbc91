"""After KCD: a partly masked vector should still pick out its own profile."""

import torch
from torch import Tensor, nn

from dllm.diagnosis.alignment import contrast
from dllm.diagnosis.published.frameworks.graphs import Fused, sampled
from dllm.diagnosis.published.frameworks.plain import Encoding, Step
from dllm.diagnosis.published.settings import PublishedSettings
from dllm.diagnosis.shard import Shard

MOST_MASKED = 0.5


class Reconstruction(nn.Module):
    """For one kind of node. The more answers a node has, the more of its vector is masked."""

    def __init__(self, profiles: Tensor, edges: Tensor, settings: PublishedSettings):
        super().__init__()
        self.profiles, self.temperature = profiles, settings.alignment.temperature
        answers = torch.bincount(edges // 2, minlength=len(profiles))[:, None]
        self.masked = MOST_MASKED * answers / (answers + len(edges) / len(profiles))
        self.to_profile = nn.Linear(settings.width, profiles.shape[1])

    def forward(self, vectors: Tensor, step: Step) -> Tensor:
        vectors, profiles, masked = sampled(step, vectors, self.profiles, self.masked)
        kept = torch.rand(vectors.shape).to(vectors) >= masked
        return contrast(self.to_profile(vectors * kept), profiles, self.temperature).mean()


class Kcd(Fused):
    needs_profiles = True

    def __init__(self, shard: Shard, settings: PublishedSettings, device: torch.device):
        super().__init__(shard, settings, device)
        students, exercises = shard.semantics.student_profiles, shard.semantics.exercise_profiles
        student, exercise = self.graph.ends()
        self.of_students = Reconstruction(torch.tensor(students, device=device), student, settings)
        self.of_exercises = Reconstruction(torch.tensor(exercises, device=device), exercise, settings)

    def forward(self, visible: Tensor, step: Step) -> Encoding:
        students, exercises, _ = self.encode(visible)
        loss = self.of_students(students, step) + self.of_exercises(exercises, step)
        return Encoding(students, exercises, self.settings.alignment.weight * loss)
