"""Splits, trains and scores, over several seeds."""

from statistics import fmean, stdev
from typing import Any

from dllm.data.copies import without_copies
from dllm.data.dataset import Dataset
from dllm.pipeline import THIS_PROCESS, TrainSettings, fit_and_score
from dllm.profiles.stage import Runner, run_here
from dllm.training.workers import Workers


def evaluate(
    dataset: Dataset,
    settings: TrainSettings,
    seeds: int = 1,
    *,
    keep_copies: bool = False,
    run_profiles: Runner = run_here,
    workers: Workers = THIS_PROCESS,
) -> dict[str, Any]:
    """Each metric's mean over the seeds, with its standard deviation under `sd` and every seed's under `runs`.

    Students who are copies of others are left out unless `keep_copies`, and counted under `copies` either way.
    """
    distinct = without_copies(dataset)
    runs = []
    for seed in range(settings.seed, settings.seed + seeds):
        seeded = settings.model_copy(update={"seed": seed})
        outcome = fit_and_score(
            dataset if keep_copies else distinct, seeded, run_profiles=run_profiles, workers=workers
        )
        runs.append(outcome.metrics)
    values = {name: [value for run in runs if (value := run[name]) is not None] for name in runs[0]}
    return {
        "recipe": settings.recipe,
        "split": outcome.settings.split,
        "noise": settings.noise,
        "seeds": seeds,
        "copies": len(dataset.students) - len(distinct.students),
        "keep_copies": keep_copies,
        "profiles": outcome.profiles.summary.writer if outcome.profiles else None,
        **{name: fmean(found) if found else None for name, found in values.items()},
        "sd": {name: stdev(found) for name, found in values.items() if len(found) > 1},
        "runs": runs,
    }
