"""The whole job on nodes that share nothing but S3."""

import json
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml

import dllm
from dllm.data.demo import demo_tables
from dllm.files import files_in, replacing, shared
from tests.cluster.fixtures import Cluster, addresses, free_ports
from tests.service.postgres import find_programs, private_postgres

ROOT = Path(__file__).parents[2]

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
@pytest.mark.parametrize("drained", [False, True], ids=["power cut", "eviction"])
def test_training_outlives_a_node_and_leaves_its_model_on_s3(
    several_nodes, s3_bucket, monkeypatch, demo_model, drained
):
    monkeypatch.setenv("DLLM_STORAGE", f"{s3_bucket}/storage")
    for name, table in demo_tables().items():
        with replacing(f"{s3_bucket}/data/{name}.parquet") as draft:
            table.to_parquet(draft)
    lost, _ = several_nodes.add(), several_nodes.add()
    job = several_nodes.start(
        "-c", COUNTS_PASSES, ROOT / "jobs/pipeline.py", f"data={s3_bucket}/data", f"out={s3_bucket}/model", "workers=2"
    )

    seen = []
    for count in passes(job.stdout):
        seen.append(count)
        if len(seen) == 5:
            checkpoints = files_in(shared("checkpoints"))
            reached = addresses(*(node.process for node in several_nodes.nodes))
            if drained:
                several_nodes.drain(lost)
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
    np.testing.assert_allclose(resumed, undisturbed, atol=0.002)


DEPLOYS = """
import json, ray, sys, time
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeDeploySchema

ray.init(namespace="serve")
config = ServeDeploySchema(**json.loads(sys.argv[1]))
serve.start(config.proxy_location, config.http_options.model_dump())
_get_global_client().deploy_apps(config)  # As the dashboard does for KubeRay.
while (application := serve.status().applications["dllm"]).status != "RUNNING":
    assert application.status != "DEPLOY_FAILED", application
    time.sleep(0.2)
replicas = _get_global_client().get_serve_details()["applications"]["dllm"]["deployments"]["Service"]["replicas"]
print(*(replica["node_id"] for replica in replicas))
"""


@pytest.mark.full
def test_the_rayservices_config_serves_a_model_from_s3_on_two_nodes(s3_bucket, demo_model, monkeypatch):
    if not (programs := find_programs()):
        pytest.skip("needs PostgreSQL's initdb")
    demo_model.save(f"{s3_bucket}/models/algebra")
    manifest = yaml.safe_load((ROOT / "cluster/rayservice.yaml").read_text())
    config = yaml.safe_load(manifest["spec"]["serveConfigV2"].replace("s3://my-bucket", s3_bucket))
    (port,) = free_ports(1)
    config |= {"proxy_location": "HeadOnly", "http_options": {"host": "127.0.0.1", "port": port}}  # One machine.

    with private_postgres(programs) as postgres, Cluster() as cluster:
        monkeypatch.setenv("DLLM_STORE", postgres.url("postgres"))
        monkeypatch.setenv("DLLM_API_KEY", "key")
        _, *workers = cluster.add(cpus=0), cluster.add(cpus=2), cluster.add(cpus=2)
        assert sorted(cluster.run(DEPLOYS, json.dumps(config)).split()) == sorted(node.id for node in workers)
        reply = httpx.post(f"http://127.0.0.1:{port}/v1/sessions", json={}, headers={"Authorization": "Bearer key"})
    assert reply.status_code == 201, reply.text
    assert reply.json()["model_version"] == demo_model.card.version
