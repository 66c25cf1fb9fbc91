import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from typer.testing import CliRunner

import dllm
from dllm.cli.main import app
from dllm.data.demo import demo_tables
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.data.splits import default_split
from dllm.errors import DllmError
from dllm.runtime import tracking
from dllm.service.database import Database, database_url
from dllm.service.export import export_tables, write_export
from dllm.service.records import Records


@pytest.fixture
def export(store, tmp_path):
    def run(*options, out=tmp_path / "export"):
        arguments = ["export", "--out", out, "--store", store, *options]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


def sit(client, outcome, **options):
    """Sits a test, and returns the exercises that it asked. An outcome of None skips."""
    session, asked = client.post("/v1/sessions", json=options).raise_for_status().json(), []
    while session["next"]:
        asked.append(exercise := session["next"]["exercise"])
        given = {"skipped": True} if (correct := outcome(exercise, len(asked))) is None else {"correct": correct}
        session = client.post(f"/v1/sessions/{session['id']}/answers", json={"exercise": exercise, **given}).json()
    return asked


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", dtype={"student": str, "exercise": str})


def assert_same_curriculum(found, expected):
    pd.testing.assert_frame_equal(found.exercises, expected.exercises)
    pd.testing.assert_frame_equal(found.concepts, expected.concepts)
    for name in ("q_matrix", "prerequisites", "ancestors"):
        assert np.array_equal(getattr(found, name).toarray(), getattr(expected, name).toarray()), name


@pytest.mark.usefixtures("each_store")
def test_every_answer_is_exported_once_and_marked(
    replica, demo_model_folder, demo_dataset, exercises, store, export, tmp_path
):
    client, out = replica(str(demo_model_folder)), tmp_path / "export"
    asked = sit(client, lambda _, n: [True, None, False][n - 1], student="007", max_questions=3, openers=exercises[:1])
    sit(client, lambda *_: True, max_questions=2, selector="random")
    client.post("/v1/sessions", json={"student": "absent"})
    with Database(database_url(store)) as database:
        moment = Records(database).responses_of("007")[0].time
    sent = [(exercises[0], moment), (exercises[5], 1), ("new", 2)]  # The first echoes the test's opener.
    rows = [{"student": "007", "exercise": exercise, "correct": True, "order": time} for exercise, time in sent]
    client.post("/v1/responses", json={"responses": rows}).raise_for_status()
    client.put(f"/v1/withdrawn/{exercises[9]}").raise_for_status()

    printed = export()
    assert "4 given in tests\n  1 sent to /v1/responses\n  7,200 from the earlier data set" in printed.stdout
    assert not printed.stderr
    responses = table(out, "responses")
    own = responses[responses["student"] == "007"][["exercise", "correct", "adaptive", "source"]]
    assert own.to_numpy().tolist() == [
        [exercises[5], 1, 0, "platform"],
        [asked[0], 1, 0, "test"],
        [asked[2], 0, 1, "test"],
    ]
    assert responses[responses["student"].str.startswith("anonymous-")]["adaptive"].tolist() == [0, 0]
    assert table(out, "unknown_exercises")["exercise"].tolist() == ["new"]
    questions = table(out, "questions")
    assert len(questions) == 6
    assert questions[["why", "asked_at", "model_version"]].notna().all(axis=None)

    dataset = read_dataset(out)
    assert len(dataset.responses) == len(demo_dataset.responses) + 5
    assert dataset.curriculum.exercises.query("not active").index.tolist() == [exercises[9]]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_an_export_reads_back_exactly_so_that_no_answer_counts_twice(store, extension, tmp_path):
    tables = demo_tables()
    tree = [("sums", "number"), ("products", "number"), ("number", "maths")]
    tree += zip(
        tables["concepts"]["concept"], ["sums", "sums", "products", "products", "number", "maths"], strict=False
    )
    tables["concepts"] = tables["concepts"].merge(pd.DataFrame(tree, columns=["concept", "parent"]), how="outer")
    earlier = read_dataset(tables)
    times = 1.8e9 + np.random.default_rng(0).integers(10**9, size=50) / 1000
    students = ["=1+1", "-5", "NA", "007", "'quoted"] * 10
    rows = [
        {"student": s, "exercise": "e001", "correct": True, "time": t} for s, t in zip(students, times, strict=True)
    ]

    with Database(database_url(store)) as database:
        (records := Records(database)).add_responses(rows)
        write_export(export_tables(records, earlier), tmp_path / "first", extension)
        first = read_dataset(tmp_path / "first")
        again = export_tables(records, first)["responses"]
    assert_same_curriculum(first.curriculum, earlier.curriculum)
    assert set(students) <= set(first.students)
    assert again["source"].value_counts().to_dict() == {"earlier": len(earlier.responses), "platform": 50}


