import numpy as np
import pandas as pd
import pytest

from dllm.data.copies import find_copies, without_copies
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate


def log(students, exercises, answers):
    settings = SimulationSettings(students=students, exercises=exercises, answers=answers, concepts=5, seed=1)
    return simulate(settings).tables["responses"]


@pytest.mark.parametrize("shape", [(30, 60, 60), (1000, 300, 120)])
@pytest.mark.parametrize("share", [1, 0.8])
def test_planted_copies_are_found(shape, share):
    original = log(*shape)
    copied = original[original["student"].isin(original["student"].unique()[:10])].sample(frac=share, random_state=0)
    copied = copied.assign(student="z" + copied["student"])
    dataset = read_dataset(pd.concat([original, copied]).assign(group=lambda rows: rows["student"]))
    assert dataset.students[find_copies(dataset)].tolist() == sorted(copied["student"].unique())
    distinct = without_copies(dataset)
    assert distinct.roster["group"].tolist() == distinct.students.tolist() == sorted(original["student"].unique())
    np.testing.assert_equal(vars(distinct.responses), vars(read_dataset(original).responses))


@pytest.mark.parametrize("shape", [(3000, 25, 25), (120, 40, 40), (1000, 60, 30)])
def test_students_who_are_alike_by_chance_are_no_copies(shape):
    dataset = read_dataset(log(*shape))
    assert without_copies(dataset) is dataset


def test_perfect_scores_are_no_copies():
    rows = log(100, 200, 200)
    rows.loc[rows["student"].isin(rows["student"].unique()[:2]), "correct"] = 1
    assert not len(find_copies(read_dataset(rows)))
