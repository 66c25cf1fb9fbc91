"""Ray Tune's three roles, each played from a sweep's record: what to run next, what to stop, and what happened."""

import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import ASHAScheduler, FIFOScheduler
from ray.tune.search import Searcher

from dllm.evaluation.sweep.record import Sweep, Trial

MOST_PASSES = 1_000_000
"""Training ends by its own settings, so ASHA's last rung is out of reach."""


class Agenda(Searcher):
    """Hands out the waiting trials in order, a candidate at every noise level before the next, and then the finals."""

    def __init__(self, sweep: Sweep, minutes: float | None, at_once: int):
        super().__init__()
        self.sweep, self.by_id, self._at_once = sweep, dict[str, Trial](), at_once
        self._deadline = minutes and time.monotonic() + 60 * minutes

    @property
    def out_of_time(self) -> bool:
        return bool(self._deadline and time.monotonic() > self._deadline and self.sweep.winner())

    def suggest(self, trial_id: str) -> Any:
        if self.out_of_time:
            return Searcher.FINISHED
        if sum(trial.state == "running" for trial in self.by_id.values()) >= self._at_once:
            return None
        if all(trial.ended for trial in self.sweep.trials):
            self.sweep.plan_finals()
        if trial := next((trial for trial in self.sweep.trials if trial.state == "waiting"), None):
            trial.state, self.by_id[trial_id] = "running", trial
            return {"name": trial.name, "candidate": trial.candidate, "noise": trial.noise}
        return Searcher.FINISHED if all(trial.ended for trial in self.sweep.trials) else None

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        """The order doesn't depend on results."""


class HalvingByLevel(FIFOScheduler):
    """One ASHA for each noise level, since a trial on noisier rows would always lose to one on cleaner."""

    def __init__(self, agenda: Agenda):
        super().__init__()
        self._agenda, sweep = agenda, agenda.sweep
        self._ashas = {
            noise: ASHAScheduler("passes", "best", "max", MOST_PASSES, sweep.grace, sweep.reduction)
            for noise in sweep.noise_levels
            if sweep.reduction
        }
        for trial in sweep.trials:  # Those from before a restart set the bar, as they did then.
            for passes in range(1, len(trial.curve) + 1):
                self.decide(trial, passes, max(trial.curve[:passes]))

    def decide(self, trial: Trial, passes: int, best: float) -> str:
        if trial.final or not (asha := self._ashas.get(trial.noise)):
            return self.CONTINUE
        entrant: Any = SimpleNamespace(trial_id=trial.name)
        asha.on_trial_add(None, entrant)  # type: ignore[arg-type]
        return asha.on_trial_result(None, entrant, {"passes": passes, "best": best})  # type: ignore[arg-type]

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict) -> str:
        ours = self._agenda.by_id[trial.trial_id]
        if self._agenda.out_of_time:
            return self.STOP
        # A trial in its last pass has nothing left to save.
        if self.decide(ours, result["passes"], result["best"]) == self.STOP and result["passes"] < result["limit"]:
            ours.state = "stopped"
            return self.STOP
        return self.CONTINUE


class Recorder(tune.Callback):
    """Keeps the record up to date, and tells `on_end` of each trial that has ended."""

    def __init__(self, agenda: Agenda, on_end: Callable[[Trial], None]):
        self._by_id, self._on_end = agenda.by_id, on_end
        self._ended: list[Trial] = []

    def on_trial_result(self, iteration: int, trials: list, trial: TuneTrial, result: dict, **info: Any) -> None:
        ours = self._by_id[trial.trial_id]
        ours.cpu_seconds = result["cpu_seconds"]
        if "error" in result:
            ours.state, ours.score, ours.error = "failed", None, result["error"]
        elif "score" in result:
            ours.state, ours.score, ours.curve = "finished", result["score"], ours.curve or [result["score"]]
        else:  # A trial whose actor died starts its curve again.
            ours.curve, ours.score = [*ours.curve[: result["passes"] - 1], result["auc"]], result["best"]

    def on_trial_complete(self, iteration: int, trials: list, trial: TuneTrial, **info: Any) -> None:
        ours = self._by_id[trial.trial_id]
        if ours.ended:
            self._ended.append(ours)
        else:  # The time ran out.
            ours.state, ours.curve, ours.score = "waiting", [], None

    def on_step_end(self, iteration: int, trials: list, **info: Any) -> None:
        # Not `on_trial_error`, which Tune doesn't call for a trial whose reused actor couldn't be reset.
        for trial in trials:
            if trial.status == TuneTrial.ERROR and not (ours := self._by_id[trial.trial_id]).ended:
                cause = str(trial.get_pickled_error() or "Its process died, or didn't answer.")
                ours.state, ours.score, ours.error = "failed", None, cause.strip().splitlines()[-1]
                self._ended.append(ours)
        while self._ended:  # Here, since Tune would take an error in the calls above for a fault of the trial.
            self._on_end(self._ended.pop(0))
