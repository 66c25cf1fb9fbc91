import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dllm
from benchmarks.reports import Class, gradebook, interval_coverage, simulate_class
from dllm.cli.main import app
from dllm.data.account import Account
from dllm.data.formats.cells import Search
from dllm.data.loading import load_path
from dllm.data.simulation import SimulationSettings, simulate
from dllm.errors import DllmError
from dllm.files import files_in, replacing
from dllm.reports import report, tables
from dllm.reports.folder import REPORT
from dllm.reports.report import ReportSettings, write_report


def words(path):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]+>", "", path.read_text())).split())


def read_back(path):
    table = load_path(path, Search([]), Account())
    return table.frame.rename(columns=table.headers)


def listing(folder):
    return {file.name for file in folder.iterdir() if not file.name.startswith(".")}


@pytest.mark.parametrize("extension", tables.FORMATS)
def test_exports_agree_with_the_model_and_read_back(class_report, class_model, odd_names, extension):
    mastery, bank = (read_back(class_report / f"{name}.{extension}") for name in ("mastery", "exercises"))
    diagnosed = class_model.diagnose()
    numbers = ["mastery", "low", "high", "p_mastered", "answers"]
    assert mastery[["student", "concept"]].to_numpy().tolist() == diagnosed[["student", "concept"]].to_numpy().tolist()
    np.testing.assert_allclose(mastery[numbers].astype(float), diagnosed[numbers], atol=1e-4)
    assert mastery["name"][::4].tolist()[: len(odd_names)] == odd_names
    assert mastery["concept_name"][:3].tolist() == bank["concept_name"][:3].tolist() == odd_names[:3]
    np.testing.assert_allclose(bank["difficulty"].astype(float), class_model.bank.exercises.difficulty, atol=1e-4)
    assert (bank.filter(like="_se").astype(float) > 0).all(axis=None)


def test_the_banks_intervals_hold_the_truth():
    coverage = interval_coverage(SimulationSettings(students=150, exercises=80, answers=80, concepts=4, seed=7))
    assert all(0.78 < share < 0.98 for share in coverage.values())


def test_each_students_file_holds_nobody_else(class_report):
    files = sorted(class_report.glob("students/*"))
    assert len({file.name.lower() for file in files}) == 60
    assert files[7].name == "08-李-प्रिया.html"
    for number, file in enumerate(files):
        page = file.read_text()
        assert set(re.findall(r"\bs00\d\d", page)) == {f"s{number:04}"}
        assert set(re.findall(r"Pupil number (\d+)", page)) <= {str(number)}
        assert "<script" not in page and "&lt;s&gt;left" not in page


def test_a_report_replaces_only_an_untouched_report(class_report, tmp_path):
    out = shutil.copytree(class_report, tmp_path / "out")
    for name in ("notes.txt", "students/mine.html", "mastery.xlsx"):
        before = (out / name).read_bytes() if (out / name).exists() else None
        (out / name).write_text("mine")
        with pytest.raises(DllmError, match=f"{name}, which would be lost"):
            REPORT.check(out)
        (out / name).write_bytes(before) if before else (out / name).unlink()
    with pytest.raises(DllmError, match="it is a file"):
        REPORT.check(out / "index.html")
    with pytest.raises(DllmError, match=r"out/.*, which would be lost"):
        REPORT.check(tmp_path)

    with pytest.raises(DllmError, match=r"late\.txt"), REPORT.writing(out):
        (out / "late.txt").write_text("saved meanwhile")
    (out / "late.txt").unlink()
    assert listing(out) == listing(class_report)
    with REPORT.writing(out) as draft:
        (draft / "index.html").write_text("new")
    assert listing(out) == {"index.html"}
    assert out.stat().st_mode & 0o077 == 0


@pytest.mark.full
def test_a_report_on_s3_is_as_careful(class_model, s3_bucket):
    out = f"{s3_bucket}/report"
    write_report(class_model, out, ReportSettings(formats=["csv"]))
    assert {"index.html", "mastery.csv"} < set(files_in(out))
    REPORT.check(out)
    with replacing(f"{out}/notes.txt") as draft:
        draft.write_text("mine")
    with pytest.raises(DllmError, match=r"notes\.txt, which would be lost"):
        REPORT.check(out)


