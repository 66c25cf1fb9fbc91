"""The manual's examples, on the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import dllm
from dllm.cli.main import app
from dllm.data.simulation import SimulationSettings, simulate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_A_SERVER = re.compile(r"^(run|tune|serve|demo|export|forget) |--workers|models:/|s3://|sweeps/|engine=")
"""Such commands are only parsed here. They are run by the tests of Ray, MLflow and the service."""


def examples(page):
    """In the page's order: Python as text, and each dllm command as its words."""
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            yield block
        else:
            lines = re.findall(r"^ *dllm (.*)", block.replace("\\\n", ""), re.MULTILINE)
            yield from (shlex.split(line, comments=True) for line in lines)


def runnable(page):
    return [one for one in examples(page) if isinstance(one, str) or not NEEDS_A_SERVER.search(" ".join(one) + " ")]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    tables = simulate(SimulationSettings(students=30, exercises=24, concepts=3, answers=24, multi_concept=0)).tables
    names = {"c1": "fractions", "c2": "decimals", "c3": "ratios"}
    log, q_matrix = (table.replace(r"^(.)0+", r"\1", regex=True).replace(names) for table in tables.values())
    (folder / "algebra").mkdir()
    log.to_csv(folder / "algebra/responses.csv", index=False)
    q_matrix.to_csv(folder / "algebra/q_matrix.csv", index=False)
    log.merge(q_matrix).to_csv(folder / "answers.csv", index=False)
    log[["student", "exercise"]].to_csv(folder / "pairs.csv", index=False)
    log.pivot(index="student", columns="exercise", values="correct").to_excel(folder / "marks.xlsx")
    dllm.train(folder / "algebra", recipe="bank").save(folder / "runs/algebra")
    return folder


@pytest.fixture
def dllm_home():
    """Keeps the session's DLLM_HOME, so that the profiles are embedded once."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_that_the_examples_give(page):
    commands = get_command(app).commands
    for name, *words in (one for one in examples(page) if isinstance(one, list)):
        assert commands[name].make_context(name, words).args == []


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.full] * (page != PAGES[0]))
        for page in PAGES
        if runnable(page)
    ],
)
def test_examples_run(page, users_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "work"))
    at_hand = {
        "model": dllm.load("runs/algebra"),
        "pairs": pd.read_csv("pairs.csv"),
        "todays_answers": pd.read_csv("answers.csv")[:10],
    }
    for example in runnable(page):
        if isinstance(example, str):
            exec(example, at_hand)
        else:
            result = CliRunner().invoke(app, example, catch_exceptions=False)
            assert result.exit_code == 0, result.output
