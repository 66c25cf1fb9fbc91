"""From a data set to a model: split, profile, fit, score. It is handed its way to run profiles, and its workers."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from rich.progress import TaskID

from dllm.assessment.options import Selection
from dllm.console import progress_bars
from dllm.data.dataset import Curriculum, Dataset, Responses
from dllm.data.fingerprint import fingerprint
from dllm.data.splits import NoiseKind, Split, SplitName, default_split, split_responses, split_unseen, with_noise
from dllm.diagnosis.predictor import Tensors
from dllm.diagnosis.recipes import Recipe
from dllm.diagnosis.scoring import score
from dllm.diagnosis.shard import Earlier, Semantics, Shard
from dllm.errors import DllmError
from dllm.metrics import Bin
from dllm.model import Model
from dllm.model.card import Card
from dllm.model.folder import Contents, version_of
from dllm.model.students import Students
from dllm.policy.settings import PolicySettings
from dllm.policy.training import train_with_policy
from dllm.profiles.stage import Profiles, ProfileSettings, Runner, make_profiles, run_here
from dllm.settings import flatten
from dllm.training.checkpoints import Checkpoint
from dllm.training.shards import divide_students
from dllm.training.workers import Epoch, Report, ThisProcess, Workers

THIS_PROCESS = ThisProcess()


class TrainSettings(Recipe):
    seed: int = Field(0, ge=0, lt=2**32)
    """Fixes the split, the noise and training."""
    split: SplitName | None = None
    """What to hold out. By default `forward` for an ordered log, and `random` otherwise."""
    noise: float = Field(0.0, ge=0, le=1)
    """For studies of robustness: the share of false answers to put among the training rows."""
    noise_kind: NoiseKind = "add"
    """Whether noise adds answers on random pairs, as the DLLM paper does, or flips real ones."""
    profiles: ProfileSettings = ProfileSettings()
    """What writes and embeds the profiles."""
    policy: PolicySettings | None = None
    """The networks behind the `learned` selector. They are trained only if one of their settings is given."""
    selection: Selection = Selection()
    """How the model's adaptive tests pick questions, unless a test says otherwise."""

    @model_validator(mode="after")
    def _policy_needs_a_bank(self) -> Self:
        if self.selection.selector == "learned" and not self.policy:
            raise ValueError("The selector 'learned' needs a policy: give one of its settings, such as policy.epochs.")
        if self.policy and not self.bank:
            raise ValueError(f"The recipe {self.recipe!r} has no bank, so it can't have a policy.")
        return self


@dataclass(frozen=True)
class Prepared:
    """All that comes before fitting. The trials of a sweep share it."""

    settings: TrainSettings
    """As given, with the split filled in."""
    split: Split
    profiles: Profiles | None
    shards: list[Shard]


@dataclass(frozen=True)
class Outcome:
    settings: TrainSettings
    split: Split
    profiles: Profiles | None
    tensors: Tensors
    metrics: dict[str, float | None]
    reliability: list[Bin]
    curves: list[Epoch]


def train(
    dataset: Dataset,
    settings: TrainSettings,
    *,
    run_profiles: Runner = run_here,
    workers: Workers = THIS_PROCESS,
    earlier: Model | None = None,
) -> Model:
    """A model that rests on every response, with the metrics that it had before it saw the held-out ones.

    It starts from the `earlier` model, if there is one. Called again after it was killed, it goes on where it was.
    """
    content, before = fingerprint(dataset), earlier.card.version if earlier else None
    checkpoint = Checkpoint.of_run(content, settings.model_dump_json(), before)
    prepared = prepare(dataset, settings, run_profiles, workers.count, refit=True, earlier=earlier)
    outcome = _fit_and_score(prepared, workers, checkpoint)
    checkpoint.discard()
    curriculum, profiles = dataset.curriculum, outcome.profiles
    sizes = (len(dataset.students), *curriculum.q_matrix.shape, len(dataset.responses))
    card = Card(
        version=version_of(curriculum, outcome.tensors, settings.selection),
        settings=outcome.settings.model_dump(mode="json"),
        fingerprint=content,
        started_from=before,
        counts=dict(zip(["students", "exercises", "concepts", "responses"], sizes, strict=True)),
        ordered=outcome.split.train.ordered,
        profiles=profiles.summary.model_dump() if profiles else None,
        metrics=outcome.metrics,
        reliability=outcome.reliability,
        curves=outcome.curves,
    )
    students = Students(dataset.roster, dataset.responses, profiles.student_texts if profiles else None)
    return Model(Contents(card, curriculum, outcome.tensors, students))


def profile(dataset: Dataset, settings: TrainSettings, run_profiles: Runner = run_here) -> Profiles:
    """The profiles that training with these settings asks for."""
    return make_profiles(
        replace(dataset, responses=_split(dataset, settings)[1].train), settings.profiles, run_profiles
    )


