import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from dllm.cli.main import app
from dllm.data import reading
from dllm.data.demo import demo_tables


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def gradebook(tmp_path):
    (tmp_path / "marks.csv").write_text("Kid;e001;e002\n'=1+1;1;\nBo;0;1\n")
    return tmp_path / "marks.csv"


def test_check_takes_the_options(gradebook):
    read = json.loads(run("check", gradebook, "--json", "--blank", "wrong", "--columns", "student=Kid"))
    assert (read["layout"], read["responses"], read["blanks"]) == ("a gradebook", 4, 1)


def test_diagnose_reads_a_gradebook_and_names_the_concepts(demo_model, demo_model_folder, gradebook, tmp_path):
    run("diagnose", demo_model_folder, "--responses", gradebook, "--blank", "wrong", "--out", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.columns[:6].tolist() == ["student", "concept", "mastery", "low", "high", "answers"]
    assert table["student"].unique().tolist() == ["'=1+1", "Bo"]
    assert table.groupby("student")["answers"].sum().nunique() == 1
    assert set(table["concept_name"]) == set(demo_model.curriculum.concepts["name"])


def test_predict_reads_the_responses_file_once(demo_model_folder, gradebook, tmp_path, monkeypatch):
    sources, load = [], reading.load_responses
    monkeypatch.setattr(
        reading, "load_responses", lambda *given, **more: sources.append(given[0]) or load(*given, **more)
    )
    (tmp_path / "pairs.csv").write_text("user_id,item_id\nBo,e003\n")
    run("predict", demo_model_folder, tmp_path / "pairs.csv", "--responses", gradebook, "--out", tmp_path / "out.csv")
    assert [source for source in sources if isinstance(source, str)] == [str(gradebook)]
    assert pd.read_csv(tmp_path / "out.csv").columns.tolist() == ["student", "exercise", "probability"]


def test_evaluate_leads_with_the_figure_without_copies(tmp_path):
    log = demo_tables()["responses"]
    log.to_csv(tmp_path / "clean.csv", index=False)
    copied = log[log["student"].isin(log["student"].unique()[:5])]
    pd.concat([log, copied.assign(student="z" + copied["student"])]).to_csv(tmp_path / "copied.csv", index=False)
    quick = ["--recipe", "bank", "--set", "bank.epochs=3", "--json"]
    clean, without, kept = (
        json.loads(run("evaluate", tmp_path / name, *options, *quick))
        for name, *options in (["clean.csv"], ["copied.csv"], ["copied.csv", "--keep-copies"])
    )
    assert (clean["copies"], without["copies"], kept["copies"]) == (0, 5, 5)
    assert without["auc"] == clean["auc"] != kept["auc"]
