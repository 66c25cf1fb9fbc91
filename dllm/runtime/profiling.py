"""Runs the profile stage's jobs with Ray Data, on an autoscaling pool of actors that each hold one engine."""

import logging
import pickle
import warnings
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing

import pyarrow as pa
import ray
import ray.data
from ray.exceptions import RayError

from dllm.errors import DllmError
from dllm.profiles.jobs import Engine, Inputs, Job, Results, Runner
from dllm.runtime.cluster import require, room

FRUITLESS_POOLS = 3
BATCHES_IN_FLIGHT = 2


class EngineActor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.engine: Engine | None = None
        self.error: str | None = None
        self.resources = ExitStack()

    def __call__(self, batch: pa.Table) -> pa.Table:
        """A user's error travels as data, so that it ends the run and isn't taken for a lost batch."""
        if self.error is None:
            try:
                inputs = pickle.loads(batch["inputs"][0].as_py())()
                self.engine = self.engine or self.resources.enter_context(self.job.start())
                results = pa.array([self.engine(inputs)], pa.list_(pa.binary()))
                return pa.table({"number": batch["number"], "results": results})
            except DllmError as error:
                self.error = str(error)
        return pa.table({"error": [self.error]})

    def __del__(self) -> None:
        """Ray Data drops this object as the actor ends. An engine may have processes of its own to stop."""
        self.resources.close()


class OnRay:
    def has_gpu(self) -> bool:
        return room(gpus=1) > 0

    def __call__(self, job: Job, batches: Sequence[Inputs], engines: int) -> Generator[tuple[int, Results]]:
        """A pool replaces its dead engines and carries on. The batches that died with them go to the next pool."""
        pending, fruitless = dict(enumerate(batches)), 0
        while pending:
            cause, fruitless = None, fruitless + 1
            try:
                # After a pool that finished nothing, the first loss ends the next, and so names its cause.
                with closing(self._pool(job, pending, engines, losses=engines if fruitless == 1 else 0)) as finished:
                    for number, results in finished:
                        del pending[number]
                        fruitless = 0
                        yield number, results
            except RayError as error:
                cause = error
            if fruitless == FRUITLESS_POOLS:
                raise DllmError(
                    "A profile engine kept dying, perhaps for lack of memory. The finished batches are cached.\n"
                    f"Ray says: {str(cause).strip().splitlines()[-1]}"
                )

    def _pool(self, job: Job, batches: dict[int, Inputs], engines: int, losses: int) -> Generator[tuple[int, Results]]:
        gpus, most = job.gpus if self.has_gpu() else 0, min(engines, len(batches))
        require(1, "profile engine", gpus=gpus)
        size = min(most, room(gpus=gpus))
        work = ray.data.from_blocks(
            [pa.table({"number": [number], "inputs": [pickle.dumps(inputs)]}) for number, inputs in batches.items()]
        )
        work.context.max_errored_blocks = losses * BATCHES_IN_FLIGHT
        # The stage draws its own progress, and a lost batch is no news to the user.
        work.context.enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated", module=__name__)
        outputs = work.map_batches(
            EngineActor,
            fn_constructor_args=[job],
            batch_size=1,
            batch_format="pyarrow",
            # Work starts with the first actor, and so never waits for room that something else holds.
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=size, max_size=most, max_tasks_in_flight_per_actor=BATCHES_IN_FLIGHT
            ),
            num_cpus=1,
            num_gpus=gpus,
            # Ray's own restarts go on without end for an engine that can never work, and log an error even when
            # all is well. Ray 2.64 is to drop this argument, and names no other in its place.
            max_restarts=0,
        )
        # Prefetching would hold a finished batch back from the cache until the next one is finished too.
        with closing(iter(outputs.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0))) as tables:
            for table in tables:
                if "error" in table.column_names:
                    raise DllmError(table["error"][0].as_py())
                yield from zip(table["number"].to_pylist(), table["results"].to_pylist(), strict=True)


run_on_ray: Runner = OnRay()