def test_a_registered_models_own_responses_come_from_its_folder(
    replica, demo_model, demo_model_folder, other_model, export, tmp_path
):
    uri = tracking.register(demo_model, "maths", folder=demo_model_folder)
    other_model.without_students(["s017"]).save(tmp_path / "later")
    tracking.register(other_model, "maths", folder=tmp_path / "later")
    sit(replica(uri), lambda *_: True, max_questions=2)
    printed = export()
    assert "7,200 from the earlier data set" in printed.stdout
    assert not printed.stderr


def test_without_the_models_own_responses_it_asks_for_them(client, export, tmp_path):
    sit(client, lambda *_: True, max_questions=2)
    assert "export again with --data" in export().stderr
    (tmp_path / "data").mkdir()
    for name, frame in demo_tables().items():
        frame.to_parquet(tmp_path / "data" / f"{name}.parquet")
    assert "export again" not in export("--data", tmp_path / "data").stderr
    assert len(read_dataset(tmp_path / "export").responses) == 7202


def test_nothing_but_an_export_is_replaced(client, export, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/responses.csv").write_text("mine")
    with pytest.raises(DllmError, match=r"holds responses\.csv, which would be lost"):
        export(out=tmp_path / "own")
    export()
    (tmp_path / "export/notes.txt").write_text("mine")
    with pytest.raises(DllmError, match=r"holds notes\.txt"):
        export()


def test_a_missing_store_is_refused_and_not_made(export, dllm_home):
    with pytest.raises(DllmError, match="There is no store at"):
        export()
    assert not list(dllm_home.iterdir())


def test_retraining_on_adaptive_tests_does_not_bias_difficulties(replica, export, tmp_path):
    """Able students get the hard exercises, so that in the raw rows every exercise looks middling."""
    pilot, later, exercise_count = 150, 250, 45
    truth = simulate(SimulationSettings(students=pilot + later, exercises=exercise_count, concepts=3, answers=12))
    log, q_matrix = truth.tables["responses"], truth.tables["q_matrix"]
    students, exercises = log["student"].unique(), pd.Index(q_matrix["exercise"].unique())
    chance = truth.bank.chance(truth.abilities, np.arange(pilot + later)[:, None], np.arange(exercise_count))
    right = pd.DataFrame(np.random.default_rng(0).random(chance.shape) < chance, students, exercises)
    first = dllm.train({"responses": log[log["student"].isin(students[:pilot])], "q_matrix": q_matrix}, recipe="bank")
    first.save(tmp_path / "model")

    client = replica(str(tmp_path / "model"))
    for seed, (student, row) in enumerate(right[pilot:].iterrows()):
        sit(client, lambda exercise, _, row=row: bool(row[exercise]), student=student, max_questions=10, seed=seed)
    export()
    retrained = dllm.train(tmp_path / "export", recipe="bank")

    chosen = table(tmp_path / "export", "responses").query("adaptive == 1").groupby("exercise")["correct"]
    rates = chosen.mean()[chosen.size() >= 30]
    difficulty = -logit(pd.Series(chance.mean(axis=0), exercises)[rates.index].to_numpy())
    before, after = (-logit(model.start_test().predict(rates.index)) for model in (first, retrained))
    raw_slope, slope = (np.polyfit(difficulty, estimate, 1)[0] for estimate in (-logit(rates.to_numpy()), after))
    assert raw_slope < 0.6
    assert slope == pytest.approx(1, abs=0.2)  # The prior shrinks estimates a little, however the rows were chosen.
    assert abs(np.mean(after - difficulty)) < 0.1
    assert np.std(after - difficulty) < np.std(before - difficulty)


def test_an_undated_log_with_a_few_tests_is_not_split_by_time(replica, demo_model_folder, export, tmp_path):
    """Only those few answers could be held out, and the model would be calibrated on them."""
    sit(replica(str(demo_model_folder)), lambda *_: True, student="s001")
    export()
    assert default_split(read_dataset(tmp_path / "export").responses) == "random"
