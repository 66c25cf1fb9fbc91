import json
import subprocess
import sys

import pandas as pd
import pytest

from dllm.data.checks import check_dataset
from dllm.data.splits import default_split


@pytest.fixture
def messy(tmp_path):
    log = (
        "student,exercise,correct,order,concept,room\n" + "Ann,e1,1,1,a,x\nAnn,e1,1,1,b,x\n\n" + "ann,e1,0,2,a,x\n" * 2
    )
    (tmp_path / "responses.csv").write_text(log)
    (tmp_path / "q_matrix.csv").write_text("exercise,concept\ne1,a\ne2,c\n")
    (tmp_path / "prerequisites.csv").write_text("prerequisite,concept\nz,a\n")
    (tmp_path / "old.csv").write_text("")
    return tmp_path


def check(*arguments):
    script = "import sys, dllm.cli.main as cli\ntry: cli.main()\nfinally: assert 'torch' not in sys.modules"
    return subprocess.run([sys.executable, "-c", script, "check", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    "line",
    [
        "3 responses, 33.3% correct, 1 repeat",
        "The log is unordered",
        "old.csv",
        "Empty rows left out of responses: 1.",
        "Columns of responses that aren't used: 'room'.",
        "Rows merged with one that differs only in concept: 1.",
        "since q_matrix lacks them: 1.",
        "lacks one of their concepts: 1.",
        "Students with fewer than 5 answers: 'Ann', 'ann'.",
        "count as different: 'Ann', 'ann'.",
        "Exercises that nobody answered: 'e2'.",
        "Concepts that nobody answered: 'c'.",
        "joined twice?): 1.",
        "Too little data",
    ],
)
def test_the_report_says(messy, line):
    assert line in check_dataset(messy)[1].text()


def test_cycles_and_concepts_that_always_come_together():
    tables = {
        "responses": [{"student": "s", "exercise": "e1", "correct": 1, "adaptive": True}],
        "q_matrix": pd.DataFrame({"exercise": ["e1", "e1", "e2", "e2", "e2", "e3"], "concept": list("ababcd")}),
        "prerequisites": pd.DataFrame({"prerequisite": list("abcd"), "concept": list("bcdb")}),
    }
    text = check_dataset(tables)[1].text()
    assert "Prerequisites that form a cycle: 'b', 'c', 'd'." in text
    assert "since they have the same exercises: 'a', 'b'." in text
    assert "chosen by an adaptive test" in text


@pytest.mark.parametrize(("order", "line"), [([1, 1, 1, 2], "modelled as unordered"), ([1, 1, 2, 3], "to forecast")])
def test_a_log_with_little_order_is_not_forecast(order, line):
    dataset, report = check_dataset(pd.DataFrame({"student": "s", "exercise": "e", "correct": 1, "order": order}))
    assert line in report.text()
    assert report.forecasts == (default_split(dataset.responses) == "forward")


def test_the_command_prints_json_without_loading_torch(messy):
    result = check(messy, "--json")
    assert result.returncode == 0, result.stderr
    counts = {"students": 2, "exercises": 2, "concepts": 2, "responses": 3, "correct_rate": 1 / 3}
    assert counts.items() <= json.loads(result.stdout).items()


def test_the_command_fails_without_a_traceback(tmp_path):
    result = check(tmp_path / "absent.csv")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == f"Error: {tmp_path / 'absent.csv'} doesn't exist.\n"


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("assist0910", (2395, 16818, 102, 217753, 3345, True)),
        ("assist0910_published", (2485, 16818, 102, 263209, 4064, True)),
        ("eedi", (2403, 942, 57, 537829, 0, False)),
        ("junyi", (10000, 734, 734, 408057, 54, False)),
        ("ednet", (5002, 10779, 188, 222141, 17733, True)),
        ("frcsub", (536, 20, 8, 10720, 0, False)),
        ("math1", (4209, 15, 11, 63135, 0, False)),
    ],
)
def test_public_data_sets(real_data, name, counts):
    _, read = check_dataset(real_data(name))
    assert (read.students, read.exercises, read.concepts, read.responses, read.repeats, read.ordered) == counts
    assert read.copies == (90 if name == "assist0910_published" else 0)
