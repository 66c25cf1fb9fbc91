import json
import shutil

import pandas as pd
import pytest

import dllm
from dllm.data.demo import demo_tables


@pytest.fixture
def folder(demo_model_folder, tmp_path):
    return shutil.copytree(demo_model_folder, tmp_path / "model")


def test_a_loaded_model_is_the_saved_one(demo_model, folder):
    loaded, pairs = dllm.load(folder), demo_tables()["responses"][:200]
    assert loaded.card == demo_model.card
    pd.testing.assert_frame_equal(loaded.diagnose(), demo_model.diagnose())
    pd.testing.assert_frame_equal(loaded.predict(pairs), demo_model.predict(pairs))
    assert {file.suffix for file in folder.rglob("*.*")} == {".json", ".parquet", ".safetensors"}


def test_it_works_without_its_students(demo_model, folder):
    demo_model.save(folder, students=False)
    assert not any(b"s007" in file.read_bytes() for file in folder.rglob("*.*"))
    loaded, own = dllm.load(folder), demo_tables()["responses"].query("student == 's007'")
    pd.testing.assert_frame_equal(loaded.diagnose(own), demo_model.diagnose(students=["s007"]))
    with pytest.raises(dllm.DllmError, match="holds no students"):
        loaded.diagnose()


def test_a_student_can_be_taken_out_and_the_others_stay_as_they_were(demo_model, folder):
    demo_model.without_students(["s007"]).save(folder)
    loaded = dllm.load(folder)
    assert set(demo_model.students) - set(loaded.students) == {"s007"}
    assert len(loaded.dataset.responses) == len(demo_tables()["responses"].query("student != 's007'"))
    assert loaded.student_profiles[-1] == demo_model.student_profiles[-1]
    pd.testing.assert_frame_equal(loaded.diagnose(students=["s008"]), demo_model.diagnose(students=["s008"]))


@pytest.mark.parametrize(
    "name", ["dllm.json", "weights.safetensors", "exercises.parquet", "students/responses.parquet"]
)
@pytest.mark.parametrize("damage", ["removed", "cut short", "one byte changed"])
def test_a_damaged_file_is_named(folder, name, damage):
    file = folder / name
    content = bytearray(file.read_bytes())
    content[content.rfind(b"1") if name == "dllm.json" else 100] ^= 1
    file.unlink()
    if damage != "removed":
        file.write_bytes(content[:50] if damage == "cut short" else content)
    with pytest.raises(dllm.DllmError, match=f"damaged.*{file.name}"):
        dllm.load(folder)


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "dllm.json").read_text())
    (folder / "dllm.json").write_text(json.dumps(manifest | {"format": manifest["format"] + 1}))
    with pytest.raises(dllm.DllmError, match="newer dllm"):
        dllm.load(folder)


@pytest.mark.parametrize("name", ["mastery.csv", "students/notes.txt", ".git/config"])
def test_saving_never_deletes_a_users_file(demo_model, folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("mine")
    with pytest.raises(dllm.DllmError, match="would be lost"):
        demo_model.save(folder)
    assert (folder / name).read_text() == "mine"


def test_saving_never_replaces_a_data_set(demo_model, tmp_path):
    (tmp_path / "exercises.parquet").write_text("mine")
    with pytest.raises(dllm.DllmError, match="would be lost"):
        demo_model.save(tmp_path)
