"""What one worker is given to train on."""

from dataclasses import dataclass

import numpy as np

from dllm.data.dataset import Curriculum, Responses
from dllm.diagnosis.predictor import Tensors
from dllm.training.shards import StudentRange


@dataclass(frozen=True)
class Semantics:
    """Embedded text. Profiles summarise answers, so they are only ever alignment targets; the rest are inputs."""

    student_profiles: np.ndarray
    exercise_profiles: np.ndarray
    content: np.ndarray
    concept_names: np.ndarray


@dataclass(frozen=True)
class Earlier:
    """A model to go on from."""

    tensors: Tensors
    exercises: np.ndarray
    """For each exercise, its position in that model, or -1 if it is new."""
    concepts: np.ndarray


@dataclass(frozen=True)
class Shard:
    """The curriculum, and one range of students."""

    curriculum: Curriculum
    students: StudentRange
    semantics: Semantics
    train: Responses
    validation: Responses
    everything: Responses | None
    """All their responses, if a final model is to rest on them."""
    ordered: bool
    seed: int
    earlier: Earlier | None = None
