"""A whole sweep: search, then retrain, test and register the winner. `dllm tune` and jobs/tune.py call this."""

import shlex
from functools import partial
from typing import Self

import ray
from pydantic import model_validator

from dllm import pipeline
from dllm.console import stderr
from dllm.data.dataset import Dataset
from dllm.data.fingerprint import fingerprint
from dllm.diagnosis.shard import Shard
from dllm.errors import DllmError
from dllm.evaluation.adaptive import QUESTIONS, ShortTests
from dllm.evaluation.sweep.plan import SweepSettings
from dllm.evaluation.sweep.record import Result, Sweep, Trial, percent
from dllm.evaluation.sweep.trials import assessment_on_test_rows
from dllm.metrics import describe_metrics
from dllm.model import check_destination
from dllm.pipeline import TrainSettings
from dllm.profiles.stage import Runner
from dllm.reports import sweep_table as words
from dllm.runtime import stages, tracking
from dllm.runtime.cluster import ray_cluster, refuse_temporary
from dllm.runtime.tuning.folder import BEST, MODEL, PAGE, SweepFolder
from dllm.runtime.tuning.runs import SweepRuns
from dllm.runtime.tuning.search import Placement, search


class TuneSettings(stages.RunSettings, SweepSettings):
    """A run's settings, which hold for every candidate, and the sweep's. `out` is the sweep's folder."""

    @model_validator(mode="after")
    def _suits_a_sweep(self) -> Self:
        if self.noise:
            raise ValueError("A sweep tries every candidate at several levels of noise: set noise_levels, not noise.")
        if self.start_from:
            raise ValueError("A sweep can't have start_from: an earlier model has seen the rows that it chooses on.")
        if self.seeds > 1 or self.report:
            raise ValueError("A sweep has one seed and a page of its own, so it takes neither seeds nor report.")
        return self

    def start(self, dataset: Dataset) -> Sweep:
        """The record of this sweep before any trial."""
        base = self.model_dump(mode="json", include=set(TrainSettings.model_fields), exclude_unset=True)
        return Sweep(
            kind=self.sweep,
            fingerprint=fingerprint(dataset),
            read=self.read.model_dump(mode="json", exclude_unset=True),
            base=base,
            noise_levels=sorted(set(self.noise_levels)),
            grace=self.grace,
            reduction=self.reduction,
            candidates=self.candidates(base),
        )


def tune(settings: TuneSettings) -> Sweep:
    folder = SweepFolder(settings.path("out"))
    refuse_temporary(folder.location, "The sweep's folder")
    dataset = settings.dataset()
    fresh = settings.start(dataset)
    sweep = folder.resume(fresh)
    sweep.plan(fresh.candidates)
    check_destination(folder / MODEL)

    with ray_cluster(dashboard=True):
        placement = Placement(settings)
        runs = SweepRuns(sweep, settings.model_name)
        folder.save_record(sweep)
        _announce(sweep, placement, runs)

        def on_end(trial: Trial) -> None:
            try:
                runs.log_trial(trial)
            finally:
                folder.save_record(sweep)
            if trial.error or not stderr.is_terminal:
                stderr.print(f"{trial.name.capitalize()}: {trial.error or trial.describe()}")

        with runs.running():
            if _unfinished(sweep):
                shards = shards_by_level(dataset, sweep, settings.workers, placement.run_profiles)
                with words.live_table(sweep):
                    search(sweep, shards, placement, settings.minutes, on_end)
                folder.save_record(sweep)
            folder.save_findings(sweep)
            if not (winner := sweep.winner()):
                cause = next(trial for trial in sweep.trials if trial.error)
                raise DllmError(f"No candidate finished at every noise level. For {cause.name}: {cause.error}")
            if not (sweep.result and sweep.result.candidate == winner):
                sweep.result = _crown(dataset, sweep, winner, settings, placement, folder)
                folder.save_record(sweep)
                folder.save_findings(sweep)
            runs.log_result([folder / PAGE, folder / BEST])
    _print_findings(sweep, folder, runs)
    return sweep


