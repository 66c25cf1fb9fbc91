"""The contract that every recipe keeps."""

import numpy as np
import pandas as pd
import pytest
import torch

from dllm import pipeline
from dllm.diagnosis.recipes import RECIPES, Recipe
from dllm.errors import DllmError
from dllm.model import Model

EPOCHS = {"bank": 2, "network": 2, "published": 4}


def quick(recipe):
    passes = {f"{part}.epochs": epochs for part, epochs in EPOCHS.items() if part in RECIPES[recipe]}
    return pipeline.TrainSettings.parse({"recipe": recipe, "split": "random"}, passes)


@pytest.fixture
def dllm_home():
    """Keeps the session's DLLM_HOME, so that the profiles are embedded once."""


@pytest.fixture(scope="module", params=RECIPES)
def recipe(request):
    return request.param


@pytest.fixture(scope="module")
def model(recipe, demo_dataset):
    return pipeline.train(demo_dataset, quick(recipe))


@pytest.fixture(scope="module")
def pairs(demo_dataset):
    rows = demo_dataset.responses[::-37]
    students, exercises = demo_dataset.students, demo_dataset.curriculum.exercises.index
    return pd.DataFrame({"student": students[rows.student], "exercise": exercises[rows.exercise]})


def has_bank(recipe):
    return "bank" in RECIPES[recipe]


def has_mastery(recipe):
    return RECIPES[recipe].get("published", {}).get("head") not in ("irt", "mirt")


def test_predicts(model, pairs):
    assert model.card.metrics["auc"] > 0.6
    predicted = model.predict(pairs)
    assert predicted["probability"].between(0, 1, inclusive="neither").all()
    assert predicted["student"].tolist() == pairs["student"].tolist()
    assert model.predict(pairs[5:6])["probability"].item() == pytest.approx(predicted["probability"].iloc[5], abs=1e-5)


def test_is_the_same_once_saved_and_loaded(recipe, model, pairs, tmp_path):
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert loaded.card == model.card
    pd.testing.assert_frame_equal(loaded.predict(pairs), model.predict(pairs), check_exact=True)
    if has_mastery(recipe):
        pd.testing.assert_frame_equal(loaded.diagnose(), model.diagnose(), check_exact=True)


def test_is_the_same_from_the_same_seed(recipe, model, demo_dataset):
    assert pipeline.fit_and_score(demo_dataset, quick(recipe)).metrics == pytest.approx(
        model.card.metrics, abs=5e-3 * torch.cuda.is_available()
    )


def test_diagnoses_or_says_that_it_cannot(recipe, model, demo_dataset, capsys):
    if not has_mastery(recipe):
        assert model.card.metrics["doa"] is None
        with pytest.raises(DllmError, match=f"'{recipe}' can't diagnose"):
            model.diagnose()
        return
    table = model.diagnose()
    assert model.card.metrics["doa"] > 0.5
    assert len(table) == len(demo_dataset.students) * len(demo_dataset.curriculum.concepts)
    assert table["mastery"].between(0, 1).all()
    if has_bank(recipe):
        assert table["mastery"].between(table["low"], table["high"]).all()
    else:
        assert table[["low", "high", "p_mastered"]].isna().all(axis=None)
        assert capsys.readouterr().err.count(f"'{recipe}' gives no intervals") == 1


def test_takes_new_students_and_answers_or_says_that_it_cannot(recipe, model, pairs, tmp_path):
    model.save(tmp_path / "model", students=False)
    known, stranger = pairs[:1], pairs[:1].assign(student="a stranger")
    calls = {
        "new students": lambda: model.predict(stranger),
        "new responses": lambda: model.predict(known, responses=known.assign(correct=1, order=10**6)),
        "holds no students": lambda: Model.load(tmp_path / "model").predict(known),
    }
    for lack, call in calls.items():
        if has_bank(recipe):
            assert np.isfinite(call()["probability"]).all()
        else:
            with pytest.raises(DllmError, match=lack):
                call()


def test_gives_adaptive_tests_or_says_that_it_cannot(recipe, model):
    if has_bank(recipe):
        assert model.start_test().next_exercise() in model.curriculum.exercises.index
    else:
        with pytest.raises(DllmError, match=f"'{recipe}' .* adaptive tests"):
            model.start_test()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "dlm-ncdm"}, "Did you mean 'dllm-ncdm'"),
        ({"bank": None}, "needs its bank"),
        ({"recipe": "ncdm", "published": None}, "needs its published"),
        ({"recipe": "ncdm", "network.width": 8}, "can't have both"),
        ({"recipe": "ncdm", "published.head": "irt"}, "by the recipe's name"),
    ],
)
def test_parts_that_make_no_model_are_refused(settings, message):
    with pytest.raises(DllmError, match=message):
        Recipe.parse(settings)
