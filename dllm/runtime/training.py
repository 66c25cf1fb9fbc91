"""Training on several workers, with Ray Train."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import ray
import torch
from ray.cloudpickle import dumps, loads
from ray.exceptions import GetTimeoutError, RayActorError
from ray.train import FailureConfig, PreemptionError, RunConfig, ScalingConfig, WorkerGroupError, get_context
from ray.train.torch import TorchTrainer, get_device
from ray.train.v2._internal.execution.callback import ControllerCallback
from ray.util.queue import Queue

from dllm.console import stderr
from dllm.errors import DllmError
from dllm.runtime.cluster import require, room
from dllm.runtime.rendezvous import ProcessGroup
from dllm.training.checkpoints import Checkpoint, Journal, journalled
from dllm.training.workers import CPU, Epoch, Report, Result, Shard, Work

MAX_THREADS = 8
"""Of one CPU worker. It leaves the rest of a large node to other jobs."""
ATTEMPTS = 3
"""From any one checkpoint."""
REPLACEMENT_SECONDS = 120
"""How long a cluster that doesn't autoscale has to replace a lost node."""


class RayWorkers:
    """`count` workers in the cluster that this process is in: by default each with a GPU if there are enough.

    Checkpoints travel to the driver, not through Ray Train's storage, so that nodes needn't share a disk.
    """

    device = CPU

    def __init__(self, count: int, gpu: bool | None = None) -> None:
        gpus = room(gpus=1)
        self.count, self.use_gpu, self.threads = count, gpus >= count if gpu is None else gpu, 1
        self._require()
        if gpu is None and 0 < gpus < count:
            stderr.print(f"Training on CPUs: {count} workers would need a GPU each, and the cluster has {gpus}.")
        if not self.use_gpu:
            # One core is left to Ray and the driver: PyTorch's threads spin while one of them waits for a core.
            self.threads = max(n for n in range(1, MAX_THREADS + 1) if n == 1 or room(cpus=n + 1 / count) >= count)

    def run(
        self, work: Work[Shard, Result], shards: Sequence[Shard], report: Report, checkpoint: Checkpoint | None = None
    ) -> Result:
        # As bytes, because Ray would make arrays read-only, and Ray Train refuses to return tensors.
        stored, checkpoint = [ray.put(dumps(shard)) for shard in shards], checkpoint or Checkpoint()
        attempts, told = 0, 0
        while True:
            start, heard = checkpoint.content, 0

            def hear(news: bytes | tuple[Any, ...]) -> None:
                nonlocal heard, told
                if isinstance(news, bytes):
                    checkpoint.keep(news)
                elif (heard := heard + 1) > told:  # Each attempt goes through the passes from the first.
                    told = heard
                    report(Epoch(*news))

            try:
                return loads(self._attempt(work, stored, checkpoint, hear))
            except (WorkerGroupError, PreemptionError) as error:
                attempts = attempts + 1 if checkpoint.content is start else 1
                failures = list(error.worker_failures.values()) if isinstance(error, WorkerGroupError) else [error]
                self._recover(failures, attempts)

    def _attempt(
        self, work: Work[Shard, Result], stored: list[Any], checkpoint: Checkpoint, hear: Callable[[Any], None]
    ) -> bytes:
        # Ray Train's own reports would halt every worker until the next health check.
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        news = Queue(actor_options={"num_cpus": 0, "label_selector": here})
        threads, seconds, start = self.threads, checkpoint.seconds, [ray.put(checkpoint.content)]

        def on_worker() -> bytes | None:
            rank = get_context().get_world_rank()
            torch.set_num_threads(threads)
            with journalled(Journal(ray.get(start[0]), news.put, math.inf if rank else seconds)):
                # Epochs travel as tuples, so that the queue's actor needn't import PyTorch.
                shard = loads(ray.get(stored[rank]))
                result = work(shard, get_device(), lambda epoch: None if rank else news.put(astuple(epoch)))
            return None if rank else dumps(result)

        with tempfile.TemporaryDirectory(prefix="dllm-train-") as storage:
            scaling = ScalingConfig(num_workers=self.count, use_gpu=self.use_gpu, resources_per_worker={"CPU": threads})
            # After a node is drained, Ray Train would start again by itself, from this attempt's old checkpoint.
            no_retry = FailureConfig(max_preemption_failures=0)
            place = RunConfig(Path(storage).name, storage, failure_config=no_retry, callbacks=[_Introduce(news)])
            trainer = TorchTrainer(on_worker, torch_config=ProcessGroup(), scaling_config=scaling, run_config=place)
            return _fit(trainer, news, hear)

    def _recover(self, failures: list[Exception], attempts: int) -> None:
        for failure in failures:
            if isinstance(failure, DllmError):
                raise failure from None
        if attempts >= ATTEMPTS:
            cause = str(failures[0]).strip().splitlines()[-1]
            raise DllmError(f"Training failed {attempts} times at one place, perhaps for lack of memory: {cause}")
        stderr.print("A training worker was lost. Going on from the last checkpoint.")
        deadline = time.monotonic() + REPLACEMENT_SECONDS
        while room(cpus=self.threads, gpus=self.use_gpu) < self.count and time.monotonic() < deadline:
            time.sleep(1)
        self._require()

    def _require(self) -> None:
        require(self.count, "training worker", cpus=self.threads, gpus=int(self.use_gpu))


class _Introduce(ControllerCallback):
    """Ray Train has no call that ends a run, so its controller tells the driver where it is."""

    def __init__(self, news: Queue):
        self.news = news

    def after_controller_start(self, train_run_context: Any) -> None:
        self.news.put(ray.get_runtime_context().current_actor)


def _fit(trainer: TorchTrainer, news: Queue, hear: Callable[[Any], None]) -> bytes:
    """Hands the workers' news to `hear` in this thread. Whatever that raises ends the run, and so does Ctrl-C."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")  # How soon the end of a run is noticed.
    with ThreadPoolExecutor(2) as threads:
        # In the main thread, Ray Train would take over Ctrl-C for good.
        run, controller = threads.submit(trainer.fit), threads.submit(news.get)
        run.add_done_callback(lambda _: news.put(None))
        try:
            if controller.result():
                for item in iter(news.get, None):
                    hear(item)
            return run.result().return_value
        finally:
            if controller.result() and not run.done():
                # It frees the workers' places, which killing it wouldn't. It can't hear while it waits for places.
                with suppress(RayActorError, GetTimeoutError):
                    ray.get(controller.result().abort.remote(), timeout=10)
            if controller.result():
                ray.kill(controller.result())
