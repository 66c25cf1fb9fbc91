import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml
from huggingface_hub.constants import HF_HOME
from typer.testing import CliRunner

import dllm
from dllm.cli.main import app
from dllm.data.demo import demo_tables
from dllm.errors import DllmError
from dllm.evaluation.sweep.record import Sweep
from dllm.files import files_in
from dllm.runtime import tracking
from dllm.runtime.local import SCRATCH_PREFIX
from dllm.runtime.tuning import stage
from dllm.runtime.tuning.folder import SweepFolder
from dllm.runtime.tuning.scheduling import Recorder

ROOT = Path(__file__).parents[3]
# The first learns almost nothing, the second does well, the third is stopped, and the last diverges.
RATES = [{"bank.learning_rate": rate} for rate in (0.001, 0.25, 0.0001, 1e30)]
QUICK = {"recipe": "quick", "bank.epochs": 3, "grace": 1, "noise_levels": [0, 0.15], "grid": RATES}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, table in demo_tables().items():
        table.to_parquet(folder / f"{name}.parquet")
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """One store for these tests, since MLflow takes seconds to make one."""
    return tmp_path_factory.mktemp("store")


@pytest.fixture(autouse=True)
def shared_store(dllm_home, home, monkeypatch):
    monkeypatch.setenv("DLLM_HOME", str(home))


def tune(data, out, **given):
    return stage.tune(stage.TuneSettings.parse(QUICK, {"data": str(data), "out": str(out)}, given))


@pytest.fixture(scope="module")
def swept(data, home, ray_session, tmp_path_factory):
    """A sweep that broke off after its second trial, and resumed. Also the trials that it had by then."""
    out, save = tmp_path_factory.mktemp("sweeps") / "algebra", SweepFolder.save_record

    def save_and_fail(folder, sweep):
        save(folder, sweep)
        if sum(trial.ended for trial in sweep.trials) == 2:
            raise DllmError("The disk is full.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLLM_HOME", str(home))
        patch.setattr(SweepFolder, "save_record", save_and_fail)
        with pytest.raises(DllmError, match="disk is full"):
            tune(data, out)
        early = [trial for trial in Sweep.model_validate_json((out / "sweep.json").read_text()).trials if trial.ended]
        patch.setattr(SweepFolder, "save_record", save)
        return out, tune(data, out), early


def test_a_resumed_sweep_keeps_its_trials_and_finds_the_best(swept):
    _, sweep, early = swept
    assert len(early) == 2
    assert all(trial in sweep.trials for trial in early)
    states = {number: {sweep.latest()[number, noise].state for noise in (0, 0.15)} for number in (2, 3, 4)}
    assert states == {2: {"finished"}, 3: {"stopped"}, 4: {"failed"}}
    assert "diverged" in sweep.latest()[4, 0].error
    assert sweep.result.candidate == 2


def test_train_takes_the_winners_yaml_and_gives_the_registered_model(swept, data, tmp_path):
    out, sweep, _ = swept
    arguments = ["train", str(data), "--out", str(tmp_path / "model"), "--settings", str(out / "best.yaml")]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    cards = [dllm.load(model).card for model in (tmp_path / "model", out / "model", sweep.result.uri)]
    assert len({card.version for card in cards}) == 1
    assert (cards[0].settings["noise"], cards[0].metrics) == (0, sweep.result.test)
    assert yaml.safe_load((out / "best-noise-15.yaml").read_text())["bank"]["learning_rate"] == 0.25


def test_mlflow_nests_the_trials_and_the_winner_in_one_run(swept):
    _, sweep, _ = swept
    with tracking.connect("test") as client:
        parent = client.get_run(sweep.run)
        found = client.search_runs([parent.info.experiment_id], f"tags.{tracking.PARENT} = '{sweep.run}'")
        runs = {run.info.run_name: run.info for run in found}
        assert sorted(run.info.run_name for run in found) == sorted(["winner", *(t.name for t in sweep.trials)])
        for trial in sweep.trials:
            history = client.get_metric_history(runs[trial.name].run_id, "validation/auc")
            assert [point.value for point in history] == trial.curve
        assert {file.path for file in client.list_artifacts(sweep.run)} == {"sweep.html", "best.yaml"}
    assert (parent.info.status, runs["candidate 3, noise 0%"].status) == ("FINISHED", "KILLED")


