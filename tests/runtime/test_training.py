import os
import signal
import time

import numpy as np
import pytest
import ray
import torch

from dllm.errors import DllmError
from dllm.runtime.cluster import room
from dllm.runtime.training import RayWorkers
from dllm.training import checkpoints
from dllm.training.workers import Epoch, ThisProcess

pytestmark = pytest.mark.usefixtures("ray_session")


def test_workers_share_a_process_group_and_the_first_reports():
    def work(shard, device, report):
        shard += 1  # A shard is the worker's own to change.
        total = torch.tensor(shard.sum(), device=device)
        torch.distributed.all_reduce(total)
        for number in range(50):
            report(Epoch("sum", number, 50, {"rows": len(shard)}))
        return shard, total.cpu()

    epochs = []
    shard, total = RayWorkers(2).run(work, [np.array([0, 1]), np.array([9, 19, 29])], epochs.append)
    assert shard.tolist() == [1, 2]
    assert total == 63
    assert epochs == [Epoch("sum", number, 50, {"rows": 2}) for number in range(50)]


def test_one_workers_error_is_raised_while_the_other_waits():
    def work(shard, device, report):
        if shard == "bad":
            raise DllmError("This shard is bad.")
        torch.distributed.barrier()

    with pytest.raises(DllmError, match=r"^This shard is bad\.$"):
        RayWorkers(2).run(work, ["good", "bad"], print)


def test_a_report_that_raises_ends_the_run_and_frees_its_workers():
    def work(shard, device, report):
        report(Epoch("wait", 1, 2, {}))
        signal.pause()

    def report(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        RayWorkers(1).run(work, [None], report)
    everything = ray.remote(num_cpus=room(cpus=1))(lambda: "free")
    assert ray.get(everything.remote(), timeout=60) == "free"


def test_a_killed_worker_goes_on_from_the_checkpoint(tmp_path, monkeypatch):
    def work(target, device, report):
        from dllm.training.collective import worker_count
        from dllm.training.loop import Schedule, Task, fit

        class Approach(Task):
            name = "toy"

            def __init__(self):
                super().__init__()
                self.weight, self.passes = torch.nn.Parameter(torch.zeros(())), []

            def batches(self, epoch):
                if epoch == 4 and worker_count() == 2 and torch.distributed.get_rank() and not killed.exists():
                    killed.touch()
                    time.sleep(1)  # Until the first worker has told of the third pass.
                    os.kill(os.getpid(), signal.SIGKILL)
                self.passes.append(epoch)
                return [None]

            def forward(self, batch):
                return (self.weight - target).square() / worker_count()

            def validate(self):
                return {}

        fit(task := Approach().to(device), Schedule(epochs=6, learning_rate=0.5), report)
        return task.weight.item(), task.passes

    killed, epochs = tmp_path / "killed", []
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    weight, passes = RayWorkers(2).run(work, [3.0, 3.0], epochs.append)
    assert passes == [4, 5, 6]
    assert [epoch.number for epoch in epochs] == [1, 2, 3, 4, 5, 6]
    assert weight == pytest.approx(ThisProcess().run(work, [3.0], lambda epoch: None)[0])


@pytest.mark.full
def test_a_worker_that_always_dies_is_an_error():
    with pytest.raises(DllmError, match="failed 3 times"):
        RayWorkers(1).run(lambda *_: os.kill(os.getpid(), signal.SIGKILL), [None], print)


def test_more_workers_or_gpus_than_the_cluster_can_have_are_refused():
    with pytest.raises(DllmError, match=r"training workers with 1 CPU.*at most"):
        RayWorkers(room(cpus=1) + 1)
    with pytest.raises(DllmError, match=r"and 1 GPU.*at most"):
        RayWorkers(room(gpus=1) + 1, gpu=True)