def test_a_large_cohort_gets_lean_tables_and_the_pages_asked_for(class_model, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MOST_STUDENTS", 30)
    monkeypatch.setattr(report, "MOST_STUDENT_FILES", 10)
    monkeypatch.setattr(tables, "MOST_SPREADSHEET_ROWS", 100)
    write_report(class_model, tmp_path, ReportSettings(students=["s0050"]))
    (page,) = tmp_path.glob("students/*")
    assert "Pupil number 50." in words(page)
    assert {name for name in listing(tmp_path) if name.startswith("mastery")} == {"mastery.parquet"}
    assert "It covers 31 students" in words(tmp_path / "index.html")
    with pytest.raises(DllmError, match="no student with the id 'nobody'"):
        write_report(class_model, tmp_path, ReportSettings(students=["s0001", "nobody"]))


def test_a_model_without_students_says_what_is_missing(demo_model, tmp_path):
    demo_model.save(tmp_path / "model", students=False)
    command = ["report", str(tmp_path / "model"), "--out", str(out := tmp_path / "out"), "--format", "csv"]
    assert "trained model" in str(CliRunner().invoke(app, [*command, "--recipe", "quick"]).exception)
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert listing(out) == {"index.html", "exercises.html", "engineer.html", "exercises.csv"}
    assert "holds no students" in words(out / "index.html")
    assert "no IRT baseline" in words(out / "engineer.html")
    assert "written by template (no language model)" in words(out / "engineer.html")


@pytest.mark.parametrize(
    ("recipe", "has_mastery"), [("ncdm", True), pytest.param("irt", False, marks=pytest.mark.full)]
)
def test_a_recipe_without_a_bank_says_what_is_missing(recipe, has_mastery, tmp_path):
    model = dllm.train(simulate_class(Class(20, 12, 3), 0).tables, recipe=recipe, published={"epochs": 2})
    write_report(model, tmp_path, ReportSettings(formats=["csv"]))
    assert listing(tmp_path) == {"index.html", "engineer.html"} | ({"mastery.csv"} if has_mastery else set())
    assert "has no bank" in words(tmp_path / "index.html")
    assert "Plain IRT, one ability" in words(tmp_path / "engineer.html")


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "e", 1)],
        pytest.param([(s, e, 1) for s in "abcdefghijkl" for e in "uvwxyz"], marks=pytest.mark.full),
        pytest.param([("a", e, n % 2) for n, e in enumerate("pqrstuvwxyz")], marks=pytest.mark.full),
    ],
    ids=["one answer", "all right", "one student"],
)
def test_hardly_any_data_still_gives_a_report(rows, tmp_path):
    write_report(dllm.train(pd.DataFrame(rows, columns=["student", "exercise", "correct"]), recipe="quick"), tmp_path)
    assert "only one concept" in words(tmp_path / "engineer.html")
    assert not any(re.search(r"\bnan\b", words(page)) for page in tmp_path.rglob("*.html"))


def test_a_large_log_is_compared_on_a_sample_and_says_so(class_model, class_report, tmp_path, monkeypatch):
    monkeypatch.setattr("dllm.analysis.comparison.ENOUGH_RESPONSES", 100)
    monkeypatch.setattr("dllm.analysis.comparison.ENOUGH_FOR_AN_EXERCISE", 20)
    write_report(class_model, tmp_path, ReportSettings(formats=["csv"]))
    assert "on only 20 students drawn at random" in words(tmp_path / "engineer.html")
    assert re.search(f"Test AUC {class_model.card.metrics['auc']:.3f}.* on a sample", words(tmp_path / "index.html"))
    assert "tested on the same rows." in words(class_report / "engineer.html")
    assert (tmp_path / "mastery.csv").read_text() == (class_report / "mastery.csv").read_text()


def test_the_figure_without_copied_students_leads(tmp_path):
    data = simulate(SimulationSettings(students=40, exercises=200, answers=60, concepts=3)).tables
    copies = data["responses"][:300].assign(student=lambda table: table["student"] + " again")
    model = dllm.train(data | {"responses": pd.concat([data["responses"], copies])}, recipe="quick")
    without = dllm.train(data, recipe="quick").card.metrics["auc"]
    assert f"{without:.3f}" != f"{model.card.metrics['auc']:.3f}"
    for keep, auc in {False: without, True: model.card.metrics["auc"]}.items():
        write_report(model, tmp_path, ReportSettings(keep_copies=keep, formats=["csv"]))
        assert f"Test AUC {auc:.3f}" in words(tmp_path / "index.html")
        assert re.search(f"5 students whose answers copy.*?{auc:.3f}test AUC", words(tmp_path / "engineer.html"))


def test_a_spreadsheet_becomes_a_report_without_ray(tmp_path):
    script = "import sys; from dllm.cli.main import app; app(standalone_mode=False); assert 'ray' not in sys.modules"
    command = [sys.executable, "-c", script, "report", gradebook(tmp_path), "--out", out := tmp_path / "out"]
    finished = subprocess.run([*command, "--recipe", "quick"], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert str(out / "index.html") in finished.stdout
    assert "30 students, 20 exercises and 4 concepts" in words(out / "teacher.html")
    assert len(list(out.glob("students/*"))) == 30
