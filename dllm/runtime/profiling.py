"""Runs the profile stage's jobs with Ray Data, on an autoscaling pool of actors that each hold one engine."""

import logging
import os
import pickle
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import pyarrow as pa
import ray
import ray.data
from ray._private.state import actors

from dllm.errors import DllmError
from dllm.profiles.jobs import Engine, EngineLostError, Inputs, Job, Results, Runner
from dllm.runtime.cluster import require, room

RESTARTS = 2
STDERR = 2


class EngineActor:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.engine: Engine | None = None
        self.error: str | None = None
        self.resources = ExitStack()
        # Ray Data restarts a dead actor without end, which would hang the run if the engine can never work.
        if actors(ray.get_runtime_context().get_actor_id())["NumRestarts"] > RESTARTS:
            self.error = "A profile engine kept dying, perhaps for lack of memory. The finished batches are cached."

    def __call__(self, batch: pa.Table) -> pa.Table:
        """A user's error travels as data, since Ray would print a raised one with its traceback."""
        if self.error is None:
            try:
                inputs = pickle.loads(batch["inputs"][0].as_py())()
                self.engine = self.engine or self.resources.enter_context(self.job.start())
                results = pa.array([self.engine(inputs)], pa.list_(pa.binary()))
                return pa.table({"number": batch["number"], "results": results})
            except EngineLostError:
                os._exit(1)  # Ray Data retries the batches of a dead actor, and no others.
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
        gpus, most = job.gpus if self.has_gpu() else 0, min(engines, len(batches))
        require(1, "profile engine", gpus=gpus)
        _spend_false_alarm()

        # A block is one task, and so is all that Ray runs again when an engine dies.
        work = ray.data.from_blocks(
            [pa.table({"number": [number], "inputs": [pickle.dumps(inputs)]}) for number, inputs in enumerate(batches)]
        )
        # The stage draws its own progress.
        work.context.enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        outputs = work.map_batches(
            EngineActor,
            fn_constructor_args=[job],
            batch_size=1,
            batch_format="pyarrow",
            # The pool starts work with its first actor, and so never waits for room that something else holds.
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=min(most, room(gpus=gpus)), max_size=most),
            num_cpus=1,
            num_gpus=gpus,
        )
        # Prefetching would hold a finished batch back from the cache until the next one is finished too.
        with closing(iter(outputs.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0))) as tables:
            for table in tables:
                if "error" in table.column_names:
                    raise DllmError(table["error"][0].as_py())
                yield from zip(table["number"].to_pylist(), table["results"].to_pylist(), strict=True)


@cache
def _spend_false_alarm() -> None:
    """Ray logs an error for a process's first restartable actor with "constructor arguments in the object store".

    Every Ray Data pool has such actors, and keeps their arguments alive (ray-project/ray#57733). No setting hides that
    line alone, so an actor that never runs takes it, with stderr closed for that instant.
    """

    class Decoy:
        def __init__(self, _: None) -> None: ...

    decoy, argument = ray.remote(num_cpus=0, max_restarts=1)(Decoy), ray.put(None)
    with os.fdopen(os.dup(STDERR), "w") as kept, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), STDERR)
        try:
            ray.kill(decoy.remote(argument))  # type: ignore[arg-type]
        finally:
            os.dup2(kept.fileno(), STDERR)


run_on_ray: Runner = OnRay()
