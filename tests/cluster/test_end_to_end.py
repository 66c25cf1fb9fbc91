"""The whole job on nodes that share nothing but S3."""

from pathlib import Path

import numpy as np
import pytest

import dllm
from dllm.data.demo import demo_tables
from dllm.files import files_in, replacing, shared
from tests.cluster.fixtures import addresses

JOB = Path(__file__).parents[2] / "jobs/pipeline.py"

COUNTS_PASSES = """
import io, runpy, sys, torch
from dllm.training import checkpoints

def keep(checkpoint, content, keep=checkpoints.Checkpoint.keep):
    keep(checkpoint, content)
    print("passes", sum(len(fit.get("curve", ())) for fit in torch.load(io.BytesIO(content))), flush=True)

checkpoints.SECONDS_BETWEEN, checkpoints.Checkpoint.keep = 0, keep
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def passes(lines):
    return (int(line.split()[1]) for line in lines if line.startswith("passes"))


@pytest.mark.full
def test_training_outlives_a_node_and_leaves_its_model_on_s3(several_nodes, s3_bucket, monkeypatch, demo_model):
    monkeypatch.setenv("DLLM_STORAGE", f"{s3_bucket}/storage")
    for name, table in demo_tables().items():
        with replacing(f"{s3_bucket}/data/{name}.parquet") as draft:
            table.to_parquet(draft)
    lost, _ = several_nodes.add(), several_nodes.add()
    job = several_nodes.start("-c", COUNTS_PASSES, JOB, f"data={s3_bucket}/data", f"out={s3_bucket}/model", "workers=2")

    seen = []
    for count in passes(job.stdout):
        seen.append(count)
        if len(seen) == 5:
            checkpoints = files_in(shared("checkpoints"))
            reached = addresses(*(node.process for node in several_nodes.nodes))
            several_nodes.remove(lost)
            several_nodes.add()
    errors = job.communicate(timeout=60)[1]

    assert job.returncode == 0, errors
    assert "A training worker was lost" in errors
    assert seen == list(range(1, len(seen) + 1)), "a pass was made twice, or left out"
    assert (len(checkpoints), files_in(shared("checkpoints"))) == (1, [])
    assert reached == {"127.0.0.1"}
    assert [files_in(node.folder / "dllm") for node in several_nodes.nodes[1:]] == [[], [], []]
    assert "index.html" in files_in(f"{s3_bucket}/model-report")
    resumed, undisturbed = (model.diagnose()["mastery"] for model in (dllm.load(f"{s3_bucket}/model"), demo_model))
    print(np.abs(resumed - undisturbed).describe())
    np.testing.assert_allclose(resumed, undisturbed, atol=0.02)
