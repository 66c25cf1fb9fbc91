"""The inductive DLLM network. It has no parameters for students: a student is computed from their answers."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from scipy import sparse
from torch import Tensor, nn

from dllm.bank.cells import Positions, sparse_tensor
from dllm.diagnosis.alignment import AlignmentSettings, Vectors
from dllm.diagnosis.predictor import Tensors, prefixed
from dllm.diagnosis.tallies import EXERCISE_FEATURES, Tallies, tally_width
from dllm.training.loop import Schedule
from dllm.training.parts import ROWS_AT_ONCE

OWN_VECTOR_FROM = 200
"""With fewer answers than this, a vector of an exercise's own would only memorise them."""
OWN_VECTOR_RATE = 0.3
"""Own vectors see few answers a step, so they learn more slowly than the shared weights."""


class NetworkSettings(Schedule):
    epochs: int = Field(25, ge=1)
    """The most passes to make. A pass is ten steps, each predicting a hidden part of the log from the rest."""
    learning_rate: float = Field(0.02, gt=0)
    """Adam's step size."""
    gradient_memory: float = Field(0.95, gt=0, lt=1)
    """Adam's second beta."""
    weight_decay: float = Field(0.1, ge=0)
    """AdamW's pull towards zero."""
    averaging: float = Field(0.95, ge=0, lt=1)
    """How slowly the moving average of the weights forgets."""
    patience: int | None = Field(4, ge=1)
    """Stop after this many passes with no better validation loss."""
    width: int = Field(16, ge=1, le=1024)
    """The length of a node's vector."""
    layers: int = Field(3, ge=1, le=8)
    """LightGCN layers."""
    alignment: AlignmentSettings = AlignmentSettings()
    """Relation and semantic alignment, and their diffusion models."""


@dataclass(frozen=True)
class ExerciseState:
    """All that the network takes from other students' answers. A saved model keeps it."""

    sent: Tensor
    """What each exercise node sends to the students linked to it, summed over layers."""
    vectors: Tensor
    expected: Tensor
    """The smoothed rate of right answers."""
    features: Tensor


class Fusion(nn.Module):
    """Joins a node's vectors from the two subgraphs. It drops their length, which grows with the number of answers."""

    def __init__(self, width: int):
        super().__init__()
        normalise = nn.RMSNorm(2 * width, eps=1e-3, elementwise_affine=False)
        self.mlp = nn.Sequential(normalise, nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, width))

    def forward(self, nodes: Tensor) -> Vectors:
        return Vectors(nodes, self.mlp(nodes.reshape(-1, 2 * nodes.shape[1])))


class ExerciseEncoder(nn.Module):
    """The half of the network that needs the whole log, and so runs only in training."""

    def __init__(self, shares: sparse.csr_array, content: np.ndarray, names: np.ndarray, answers: Tensor, width: int):
        super().__init__()
        self.shares = nn.Buffer(sparse_tensor(shares), persistent=False)
        self.content = nn.Buffer(torch.tensor(content), persistent=False)
        self.names = nn.Buffer(torch.tensor(names), persistent=False)
        self.well_answered = nn.Buffer(torch.nonzero(answers >= OWN_VECTOR_FROM)[:, 0], persistent=False)
        self.concepts = nn.Parameter(torch.randn(len(names), 2 * width) * 0.1)
        self.from_name = nn.Parameter(torch.zeros(names.shape[1], 2 * width))
        self.from_content = nn.Parameter(torch.zeros(content.shape[1], 2 * width))
        self.own = nn.Parameter(torch.zeros(len(self.well_answered), 2 * width))
        self.fusion = Fusion(width)

    def start(self) -> Tensor:
        """Layer 0 of the exercise nodes. Most are only their concepts and text."""
        concepts = self.concepts + self.names @ self.from_name
        start = torch.addmm(self.shares @ concepts, self.content, self.from_content)
        return start.index_add_(0, self.well_answered, self.own, alpha=OWN_VECTOR_RATE).view(2 * len(start), -1)

    def tensors(self) -> Tensors:
        """In a form that doesn't depend on how this data set's texts were embedded."""
        return {"start": self.start().view(len(self.content), -1)} | prefixed("fusion", self.fusion.state_dict())


class Network(nn.Module):
    """The half that reads one student's answers."""

    def __init__(self, width: int, ordered: bool):
        super().__init__()
        self.ordered = ordered
        self.fusion = Fusion(width)
        self.read_vectors = nn.Linear(3 * width, 4 * width)
        # Zero at first, so that a tally that training never sees, such as a repeat, has no effect.
        self.read_tallies = nn.Parameter(torch.zeros(tally_width(ordered) + EXERCISE_FEATURES, 1 + 4 * width))
        self.head = nn.Sequential(nn.SiLU(), nn.Linear(4 * width, 2 * width), nn.SiLU(), nn.Linear(2 * width, 1))

    def forward(
        self, state: ExerciseState, students: Tensor, tallies: Tensor, student: Positions, exercise: Positions
    ) -> Tensor:
        """A logit for each pair. `tallies` has a row for each."""
        student_rows, exercise_rows = (torch.as_tensor(rows, device=students.device) for rows in (student, exercise))
        who, what = students.index_select(0, student_rows), state.vectors.index_select(0, exercise_rows)
        tallied = torch.cat([tallies, state.features.index_select(0, exercise_rows)], dim=1) @ self.read_tallies
        hidden = self.read_vectors(torch.cat([who, what, who * what], dim=1)) + tallied[:, 1:]
        return self.head(hidden)[:, 0] + tallied[:, 0]

    @torch.no_grad()
    def predict(
        self, state: ExerciseState, students: Tensor, tallies: Tallies, student: np.ndarray, exercise: np.ndarray
    ) -> np.ndarray:
        counts = tallies.count(torch.ones_like(tallies.correct), state.expected)
        rows, logits = ROWS_AT_ONCE[students.device.type], []
        # A pair's tallies take more room than an answer, and its way through the layers more again.
        for pairs in zip(*(torch.as_tensor(side).split(rows // 4) for side in (student, exercise)), strict=True):
            pieces = (side.split(rows // 64) for side in (tallies.features(counts, *pairs), *pairs))
            logits += [self(state, students, *piece) for piece in zip(*pieces, strict=True)]
        return torch.cat(logits).cpu().numpy()
