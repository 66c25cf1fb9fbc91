from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.reports import Class, simulate_class
from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.reports.report import write_report


@pytest.fixture(scope="session")
def odd_names():
    return [
        "<b>Bold</b>",
        "</script><img src=x>",
        "=1+1",
        "../../up",
        "Sam",
        "Sam",
        "sam",
        "李 प्रिया",
        "{{ 7*7 }} $x^$",
    ]


@pytest.fixture(scope="session")
def class_model(odd_names):
    """A class with one wrong key and some weak students, whose students, concepts and exercises have awkward names."""
    tables = simulate_class(Class(60, 40, 4, flipped=1, weak=12), 1).tables
    for table in tables.values():
        table["exercise"] = table["exercise"] + "<i>"
    tables["concepts"] = pd.DataFrame({"concept": ["c00", "c01", "c02", "c03"], "name": odd_names[:3] + odd_names[-1:]})
    tables["prerequisites"] = pd.DataFrame({"prerequisite": ["c00"], "concept": ["c01"]})
    dataset = read_dataset(tables)
    names = odd_names + [f"Pupil number {n}." for n in range(len(odd_names), 60)]
    roster = {"name": names, "class": ["8<u>A", "8B"] * 30, "group": ["<s>left", "right", "right"] * 20}
    dataset = replace(dataset, roster=pd.DataFrame(roster, dataset.students))
    return pipeline.train(dataset, pipeline.TrainSettings.parse({"recipe": "bank", "bank.content": False}))


@pytest.fixture(scope="session")
def class_report(class_model, tmp_path_factory):
    write_report(class_model, out := tmp_path_factory.mktemp("reports") / "class")
    return out
