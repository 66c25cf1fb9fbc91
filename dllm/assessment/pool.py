"""The bank laid out for quick steps. One pool serves every test of a model."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dllm.assessment.belief import Start, Views
from dllm.assessment.curves import AnswerCurves
from dllm.assessment.options import Selection, TestOptions
from dllm.assessment.selectors import Scorer
from dllm.bank.bank import Bank
from dllm.data.dataset import Curriculum, Responses
from dllm.errors import DllmError

DAY = 86_400
YEAR_2000 = 946_684_800


class Candidates(NamedTuple):
    """The exercises in each test's slots: a row for each student, or one row for them all."""

    exercise: np.ndarray
    view: np.ndarray
    curves: AnswerCurves


class Pool:
    """Exercises with the same concepts share a view. A view for each concept's mastery comes after those."""

    def __init__(self, bank: Bank, curriculum: Curriculum):
        self.bank, self.curriculum = bank, curriculum
        self.policy: Scorer | None = None
        """What the `learned` selector calls."""
        self.selection = Selection()
        self.ids: list[str] = curriculum.exercises.index.tolist()
        self.position = {exercise: position for position, exercise in enumerate(self.ids)}
        self.concept_ids: list[str] = curriculum.concepts.index.tolist()
        self.concept_names: list[str] = curriculum.concepts["name"].tolist()
        self.active = curriculum.exercises["active"].to_numpy(bool)
        self.seconds = curriculum.exercises["seconds"].to_numpy(float, na_value=np.nan)
        self.answers = bank.answers.numpy()
        self.new = self.answers == 0
        self.curves, self.gauge = AnswerCurves.of(bank.exercises), bank.curves
        self.loadings, self.own = bank.prior.loadings.numpy(), bank.prior.own_variance.numpy()

        # Random numbers tell sets of concepts apart by their sums.
        keys = curriculum.q_matrix.astype(np.int64) @ np.random.default_rng(0).integers(2**63, size=len(self.own))
        _, examples, self.view = np.unique(keys, return_index=True, return_inverse=True)
        self.views = Views(sparse.vstack([bank.shares[examples], self.gauge.mixing], format="csr"))
        self.view_concepts: list[list[int]] = list(curriculum.q_matrix[examples].sorted_indices().tolil().rows)
        self.concept_views = slice(len(examples), None)
        self._whole_bank = np.bincount(self.view, np.sqrt(self.answers + 1), self.views.shares.shape[0])
        self._stranger = Start.of(self.views, self._whole_bank, np.zeros_like(self.own), self.loadings, self.own)
        self.everything = self.candidates(np.arange(len(self.ids))[None])

    def options(self, *layers: Mapping[str, Any]) -> TestOptions:
        """A user's options, over the model's own selector."""
        return TestOptions.parse(self.selection.model_dump(), *layers)

    def candidates(self, exercise: np.ndarray) -> Candidates:
        return Candidates(exercise, self.view[exercise], self.curves[exercise])

    def start(self, options: TestOptions, history: Responses | None = None) -> Start:
        """The belief about one student, whose position in `history` is 0."""
        if not history and options.concepts is None:
            return self._stranger
        weights = self._whole_bank
        if options.concepts is not None:
            weights = np.zeros_like(weights)
            weights[self.concept_views][self.concepts(options.concepts)] = 1
        if not history:
            return Start.of(self.views, weights, np.zeros_like(self.own), self.loadings, self.own)
        mean, loadings, own = (part[0].numpy() for part in self.bank.absorb(history, 1).of_students(0, 1))
        if days := _days_since(history, options.now):
            kept = 0.5 ** (days / options.half_life_days)
            loadings = np.hstack([kept**0.5 * loadings, (1 - kept) ** 0.5 * self.loadings])
            own = kept * own + (1 - kept) * self.own
        return Start.of(self.views, weights, mean, loadings, own)

    def concepts(self, ids: Iterable[str] | None) -> np.ndarray:
        """The positions of these concepts, or of all."""
        known = self.curriculum.concepts.index
        if ids is None:
            return np.arange(len(known))
        wanted = pd.Index(list(ids), dtype="str")
        position = known.get_indexer(wanted)
        if wanted.empty:
            raise DllmError("`concepts` is empty. Leave it out to test them all.")
        if (position < 0).any():
            raise DllmError(f"The model doesn't know the concept {wanted[position < 0][0]!r}.")
        return position

    def testing(self, concepts: Iterable[str]) -> np.ndarray:
        """Which exercises test any of these concepts."""
        return self.curriculum.q_matrix[:, self.concepts(concepts)].sum(axis=1) > 0

    def expected_seconds(self, options: TestOptions) -> np.ndarray | None:
        """For each exercise, or None if nothing says how long any takes."""
        unknown = np.isnan(self.seconds)
        if unknown.all() and options.usual_seconds is None:
            return None
        return np.where(unknown, options.usual_seconds or np.median(self.seconds[~unknown]), self.seconds)


def _days_since(history: Responses, now: float | None) -> int:
    """Whole days since the last answer. Zero if it is undated, or its time is an `order`, too small for a date."""
    last = history.time.max()
    return int((now - last) // DAY) if now is not None and YEAR_2000 <= last <= now else 0