def shards_by_level(dataset: Dataset, sweep: Sweep, workers: int, run_profiles: Runner) -> dict[float, list[Shard]]:
    """All that trials are given of the data. The levels share one split, and differ only in their training rows."""
    candidates = (TrainSettings.parse(sweep.base, candidate) for candidate in sweep.candidates)
    neediest, shards = max(candidates, key=lambda candidate: candidate.needs_profiles), {}
    for noise in sweep.noise_levels:
        prepared = pipeline.prepare(dataset, neediest.model_copy(update={"noise": noise}), run_profiles, workers)
        train, validation = prepared.split.train, prepared.split.validation
        scored, whose = validation.correct, ""
        if sweep.kind == "assessment":
            scored = ShortTests(train, validation, 0, neediest.seed).correct
            whose = f" of students with more than {QUESTIONS} exercises among their training rows"
        if scored.all() or not scored.any():
            raise DllmError(
                f"There is too little data to tune on: the validation rows{whose} need right and wrong answers."
            )
        shards[noise] = prepared.shards
    return shards


def _unfinished(sweep: Sweep) -> bool:
    if all(trial.ended for trial in sweep.trials):
        sweep.plan_finals()
    return not all(trial.ended for trial in sweep.trials)


def _crown(
    dataset: Dataset, sweep: Sweep, winner: int, settings: TuneSettings, placement: Placement, folder: SweepFolder
) -> Result:
    """Trains the winner as `dllm train` would, with no noise. Only here are test rows scored."""
    stderr.print(f"Retraining candidate {winner}")
    chosen, workers = TrainSettings.parse(sweep.settings(winner)), placement.outside_trials
    model = pipeline.train(dataset, chosen, run_profiles=placement.run_profiles, workers=workers)
    model.save(saved := folder / MODEL)
    test = dict(model.card.metrics)
    if sweep.kind == "assessment":  # The saved model rests on the test rows too, so it can't be the one to sit them.
        prepared = pipeline.prepare(dataset, chosen, placement.run_profiles, workers.count)
        history, targets = prepared.split.train + prepared.split.revealed, prepared.split.test
        rows = [(shard, shard.students.take(history), shard.students.take(targets)) for shard in prepared.shards]
        test["auc_after_10"] = workers.run(partial(assessment_on_test_rows, chosen), rows, lambda _: None)
    uri = tracking.register(model, settings.model_name, folder=saved, promote=settings.promote, parent=sweep.run)
    return Result(candidate=winner, test=test, uri=uri)


def _announce(sweep: Sweep, placement: Placement, runs: SweepRuns) -> None:
    done = sum(trial.ended for trial in sweep.trials)
    resuming = f" Resuming after {done} trials." if done else ""
    stderr.print(
        f"Candidates: {len(sweep.candidates)}. Noise levels: {len(sweep.noise_levels)}. "
        f"So {len(sweep.candidates) * len(sweep.noise_levels)} trials, up to {placement.trials} at a time.{resuming}"
    )
    if address := ray._private.worker.get_dashboard_url():
        stderr.print(f"Ray's dashboard: http://{address}/#/actors")
    stderr.print(f"MLflow: {runs.link()}")


def _print_findings(sweep: Sweep, folder: SweepFolder, runs: SweepRuns) -> None:
    result, names = sweep.result, words.short_names(sweep)
    assert result

    def described(number: int) -> str:
        return f"candidate {number} ({words.describe_candidate(sweep.candidates[number - 1], names)})"

    for noise, trial in sweep.best_by_level().items():
        print(f"Best at {percent(noise)} noise: {described(trial.candidate)}, {trial.score:.4f}")
    print(f"Most robust: {described(result.candidate)}, mean {sweep.measure} {sweep.means()[result.candidate]:.4f}")
    print(words.describe_lead(sweep))
    if waiting := sum(not trial.ended for trial in sweep.trials):
        print(f"The time ran out with {waiting} trials to go. The same command goes on with them.")
    short_test = result.test.get("auc_after_10")
    after = "" if short_test is None else f"; AUC after {QUESTIONS} questions {short_test:.4f}"
    print(f"Test rows: {describe_metrics(result.test)}{after}")
    print(f"Registered as {result.uri}, and saved in {folder / MODEL}")
    print(f"To train it again: dllm train DATA --out MODEL --settings {shlex.quote(folder / BEST)}")
    print(f"The sweep's page: {folder.page_link}\nMLflow: {runs.link()}")