def prepare(
    dataset: Dataset,
    settings: TrainSettings,
    run_profiles: Runner = run_here,
    worker_count: int = 1,
    *,
    refit: bool = False,
    earlier: Model | None = None,
) -> Prepared:
    """Without `refit`, the shards hold no test row."""
    settings, split = _split(dataset, settings, earlier)
    start = _start_from(earlier, dataset.curriculum, settings, split.train.ordered) if earlier else None
    profiles = everything = None
    if settings.needs_profiles:
        profiles = make_profiles(replace(dataset, responses=split.train), settings.profiles, run_profiles)
    if refit:
        everything = dataset.responses if split.train.ordered else dataset.responses.without_order()
    shards = _shards(dataset, split, everything, profiles, settings.seed, worker_count)
    return Prepared(settings, split, profiles, [replace(shard, earlier=start) for shard in shards])


def fit_shards(
    settings: TrainSettings, shards: list[Shard], workers: Workers, report: Report, checkpoint: Checkpoint | None = None
) -> list[Tensors]:
    """The tensors of the model that saw only the training rows and then, if the shards allow, of the final one."""
    return workers.run(partial(train_with_policy, settings, settings.policy), shards, report, checkpoint)


def fit_and_score(
    dataset: Dataset, settings: TrainSettings, *, run_profiles: Runner = run_here, workers: Workers = THIS_PROCESS
) -> Outcome:
    """The metrics alone, with no final model."""
    return _fit_and_score(prepare(dataset, settings, run_profiles, workers.count), workers)


def _fit_and_score(prepared: Prepared, workers: Workers, checkpoint: Checkpoint | None = None) -> Outcome:
    settings, split, curriculum = prepared.settings, prepared.split, prepared.shards[0].curriculum
    curves: list[Epoch] = []
    with progress_bars() as bars:
        bar_of: dict[str, TaskID] = {}

        def report(epoch: Epoch) -> None:
            curves.append(epoch)
            if epoch.task not in bar_of:
                bar_of[epoch.task] = bars.add_task(f"Training the {epoch.task}", total=epoch.limit)
            bars.advance(bar_of[epoch.task])

        snapshots = fit_shards(settings, prepared.shards, workers, report, checkpoint)
        for bar in bars.tasks:  # one that stopped early is finished too
            bars.update(bar.id, total=bar.completed)

    tested = settings.restore(curriculum, split.train.ordered, snapshots[0], workers.device)
    scores = score(tested, curriculum, split.train + split.revealed, split.test)
    return Outcome(settings, split, prepared.profiles, snapshots[-1], *scores, curves)


def _split(dataset: Dataset, settings: TrainSettings, earlier: Model | None = None) -> tuple[TrainSettings, Split]:
    name, rng = settings.split or default_split(dataset.responses), np.random.default_rng(settings.seed)
    split = (
        split_unseen(dataset, earlier.has_seen(dataset), name, rng) if earlier else split_responses(dataset, name, rng)
    )
    if settings.noise:
        split = replace(split, train=with_noise(split.train, settings.noise, settings.noise_kind, rng))
    return settings.model_copy(update={"split": name}), split


def _start_from(earlier: Model, curriculum: Curriculum, settings: TrainSettings, ordered: bool) -> Earlier:
    was, now = dict(flatten(earlier.card.settings)), dict(flatten(settings.model_dump()))
    if settings.published or earlier.predictor.bank is None:
        raise DllmError("A warm start needs a recipe with a bank, for both models. The published recipes have none.")
    for name in ("bank.factors", "network.width", "network.layers"):
        if name in was and name in now and was[name] != now[name]:
            raise DllmError(f"The earlier model has {name}={was[name]}, so a warm start can't have {now[name]}.")
    if earlier.card.ordered != ordered:
        raise DllmError(
            f"The earlier model was trained {'with' if earlier.card.ordered else 'without'} the order of answers, and "
            f"this one wouldn't be. Give it the same kind of log, and the split {was['split']!r}."
        )
    exercises = earlier.curriculum.exercises.index.get_indexer(curriculum.exercises.index)
    if exercises.max() < 0:
        raise DllmError("The earlier model knows none of these exercises, so there is nothing to start from.")
    return Earlier(earlier.tensors, exercises, earlier.curriculum.concepts.index.get_indexer(curriculum.concepts.index))


def _shards(
    dataset: Dataset, split: Split, everything: Responses | None, profiles: Profiles | None, seed: int, workers: int
) -> list[Shard]:
    counts = (len(dataset.students), *dataset.curriculum.q_matrix.shape)
    student, exercise, concept = (np.empty((count, 0), np.float32) for count in counts)
    semantics = Semantics(student, exercise, exercise, concept)
    if profiles:
        semantics = Semantics(profiles.students, profiles.exercises, profiles.content, profiles.concepts)
    return [
        Shard(
            curriculum=dataset.curriculum,
            students=students,
            semantics=replace(semantics, student_profiles=semantics.student_profiles[students.start : students.stop]),
            train=students.take(split.train),
            validation=students.take(split.validation),
            everything=None if everything is None else students.take(everything),
            ordered=split.train.ordered,
            seed=seed,
        )
        for students in divide_students(split.train, len(dataset.students), workers)
    ]
