"""The cluster files against Ray's own schemas, and against the entry points and settings that they name."""

import re
import shlex
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import requests
import yaml
from ray._common.utils import import_attr
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start
from ray.serve.schema import ServeDeploySchema

from dllm.files import absolute
from dllm.runtime import autoscaler
from dllm.runtime.autoscaler import Growth
from dllm.settings import read_assignments

ROOT = Path(__file__).parents[2]
FILES = ["ray_cluster.yaml", "cluster/Dockerfile", "cluster/rayjob.yaml", "cluster/rayservice.yaml"]
CLUSTER_KEYS = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


def text(name):
    return (ROOT / name).read_text()


def load(name):
    return yaml.safe_load(text(name))


def ray_cluster_of(name):
    """The RayCluster that KubeRay makes for a manifest."""
    manifest = load(name)
    return {"metadata": manifest["metadata"], "spec": manifest["spec"][CLUSTER_KEYS[manifest["kind"]]]}


def check_job(words):
    from dllm.runtime.stages import RunSettings

    python, script, *settings = words
    assert python == "python"
    assert "jobs.launch(stages." in text(script)
    settings = RunSettings.parse(read_assignments(settings))
    assert [absolute(settings.data), absolute(settings.out)] == [settings.data, settings.out]
    return settings


def test_the_cloud_cluster_is_valid_and_keeps_its_dashboard_on_loopback():
    config = prepare_config(load("ray_cluster.yaml"))
    validate_config(config)
    assert "GPU" not in config["available_node_types"][config["head_node_type"]]["resources"]
    assert Growth.of(config) == ([({"CPU": 8, "GPU": 1}, 4)], 4)
    assert not any(kind["min_workers"] for kind in config["available_node_types"].values())
    assert config["auth_mode"] == "token"
    assert "security_group" not in config["provider"]

    def options(role):
        words = shlex.split(config[f"{role}_start_ray_commands"][-1].partition("ray start")[2])
        return start.make_context("start", words).params  # Only parses them.

    assert options("head")["dashboard_host"] == "127.0.0.1"
    assert options("head")["disable_usage_stats"] and options("worker")["disable_usage_stats"]


@pytest.mark.parametrize("name", FILES[2:])
def test_a_manifest_suits_rays_autoscaler_and_exposes_no_dashboard(name):
    cluster = ray_cluster_of(name)
    config = _derive_autoscaling_config_from_ray_cr(cluster)
    validate_config(config)
    head = cluster["spec"]["headGroupSpec"]
    assert "GPU" not in config["available_node_types"][config["head_node_type"]]["resources"]
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    assert head["serviceType"] == "ClusterIP"
    assert not re.search("enableIngress|headService|hostNetwork|hostPort|NodePort|LoadBalancer", text(name))
    known = {option for parameter in start.params for option in parameter.opts}
    for group in [head, *cluster["spec"]["workerGroupSpecs"]]:
        assert {f"--{option}" for option in group["rayStartParams"]} <= known
        assert f"--tag {group['template']['spec']['containers'][0]['image']} " in text("cluster/Dockerfile")

    namespace, policy = yaml.safe_load_all(text("cluster/namespace.yaml"))
    assert cluster["metadata"]["namespace"] == namespace["metadata"]["name"] == policy["metadata"]["namespace"]
    assert policy["spec"]["podSelector"] == {}
    assert [rule["ports"] for rule in policy["spec"]["ingress"] if "from" not in rule] == [[{"port": 8000}]]


def test_the_job_names_an_entry_point_in_the_image_and_fits_its_cluster():
    workdir = re.search(r"WORKDIR (\S+)", text("cluster/Dockerfile"))[1]
    entrypoint = load("cluster/rayjob.yaml")["spec"]["entrypoint"]
    settings = check_job(shlex.split(entrypoint.replace(f"{workdir}/", "")))
    assert f" jobs {workdir}/jobs\n" in text("cluster/Dockerfile")
    (workers,), _ = Growth.of(_derive_autoscaling_config_from_ray_cr(ray_cluster_of("cluster/rayjob.yaml")))
    assert settings.gpu
    assert settings.workers <= workers.limit * workers.resources["GPU"]


def test_the_service_names_a_real_application(demo_model_folder):
    (application,) = ServeDeploySchema(
        **yaml.safe_load(load("cluster/rayservice.yaml")["spec"]["serveConfigV2"])
    ).applications
    absolute(application.args["model"])
    built = import_attr(application.import_path)(application.args | {"model": str(demo_model_folder)})
    assert [deployment.name for deployment in application.deployments] == [built._bound_deployment.name]


def test_the_image_copies_what_the_package_needs_and_nothing_else():
    copied = [
        name for names in re.findall(r"COPY --chown=ray (.*) \S+", text("cluster/Dockerfile")) for name in names.split()
    ]
    assert sorted(copied) == ["LICENSE", "README.md", "dllm", "jobs", "pyproject.toml"]
    assert all((ROOT / name).exists() for name in copied)


@pytest.mark.parametrize("name", FILES)
def test_versions_extras_and_variables_are_real_and_no_secret_is_written_down(name):
    assert set(re.findall(r'(?:ray:|ray==|rayVersion: ")([\d.]+)', text(name))) == {version("ray")}
    extras = {extra for listed in re.findall(r'"\.\[(.*)\]"', text(name)) for extra in listed.split(",")}
    assert extras <= tomllib.loads(text("pyproject.toml"))["project"]["optional-dependencies"].keys()
    source = "".join(file.read_text() for file in (ROOT / "dllm").rglob("*.py"))
    assert [variable for variable in re.findall(r"DLLM_\w+", text(name)) if f'"{variable}"' not in source] == []
    assert not re.search(r"(KEY|KEY_ID|TOKEN|PASSWORD|DLLM_STORE)(=|\W+value:)|://\S*@|kind: Secret", text(name))


def test_the_manuals_jobs_and_secrets_match_the_files():
    manual = text("docs/clusters.md").replace("\\\n", "")
    jobs = re.findall(r"-- (python jobs/\w+\.py data=s3://.*)", manual)
    assert [check_job(shlex.split(job)) for job in jobs]
    named = {secret for name in FILES for secret in re.findall(r"secret(?:Key)?Ref: \{name: ([\w-]+)", text(name))}
    assert named == set(re.findall(r"create secret generic (\S+)", manual))
    assert set(re.findall(r"`(jobs/\w+\.py)`", manual)) == {f"jobs/{job.name}" for job in ROOT.glob("jobs/*.py")}


@pytest.mark.parametrize("autoscales", [True, False])
def test_on_kubernetes_the_node_types_come_from_the_raycluster(autoscales, monkeypatch):
    def get(client, path):
        assert (client._namespace, path) == ("dllm", "rayclusters/dllm-train-abc")
        if not autoscales:
            raise requests.HTTPError("403 Forbidden")
        return ray_cluster_of("cluster/rayjob.yaml")

    monkeypatch.setattr(KubernetesHttpApiClient, "get", get)
    monkeypatch.setenv("RAY_CLUSTER_NAME", "dllm-train-abc")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "dllm")
    node_types = Growth.of(autoscaler._of_kuberay()).node_types
    assert [(kind.resources["GPU"], kind.limit) for kind in node_types] == [(1, 4)] * autoscales
