"""The model beside two plain ones, trained on the same rows and scored on the same test rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dllm import pipeline
from dllm.data.copies import without_copies
from dllm.data.dataset import Dataset
from dllm.data.fingerprint import fingerprint
from dllm.data.splits import Split
from dllm.diagnosis.predictor import Predictor
from dllm.diagnosis.recipes import Recipe
from dllm.diagnosis.scoring import Scores, score
from dllm.model import Model

SURE_ERRORS = 1.96
FEWEST_STUDENTS = 5
ENOUGH_RESPONSES, ENOUGH_FOR_AN_EXERCISE = 1_000_000, 200
"""Past both, more students would cost a report many minutes, and hardly improve the plain models."""
SPLIT_SETTINGS = ("seed", "split", "noise", "noise_kind")


class Rival(NamedTuple):
    predictor: Predictor
    split: Split
    scores: Scores
    losses: np.ndarray
    """The log loss of each test row."""


class Gain(NamedTuple):
    """A fall in log loss, with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    copies: int
    """How many students are copies of others."""
    sampled: int
    """How many students everything here was trained on, where that is a random sample. Otherwise 0."""
    without_copies: Scores | None
    """The model's recipe, trained again without them. None if there are none, or if they were to be kept."""
    same_rows: bool
    """Whether the rivals' split is that of the leading figures. An erasure, a warm start or a sample changes it."""
    one_ability: Rival
    by_concept: Rival
    """It differs from `one_ability` in nothing else, so the two show what concepts are worth."""

    @classmethod
    def of(cls, model: Model, keep_copies: bool) -> Self:
        held, distinct = model.dataset, without_copies(model.dataset)
        whole, again = held if keep_copies else distinct, None
        dataset = _sample(whole)
        if whole is not held:
            outcome = pipeline.fit_and_score(dataset, _settings_here(model))
            again = Scores(outcome.metrics, outcome.reliability)
        as_trained = fingerprint(dataset) == model.card.fingerprint and not model.card.started_from
        rivals = (_rival(model, dataset, recipe) for recipe in ("bayesian-irt", "hierarchical"))
        copies, sampled = len(held.students) - len(distinct.students), 0 if dataset is whole else len(dataset.students)
        return cls(copies, sampled, again, again is not None or as_trained, *rivals)

    @property
    def gain_from_concepts(self) -> Gain | None:
        """One student's answers go together, so the error is by student. None if too few have test rows."""
        gains = self.one_ability.losses - self.by_concept.losses
        students, student = np.unique(self.by_concept.split.test.student, return_inverse=True)
        if len(students) < FEWEST_STUDENTS:
            return None
        mean = float(gains.mean())
        error = float(np.bincount(student, gains - mean).std(ddof=1) * np.sqrt(len(students)) / len(gains))
        return Gain(mean, mean - SURE_ERRORS * error, mean + SURE_ERRORS * error)


def _sample(dataset: Dataset) -> Dataset:
    """The same object, unless it holds more than enough."""
    enough = max(ENOUGH_RESPONSES, ENOUGH_FOR_AN_EXERCISE * len(dataset.curriculum.exercises))
    students = len(dataset.students)
    if (wanted := math.ceil(students * enough / len(dataset.responses))) >= students:
        return dataset
    return dataset.of_students(np.sort(np.random.default_rng(0).choice(students, wanted, replace=False)))


def _settings_here(model: Model) -> pipeline.TrainSettings:
    """With templates for profiles: a report must not send students' answers to an endpoint that a model names."""
    kept = {name: model.card.settings[name] for name in (*Recipe.model_fields, *SPLIT_SETTINGS)}
    return pipeline.TrainSettings.parse(kept, {"profiles.engine": "template"})


def _rival(model: Model, dataset: Dataset, recipe: str) -> Rival:
    shared = {name: model.card.settings[name] for name in SPLIT_SETTINGS}
    settings = pipeline.TrainSettings.parse(shared, {"recipe": recipe})
    prepared = pipeline.prepare(dataset, settings)
    split, test = prepared.split, prepared.split.test
    tensors = pipeline.fit_shards(settings, prepared.shards, pipeline.THIS_PROCESS, lambda epoch: None)[0]
    predictor = settings.restore(dataset.curriculum, split.train.ordered, tensors)
    history = split.train + split.revealed
    chance = predictor.predict(history, test.student, test.exercise)
    losses = -np.log(np.where(test.correct, chance, 1 - chance))
    return Rival(predictor, split, score(predictor, dataset.curriculum, history, test), losses)
