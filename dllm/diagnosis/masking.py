"""Hides from the network the answers that it is about to predict."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dllm.data.dataset import Responses
from dllm.training.randomness import uniform_for

FOLDS = 10
CUT_SHARE = 0.5
"""The share of students whose future is hidden in a step."""
HORIZON = 0.2
"""How far past the cut, as a share of the student's answers, the network forecasts."""


class Mask(NamedTuple):
    visible: Tensor
    target: Tensor


class Masking:
    """Folds in rotation for an unordered log. An ordered one hides the whole future, whose counts would betray it."""

    def __init__(self, responses: Responses, first_student: int, ordered: bool, device: torch.device):
        self._responses, self._first, self._device = responses, first_student, device
        self._progress = torch.as_tensor(responses.progress(), device=device) if ordered else None
        self._student = torch.as_tensor(responses.student, device=device)
        self._dealt: dict[tuple[int, int], Tensor] = {}

    def draw(self, seed: int, epoch: int, fold: int) -> Mask:
        if self._progress is None:
            target = self._folds(seed, epoch) == fold
            return Mask(~target, target)
        students = self._first + np.arange(self._responses.student[-1:].sum() + 1)
        cuts = torch.as_tensor(uniform_for(students, seed, epoch, fold) / CUT_SHARE, device=self._device)
        cut = cuts.index_select(0, self._student)
        visible = self._progress < cut
        return Mask(visible, ~visible & (self._progress < cut + HORIZON))

    def _folds(self, seed: int, epoch: int) -> Tensor:
        if (seed, epoch) not in self._dealt:
            rows = (self._responses.student + self._first) * 2**32 + self._responses.places()
            folds = (uniform_for(rows, seed, epoch) * FOLDS).astype(np.uint8)
            self._dealt = {(seed, epoch): torch.as_tensor(folds, device=self._device)}
        return self._dealt[seed, epoch]
