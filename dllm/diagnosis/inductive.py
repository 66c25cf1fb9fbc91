"""The default kind of model: the bank, with the network's correction if it has one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import logit

from dllm.bank.bank import Bank
from dllm.bank.cells import row_shares
from dllm.bank.mastery import Mastery
from dllm.data.dataset import Curriculum, Responses
from dllm.diagnosis.blend import Blend
from dllm.diagnosis.graph import receive
from dllm.diagnosis.network import ExerciseState, Network
from dllm.diagnosis.predictor import Tensors, prefixed, under
from dllm.diagnosis.tallies import Tallies
from dllm.training.parts import parts_of
from dllm.training.workers import CPU

CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Correction:
    network: Network
    state: ExerciseState
    blend: Blend
    encoder: Tensors
    """What only a warm start needs."""


def opinions(
    bank: Bank, network: Network, state: ExerciseState, history: Responses, student: np.ndarray, exercise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a blend takes: the bank's logits, the network's, and how many answers lie behind each pair."""
    from_bank, from_network = np.empty(len(student)), np.empty(len(student), np.float32)
    answers = np.empty(len(student), int)
    for own, students, pairs, who in _by_part(history, student, bank.device):
        from_bank[pairs] = bank.predict(bank.absorb(own, students), who, exercise[pairs])
        with torch.no_grad():
            vectors = network.fusion(receive(state.sent, own, students)).fused
        tallies = Tallies(own, students, bank.shares, network.ordered, bank.device)
        from_network[pairs] = network.predict(state, vectors, tallies, who, exercise[pairs])
        answers[pairs] = np.bincount(own.student, minlength=students)[who]
    return logit(from_bank), from_network, np.stack([answers, bank.answers.cpu().numpy()[exercise]], axis=1)


def chances(bank: Bank, history: Responses, student: np.ndarray, exercise: np.ndarray) -> np.ndarray:
    """What the bank alone predicts."""
    chance = np.empty(len(student))
    for own, students, pairs, who in _by_part(history, student, bank.device):
        chance[pairs] = bank.predict(bank.absorb(own, students), who, exercise[pairs])
    return chance


@dataclass(frozen=True)
class Inductive:
    bank: Bank
    correction: Correction | None

    def predict(self, history: Responses, student: np.ndarray, exercise: np.ndarray) -> np.ndarray:
        if correction := self.correction:
            return correction.blend(
                *opinions(self.bank, correction.network, correction.state, history, student, exercise)
            )
        return chances(self.bank, history, student, exercise)

    def mastery(self, history: Responses, students: np.ndarray, threshold: float) -> Mastery:
        curves, step, parts = self.bank.curves, max(1, CELLS_AT_ONCE // self.bank.shares.shape[1]), []
        for own_history, count, _, _ in _by_part(history, students, self.bank.device):
            posterior = self.bank.absorb(own_history, count)
            for start in range(0, max(count, 1), step):
                mean, loadings, own = (
                    part.cpu().numpy() for part in posterior.of_students(start, min(start + step, count))
                )
                loadings = curves.mix(loadings)
                variance = np.einsum("skf,skf->sk", loadings, loadings) + curves.mix(own, power=2)
                parts.append(curves(curves.mix(mean), variance, threshold))
        return Mastery(*map(np.concatenate, zip(*parts, strict=True)))

    def tensors(self) -> Tensors:
        tensors = prefixed("bank", self.bank.tensors())
        if correction := self.correction:
            tensors |= prefixed("network", correction.network.state_dict())
            tensors |= prefixed("exercises", vars(correction.state)) | prefixed("blend", vars(correction.blend))
            tensors |= prefixed("encoder", correction.encoder)
        return tensors

    @classmethod
    def restore(cls, curriculum: Curriculum, ordered: bool, tensors: Tensors, device: torch.device = CPU) -> Self:
        blend, tensors = under("blend", tensors), {name: tensor.to(device) for name, tensor in tensors.items()}
        bank = Bank.restore(row_shares(curriculum.q_matrix), under("bank", tensors))
        if not under("network", tensors):
            return cls(bank, None)
        state = ExerciseState(**under("exercises", tensors))
        network = Network(state.vectors.shape[1], ordered)
        network.load_state_dict(under("network", tensors))
        return cls(bank, Correction(network.to(device).eval(), state, Blend(**blend), under("encoder", tensors)))


def _by_part(
    history: Responses, student: np.ndarray, device: torch.device
) -> Iterator[tuple[Responses, int, np.ndarray, np.ndarray]]:
    """For each part of these students: their history, their count, their pairs, and whose each of those is."""
    order = np.argsort(student)
    students, counts = np.unique(student[order], return_counts=True)
    history, position = history.of_students(students), np.arange(len(students)).repeat(counts)
    for part in parts_of(history, len(students), device):
        pairs = slice(*np.searchsorted(position, [part.start, part.stop]))
        yield part.take(history), len(part), order[pairs], position[pairs] - part.start
