"""Runs a sweep's waiting trials with Ray Tune."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import ray
from ray import tune
from ray.cloudpickle import dumps, loads
from ray.util.placement_group import PlacementGroup, placement_group_table, remove_placement_group

from dllm.console import stderr
from dllm.diagnosis.predictor import Tensors
from dllm.diagnosis.shard import Shard
from dllm.errors import DllmError
from dllm.evaluation.sweep.record import Sweep, Trial
from dllm.evaluation.sweep.trials import TRIALS, fit_bank
from dllm.files import filesystem, shared
from dllm.pipeline import TrainSettings
from dllm.profiles.stage import Runner, run_here
from dllm.runtime.cluster import room
from dllm.runtime.launch import Launch
from dllm.runtime.profiling import run_on_ray
from dllm.runtime.training import RayWorkers
from dllm.runtime.tuning.scheduling import Agenda, HalvingByLevel, Recorder
from dllm.training.workers import Epoch, ThisProcess, Workers

RETRIES = 2
QUIET_TUNE = {"RAY_AIR_NEW_OUTPUT": "0", "TUNE_DISABLE_SIGINT_HANDLER": "1", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}


class Placement:
    """What one trial takes of the cluster, and how many fit. It refuses a trial that could never run."""

    def __init__(self, launch: Launch):
        workers, team = launch.workers, RayWorkers(launch.workers, launch.gpu)
        self.trials = room(cpus=team.threads if workers > 1 else 1, gpus=int(team.use_gpu)) // workers
        self.workers: Workers = ThisProcess(None if team.use_gpu else False) if workers == 1 else team
        # A trial of several workers only waits for them, so it takes no CPU from them. Tune needs it to ask something.
        self.resources: dict[str, float] = {"CPU": 1, "GPU": int(team.use_gpu)} if workers == 1 else {"memory": 2**20}
        # For profiles, shared banks and the winner. On one machine with no GPU, Ray would only add start-up time.
        alone = workers == 1 and len(ray.nodes()) == 1 and not room(gpus=1)
        self.run_profiles: Runner = run_here if alone else run_on_ray
        self.outside_trials: Workers = self.workers if alone else team


def search(
    sweep: Sweep,
    shards: dict[float, list[Shard]],
    placement: Placement,
    minutes: float | None,
    on_end: Callable[[Trial], None],
) -> None:
    """`shards` are by noise level. Updates the record in place, and calls `on_end` as each trial ends."""
    levels, agenda = _with_banks(sweep, shards, placement.outside_trials), Agenda(sweep, minutes, placement.trials)
    with (
        _tune_storage() as storage,
        _freeing_places(),
        patch.dict(os.environ, QUIET_TUNE, TUNE_MAX_PENDING_TRIALS_PG=str(placement.trials)),
    ):
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # The record says what failed, and why.
        tune.run(
            tune.with_parameters(trial, sweep=sweep, levels=levels, workers=placement.workers),
            resources_per_trial=tune.PlacementGroupFactory([placement.resources]),
            search_alg=agenda,
            scheduler=HalvingByLevel(agenda),
            callbacks=[Recorder(agenda, on_end)],
            num_samples=-1,
            reuse_actors=True,
            max_failures=RETRIES,
            raise_on_failed_trial=False,
            trial_dirname_creator=lambda each: each.trial_id,
            verbose=0,
            **storage,
        )


def trial(config: dict[str, Any], sweep: Sweep, levels: dict[float, ray.ObjectRef], workers: Workers) -> None:
    # How long Tune lets a stopped trial unwind before it gives up on the actor. Ray Train's workers need over 2 s.
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = "120"
    started, curve = time.process_time(), []

    def tell(**facts: Any) -> None:
        print(config["name"], facts, flush=True)  # For the actor's log in Ray's dashboard.
        tune.report({**facts, "cpu_seconds": time.process_time() - started})

    def report(epoch: Epoch) -> None:
        curve.append(epoch.metrics["auc"])
        tell(passes=epoch.number, limit=epoch.limit, auc=curve[-1], best=max(curve))

    settings = TrainSettings.parse(sweep.settings(config["candidate"]))
    shards, bank = loads(ray.get(levels[config["noise"]]))
    try:
        score = workers.run(partial(TRIALS[sweep.kind], settings, bank), shards, report)
    except DllmError as error:  # Settings that diverge would do so again, so Tune mustn't retry them.
        tell(error=str(error), done=True)
    else:
        tell(score=score, done=True)


def _with_banks(sweep: Sweep, shards: dict[float, list[Shard]], workers: Workers) -> dict[float, ray.ObjectRef]:
    """Each level's shards and, if all candidates would fit the same one, its bank, in Ray's object store."""
    settings = TrainSettings.parse(sweep.base)
    banks: Sequence[Tensors | None] = [None] * len(shards)
    if settings.bank and not any(name.startswith("bank.") for candidate in sweep.candidates for name in candidate):
        stderr.print("Fitting the bank that each noise level's trials share")
        banks = workers.run(
            lambda own, device, report: [fit_bank(settings, shard, device, report) for shard in own],
            list(zip(*shards.values(), strict=True)),
            lambda _: None,
        )
    # As bytes, because Ray would make arrays read-only.
    return {noise: ray.put(dumps((shards[noise], bank))) for noise, bank in zip(shards, banks, strict=True)}


@contextmanager
def _tune_storage() -> Iterator[dict[str, Any]]:
    """Tune's files last only while it runs. The record resumes a sweep, as Tune's restore forgets ASHA's rungs."""
    system, root = filesystem(shared("tune"))
    name = uuid4().hex
    try:
        yield {"storage_filesystem": system, "storage_path": root, "name": name}
    finally:
        with suppress(OSError):
            system.delete_dir(f"{root}/{name}")


@contextmanager
def _freeing_places() -> Iterator[None]:
    """Tune ends its last actors without waiting for their Ray Train runs, whose CPUs the winner's training needs."""
    before, job = set(placement_group_table()), ray.get_runtime_context().get_job_id()
    try:
        yield
    finally:
        for name, group in placement_group_table().items():  # A group's id ends with that of the job which made it.
            if name not in before and name.endswith(job) and group["state"] != "REMOVED":
                remove_placement_group(PlacementGroup(ray.PlacementGroupID(bytes.fromhex(name))))
