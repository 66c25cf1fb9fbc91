"""A sweep's record: every trial so far, and what follows from them. A sweep resumes from it."""

from statistics import fmean
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field

from dllm.evaluation.sweep.plan import Candidate, Kind
from dllm.settings import merge


class Trial(BaseModel):
    """One candidate at one noise level."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    candidate: int
    """Its number, from 1."""
    noise: float
    final: bool = False
    """Whether it repeats to the end a trial that ASHA stopped, since its candidate leads at another level."""
    state: Literal["waiting", "running", "stopped", "finished", "failed"] = "waiting"
    curve: list[float] = []
    """The score after each pass."""
    score: float | None = None
    """That of the model which training kept or, until it has finished, the best so far."""
    cpu_seconds: float = 0.0
    """Of the process that ran it. Ray Train's workers aren't counted."""
    error: str | None = None

    @property
    def name(self) -> str:
        return f"candidate {self.candidate}, noise {percent(self.noise)}{', final' * self.final}"

    @property
    def ended(self) -> bool:
        return self.state not in ("waiting", "running")

    def describe(self) -> str:
        if self.score is None:
            return self.state
        return f"{self.score:.4f}" + f" stopped at {len(self.curve)}" * (self.state == "stopped")


class Result(BaseModel):
    """The winner, retrained."""

    candidate: int
    test: dict[str, float | None]
    uri: str


class Sweep(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    format: Literal[1] = 1
    kind: Kind
    fingerprint: str
    """Of the data set."""
    read: dict[str, Any] = {}
    """The settings with which it was read."""
    base: dict[str, Any]
    """The settings of training that all candidates share."""
    noise_levels: list[float]
    grace: int
    reduction: int | None
    candidates: list[Candidate]
    trials: list[Trial] = []
    run: str | None = Field(None, pattern=r"^\w+$")
    """The id in MLflow of the run that holds the trials' runs."""
    result: Result | None = None

    @property
    def measure(self) -> str:
        return "validation AUC" + " after 10 questions" * (self.kind == "assessment")

    def settings(self, candidate: int) -> dict[str, Any]:
        return merge(self.base, self.candidates[candidate - 1])

    def settings_file(self, candidate: int) -> str:
        """What `dllm train --settings` takes."""
        return yaml.safe_dump(self.settings(candidate) | ({"read": self.read} if self.read else {}))

    def differences(self, other: "Sweep") -> list[str]:
        """Why the trials of one can't stand for those of the other. Nothing, if one only has more candidates."""
        named = {"kind": "kind", "fingerprint": "data", "base": "settings", "noise_levels": "noise levels"}
        named |= {"grace": "grace", "reduction": "reduction"}
        same_grid = all(ours == theirs for ours, theirs in zip(self.candidates, other.candidates, strict=False))
        changed = [word for field, word in named.items() if getattr(self, field) != getattr(other, field)]
        return changed or ["grid"] * (not same_grid)

    def plan(self, candidates: list[Candidate]) -> None:
        """Keeps the trials that have a score, and their candidates. Every other trial waits to be run."""
        self.trials = [trial for trial in self.trials if trial.state in ("stopped", "finished")]
        tried = max((trial.candidate for trial in self.trials), default=0)
        self.candidates = max(candidates, self.candidates[:tried], key=len)
        known = self.latest()
        self.trials += [
            Trial(candidate=candidate, noise=noise)
            for candidate in range(1, len(self.candidates) + 1)
            for noise in self.noise_levels
            if (candidate, noise) not in known
        ]

    def plan_finals(self) -> None:
        """A score cut short can't be set against whole ones, so each level's best is finished at the other levels."""
        leaders = {trial.candidate for trial in self.best_by_level().values()}
        self.trials += [
            Trial(candidate=trial.candidate, noise=trial.noise, final=True)
            for trial in self.latest().values()
            if trial.candidate in leaders and trial.state == "stopped"
        ]

    def latest(self) -> dict[tuple[int, float], Trial]:
        """By candidate and noise level. A final takes the place of the trial that it repeats."""
        return {(trial.candidate, trial.noise): trial for trial in self.trials}

    def finished(self) -> dict[int, dict[float, float]]:
        """The scores of the trials that ran to their end, by candidate and noise level."""
        scores: dict[int, dict[float, float]] = {}
        for (candidate, noise), trial in sorted(self.latest().items()):
            if trial.state == "finished" and trial.score is not None:
                scores.setdefault(candidate, {})[noise] = trial.score
        return scores

    def best_by_level(self) -> dict[float, Trial]:
        """Of the trials that finished. The earlier candidate wins a tie."""
        finished = [trial for trial in self.trials if trial.state == "finished"]
        finished.sort(key=lambda trial: (-trial.noise, trial.score, -trial.candidate), reverse=True)
        best: dict[float, Trial] = {}
        for trial in finished:
            best.setdefault(trial.noise, trial)
        return best

    def means(self) -> dict[int, float]:
        """The mean score over the noise levels, of each candidate that finished at them all."""
        whole = len(self.noise_levels)
        return {number: fmean(scores.values()) for number, scores in self.finished().items() if len(scores) == whole}

    def winner(self) -> int | None:
        """The most robust candidate: the one with the best mean. The earlier wins a tie."""
        means = self.means()
        return max(means, key=means.__getitem__, default=None)


def percent(share: float) -> str:
    return f"{100 * share:g}%"
