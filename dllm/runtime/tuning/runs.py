"""A sweep in MLflow: one run, with a run under it for each trial and for the winner."""

from collections.abc import Iterator
from contextlib import contextmanager

from dllm.evaluation.sweep.record import Sweep, Trial
from dllm.files import local_copy
from dllm.runtime import tracking

STATUS = {"finished": "FINISHED", "stopped": "KILLED", "failed": "FAILED"}


class SweepRuns:
    def __init__(self, sweep: Sweep, name: str):
        """Takes up the sweep's run again if this store has it, and otherwise logs the sweep afresh."""
        self._sweep, self._experiment = sweep, tracking.open_experiment(name)
        with tracking.connect("track the sweep") as client:
            if sweep.run and client.search_runs([self._experiment], f"attributes.run_id = '{sweep.run}'"):
                return
            sweep.run = client.create_run(self._experiment, run_name=f"{sweep.kind} sweep").info.run_id
            sweep.result = None
            facts = sweep.model_dump(include={"kind", "noise_levels", "grace", "reduction"})
            tracking.log(client, sweep.run, {**sweep.base, **facts, "data.fingerprint": sweep.fingerprint}, [])
        for trial in sweep.trials:
            if trial.ended:
                self.log_trial(trial)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._set_status("RUNNING")
        status = "FAILED"
        try:
            yield
            status = "FINISHED"
        finally:
            self._set_status(status)

    def log_trial(self, trial: Trial) -> None:
        tags = {tracking.PARENT: self._sweep.run, "state": trial.state}
        if trial.error:
            tags["error"] = trial.error
        facts = {**self._sweep.candidates[trial.candidate - 1], "candidate": trial.candidate, "noise": trial.noise}
        curve = [("validation/auc", value, number) for number, value in enumerate(trial.curve, 1)]
        totals = [("score", trial.score, 0), ("passes", len(trial.curve), 0), ("cpu_seconds", trial.cpu_seconds, 0)]
        with tracking.connect("track the sweep") as client:
            run = client.create_run(self._experiment, tags=tags, run_name=trial.name).info.run_id
            tracking.log(client, run, facts, [*curve, *totals])
            client.set_terminated(run, STATUS[trial.state])

    def log_result(self, files: list[str]) -> None:
        run, result = self._sweep.run, self._sweep.result
        assert run and result
        scores = [(f"test/{name}", value, 0) for name, value in result.test.items()]
        with tracking.connect("track the sweep") as client:
            tracking.log(client, run, {}, [("score", self._sweep.means()[result.candidate], 0), *scores])
            client.set_tag(run, "winner", result.candidate)
            for file in files:
                with local_copy(file) as copy:
                    client.log_artifact(run, str(copy))

    def link(self) -> str:
        return tracking.link(self._experiment, str(self._sweep.run))

    def _set_status(self, status: str) -> None:
        with tracking.connect("track the sweep") as client:
            (client.update_run if status == "RUNNING" else client.set_terminated)(str(self._sweep.run), status)