def test_a_finished_sweep_is_not_tested_or_registered_again(swept, data, capsys):
    out, sweep, _ = swept
    assert tune(data, out, trials=3).result == sweep.result
    with pytest.raises(DllmError, match="not found"):
        dllm.load("models:/algebra/2")
    printed = capsys.readouterr().out
    assert all(link in printed for link in ((out / "sweep.html").as_uri(), f"/runs/{sweep.run}", sweep.result.uri))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": 1}, "differs from this one in its settings"),
        ({"grid": RATES[1:]}, "in its grid"),
        ({"noise_levels": [0]}, "in its noise levels"),
        ({"noise": 0.1}, "set noise_levels, not noise"),
        ({"start_from": "earlier"}, "can't have start_from"),
        ({"workers": 10_000}, "Can't place 10,000 training workers"),
        ({"gpu": True, "workers": 100}, "1 GPU each"),
    ],
)
def test_what_cannot_run_is_refused_and_the_folder_stays_whole(swept, data, given, message):
    out = swept[0]
    before = (out / "sweep.json").read_bytes()
    with pytest.raises(DllmError, match=message):
        tune(data, out, **given)
    assert (out / "sweep.json").read_bytes() == before


@pytest.mark.parametrize("name", ["best.yaml", "sweep.json", "model/notes.txt"])
def test_a_users_own_files_are_never_replaced(data, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(DllmError, match="Give another folder"):
        tune(data, tmp_path)
    assert files_in(tmp_path) == [name]


def test_the_job_registers_a_model_whose_tests_use_the_winning_weights(data, tmp_path, monkeypatch, ray_session):
    words = [f"data={data}", f"out={tmp_path / 'weights'}", "sweep=assessment", "recipe=quick", "noise_levels=0"]
    grid = ["grid.selection.score.cost=0.25,50"]
    monkeypatch.setattr(sys, "argv", ["tune.py", str(ROOT / "jobs/tune.yaml"), *words, *grid])
    runpy.run_path(str(ROOT / "jobs/tune.py"), run_name="__main__")
    assert 0.6 < json.loads((tmp_path / "weights/sweep.json").read_text())["result"]["test"]["auc_after_10"] < 1
    model = dllm.load("models:/weights@champion")

    def asked(**options):
        test, exercises = model.start_test(seed=0, min_questions=10, max_questions=10, **options), []
        while exercise := test.next_exercise():
            test.answer(exercise, correct=len(exercises) % 2)
            exercises.append(exercise)
        return exercises

    assert asked() == asked(selector="score", score={"cost": 0.25})
    assert asked() not in (asked(selector="variance"), asked(selector="score", score={"cost": 50}))


@pytest.mark.full
def test_a_trial_whose_process_dies_starts_again(swept, data, tmp_path, monkeypatch):
    record, processes = Recorder.on_trial_result, []

    def kill_the_first(recorder, *, result, **info):
        record(recorder, result=result, **info)
        processes.append(result["pid"])
        if len(processes) == 1:
            os.kill(result["pid"], signal.SIGKILL)

    monkeypatch.setattr(Recorder, "on_trial_result", kill_the_first)
    (trial,) = tune(data, tmp_path / "killed", noise_levels=[0], grid=RATES[1]).trials
    assert len(set(processes)) == 2
    assert (trial.state, trial.curve) == ("finished", swept[1].latest()[2, 0].curve)


@pytest.mark.full
def test_trials_of_two_workers_score_as_one_does_and_can_be_stopped(swept, data, tmp_path):
    sweep = tune(data, tmp_path / "two", workers=2, noise_levels=[0], grid=[RATES[1], RATES[2], RATES[0]])
    assert [trial.state for trial in sweep.trials] == ["finished", "stopped", "stopped"]
    assert sweep.trials[0].score == pytest.approx(swept[1].latest()[2, 0].score, abs=0.002)


@pytest.mark.full
def test_the_command_resumes_on_s3_after_a_kill(data, s3_bucket, bare_environment, tmp_path):
    aws = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    place = {"HOME": str(tmp_path), "HF_HOME": HF_HOME, "DLLM_STORAGE": f"{s3_bucket}/storage"}
    command = [Path(sys.executable).with_name("dllm"), "tune", data, "--out", f"{s3_bucket}/algebra", "--trials", "2"]
    command += ["--set", "bank.epochs=2", "--set", "network.epochs=5"]
    how = {"env": bare_environment | aws | place, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with psutil.Popen(command, **how) as first:
        try:
            deadline, lines = time.monotonic() + 600, []
            while sum(line.startswith("Candidate ") for line in lines) < 2:
                lines.append(first.stderr.readline())
                assert lines[-1] and time.monotonic() < deadline, "".join(lines)
        finally:
            family = [first, *first.children(recursive=True)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    token = Path(next(line for line in lines if "asks for the token" in line).split()[-1])
    assert token.parent.name.startswith(SCRATCH_PREFIX)
    shutil.rmtree(token.parent)  # A killed command can't clear its cluster's folder.
    assert any(line.startswith("Ray's dashboard: http://127.0.0.1:") for line in lines)

    second = subprocess.run(command, timeout=600, **how)
    assert second.returncode == 0, second.stderr
    assert "Resuming after" in second.stderr
    assert not any(line.partition(":")[0] + ":" in second.stderr for line in lines if line.startswith("Candidate "))
    assert {"best.yaml", "sweep.html", "sweep.json", "model/dllm.json"} <= set(files_in(f"{s3_bucket}/algebra"))
