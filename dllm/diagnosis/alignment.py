"""DLLM's extra losses: graph vectors are aligned with denoised views of the same students and exercises."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from dllm.diagnosis.diffusion import Diffusion
from dllm.diagnosis.graph import View
from dllm.settings import Settings
from dllm.training.collective import worker_count
from dllm.training.randomness import seeded, uniform_for
from dllm.training.shards import BLOCK, StudentRange

EXERCISE_SAMPLE = 256


class AlignmentSettings(Settings):
    weight: float = Field(1e-3, ge=0)
    """The paper's lambda: the weight of the alignment and diffusion losses."""
    unconditional_weight: float = Field(0.1, ge=0)
    """The paper's rho: the further weight of the unconditional diffusion loss."""
    temperature: float = Field(0.5, gt=0)
    """InfoNCE's temperature."""
    relation: bool = True
    """Whether to align with subgraphs in which students with few answers have an extra edge."""
    semantic: bool = True
    """Whether to align with the student profiles and exercise descriptions."""
    unconditional: bool = True
    """Whether views pass through the unconditional diffusion model."""
    conditional: bool = True
    """Whether views then pass through the diffusion model that the graph guides."""


@dataclass(frozen=True)
class Vectors:
    """Students or exercises, as the graph gives them."""

    nodes: Tensor
    """The wrong and right subgraphs' vectors, in alternate rows."""
    fused: Tensor


def contrast(anchors: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """InfoNCE for each row, with the other rows as its negatives."""
    similarity = normalize(anchors, dim=-1) @ normalize(targets, dim=-1).T / temperature
    return cross_entropy(similarity, torch.arange(len(anchors), device=anchors.device), reduction="none")


class ViewAlignment(nn.Module):
    """Denoises one view of some nodes in two stages, and pulls their graph vectors towards it."""

    def __init__(self, width: int, settings: AlignmentSettings):
        super().__init__()
        self.temperature = settings.temperature
        stages = [(False, settings.unconditional_weight)] if settings.unconditional else []
        stages += [(True, 1.0)] if settings.conditional else []
        self.stages = nn.ModuleList(Diffusion(width, conditional) for conditional, _ in stages)
        self.stage_weights = [weight for _, weight in stages]

    def forward(self, anchors: Tensor, view: Tensor, generator: torch.Generator) -> Tensor:
        # Diffusion's noise schedule assumes values of about unit size.
        view, condition = (normalize(v.detach(), dim=-1) * v.shape[-1] ** 0.5 for v in (view, anchors))
        loss = anchors.new_zeros(len(anchors))
        for stage, weight in zip(self.stages, self.stage_weights, strict=True):
            assert isinstance(stage, Diffusion)
            loss = loss + weight * stage.loss(view, condition, generator)
            view = stage.denoise(view, condition, generator)
        return (loss + contrast(anchors, view, self.temperature)).sum() / max(len(anchors), 1)


class NodeAlignment(nn.Module):
    """Relation and semantic alignment for one kind of node."""

    def __init__(self, width: int, profiles: np.ndarray, settings: AlignmentSettings):
        super().__init__()
        self.profiles = nn.Buffer(torch.tensor(profiles), persistent=False)
        self.relation = ViewAlignment(width, settings) if settings.relation else None
        self.semantic = ViewAlignment(profiles.shape[1], settings) if settings.semantic else None
        self.to_profile = nn.Linear(width, profiles.shape[1]) if settings.semantic else nn.Identity()

    def forward(self, vectors: Vectors, augmented: Tensor | None, rows: Tensor, generator: torch.Generator) -> Tensor:
        loss = vectors.fused.new_zeros(())
        if self.relation and augmented is not None:
            for nodes in (2 * rows, 2 * rows + 1):
                loss = loss + self.relation(vectors.nodes.index_select(0, nodes), augmented[nodes], generator) / 2
        if self.semantic:
            anchors = self.to_profile(vectors.fused.index_select(0, rows))
            loss = loss + self.semantic(anchors, self.profiles[rows], generator)
        return loss


class Alignment(nn.Module):
    """Each step takes one block of students and a sample of exercises, so that no loss grows with their square."""

    def __init__(
        self, width: int, students: StudentRange, profiles: tuple[np.ndarray, np.ndarray], settings: AlignmentSettings
    ):
        super().__init__()
        self.range, self.settings = students, settings
        self.students, self.exercises = (NodeAlignment(width, vectors, settings) for vectors in profiles)

    def augment(self, view: View, *keys: int) -> View:
        """In each subgraph and block, links the half of the students with fewest edges to another at random."""
        degree = view.student_degree.long()
        node = torch.arange(len(degree), device=degree.device)
        block = node // (2 * BLOCK)
        group, size = 2 * block + node % 2, (len(self.range) - block * BLOCK).clamp(max=BLOCK)
        by_degree = torch.argsort(group * 2**32 + degree, stable=True)
        rank = node - torch.searchsorted(group[by_degree], group[by_degree])
        low = by_degree[rank < size[by_degree] // 2]
        lots = torch.as_tensor(uniform_for(low.cpu().numpy() + 2 * self.range.start, *keys), device=low.device)
        shift = 1 + (lots * (size[low] - 1)).long()
        other = 2 * (block[low] * BLOCK + (low // 2 % BLOCK + shift) % size[low]) + low % 2
        links = torch.stack([torch.cat([low, other]), torch.cat([other, low])])
        return View(view.graph, view.weights, links)

    def forward(
        self, students: Vectors, exercises: Vectors, augmented: tuple[Tensor, ...] | None, *keys: int
    ) -> Tensor:
        """This worker's part of the weighted loss."""
        shared = seeded(*keys)
        start = BLOCK * int(torch.randint(-(-self.range.total // BLOCK), (), generator=shared)) - self.range.start
        block = torch.arange(len(self.range))[start : start + BLOCK] if start >= 0 else torch.arange(0)
        sample = torch.randperm(len(exercises.fused), generator=shared)[:EXERCISE_SAMPLE]
        student_view, exercise_view, *_ = augmented or (None, None)
        device = exercises.fused.device
        exercise_loss = self.exercises(exercises, exercise_view, sample.to(device), shared)
        student_loss = self.students(students, student_view, block.to(device), shared)
        return self.settings.weight * (student_loss + exercise_loss / worker_count())
