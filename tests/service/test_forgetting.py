import shutil
from dataclasses import replace

import pandas as pd
import pytest
from typer.testing import CliRunner

from dllm.cli.main import app
from dllm.data.reading import read_dataset
from dllm.errors import DllmError
from dllm.model import Model
from dllm.profiles.cache import Cache
from dllm.profiles.parts import digests
from dllm.runtime import tracking

STUDENT, NAME = "s017", "Ada Quillfeather"


def forget(*arguments):
    return CliRunner().invoke(app, ["forget", *map(str, arguments)])


@pytest.fixture
def folder(demo_model, tmp_path):
    contents = demo_model._contents
    roster = pd.DataFrame({"name": {STUDENT: NAME}}).reindex(demo_model.students)
    Model(contents._replace(students=replace(contents.students, roster=roster))).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.usefixtures("each_store")
def test_a_student_leaves_the_store_and_the_served_folder_and_others_stay(
    replica, store, folder, demo_model, dllm_home
):
    client, tests = replica(str(folder)), {}
    for student, name in ((STUDENT, NAME), ("s018", "Ben")):
        tests[student] = client.post("/v1/sessions", json={"student": student, "name": name}).json()
        answer = {"exercise": tests[student]["next"]["exercise"], "correct": True}
        client.post(f"/v1/sessions/{tests[student]['id']}/answers", json=answer).raise_for_status()
        client.post("/v1/responses", json={"responses": [{"student": student, "order": 1, **answer}]})

    result = forget(STUDENT, "--store", store)
    assert result.exit_code == 0
    assert "tests 1, responses 1" in result.stdout
    assert f"the model {folder}: students 1" in result.stdout
    unreached = result.stdout.partition("Out of reach")[2]
    assert all(copy in unreached for copy in ("data sets", "exports", "reports", "backups", "checkpoints"))
    assert ("write-ahead log" in unreached) == store.startswith("postgresql")

    assert [client.get(f"/v1/sessions/{test['id']}").status_code for test in tests.values()] == [404, 200]
    assert not any(NAME.encode() in file.read_bytes() for file in dllm_home.rglob("*") if file.is_file())
    model = Model.load(folder)
    assert NAME not in model.dataset.roster["name"].tolist()
    others = demo_model.students.drop(STUDENT)
    pd.testing.assert_frame_equal(model.diagnose(), demo_model.diagnose(students=others), atol=1e-5)
    assert forget(STUDENT, "--store", store).stdout.startswith("Found nothing under these ids")


def test_a_student_leaves_the_folder_of_a_registered_model(replica, store, folder):
    replica(tracking.register(Model.load(folder), "maths", folder=folder))
    assert f"the model {folder}: students 1" in forget(STUDENT, "--store", store).stdout
    assert STUDENT not in Model.load(folder).students


def test_an_id_that_is_found_nowhere_is_named_even_beside_one_that_is(folder):
    missed = forget("s07", STUDENT, "--model", folder).stdout.partition("Erased")[0]
    assert "'s07'" in missed
    assert STUDENT not in missed


def test_a_name_in_place_of_an_id_erases_nobody_and_fails(folder):
    result = forget(NAME, "--model", folder)
    assert isinstance(result.exception, DllmError)
    assert f"you gave their name:\n  '{STUDENT}'" in result.stdout
    assert STUDENT in Model.load(folder).students


def test_one_folder_that_fails_is_named_and_spares_no_other(folder, tmp_path, dllm_home):
    shutil.copytree(folder, crowded := tmp_path / "crowded")
    (crowded / "notes.txt").write_text("mine")
    result = forget(STUDENT, "s018", "--model", crowded, "--model", tmp_path / "missing", "--model", folder)
    assert isinstance(result.exception, DllmError)
    failed = result.stdout.partition("Not erased")[2].partition("Out of reach")[0]
    assert str(crowded) in failed
    assert str(tmp_path / "missing") in failed
    assert (crowded / "notes.txt").read_text() == "mine"
    assert not Model.load(folder).students.isin([STUDENT, "s018"]).any()
    assert not (dllm_home / "service.db").exists()


def test_a_served_folder_that_has_moved_is_listed(replica, folder):
    replica(str(folder))
    folder.rename(folder.with_name("moved"))
    assert f"once at {folder}" in forget(STUDENT).stdout.partition("Out of reach")[2]


def test_the_profile_cache_is_cleared_and_a_models_report_is_named(folder):
    keys = digests([STUDENT, "s018"])
    Cache("job").write(keys, keys, [b"one", b"other"])
    folder.with_name("model-report").mkdir()
    printed = forget(STUDENT, "--model", folder).stdout
    assert Cache("job").lacks(keys).tolist() == [True, False]
    assert f"the report {folder}-report" in printed.partition("Out of reach")[2]


def test_a_misspelt_store_is_refused(tmp_path):
    assert "There is no store at" in str(forget(STUDENT, "--store", f"sqlite:///{tmp_path}/typo.db").exception)


@pytest.mark.full
def test_an_export_and_a_model_on_s3(replica, s3_bucket, demo_model):
    demo_model.save(model := f"{s3_bucket}/model")
    replica(model)
    for students in (120, 119):
        CliRunner().invoke(app, ["export", "--out", f"{s3_bucket}/export"], catch_exceptions=False)
        assert len(read_dataset(f"{s3_bucket}/export").students) == students
        assert forget(STUDENT).exit_code == 0
