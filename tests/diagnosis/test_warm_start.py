import numpy as np
import pytest

import dllm
from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate

SHORT = {"bank": {"epochs": 6}, "network": {"epochs": 5}}
STILL = {"bank": {"epochs": 1, "learning_rate": 1e-9}, "network": {"epochs": 1, "learning_rate": 1e-9}}


@pytest.fixture(scope="module")
def grown():
    return simulate(SimulationSettings(students=300, exercises=40, concepts=5, answers=25, multi_concept=0)).tables


@pytest.fixture(scope="module")
def first(grown):
    """Without the first hundred students and the first concept, so that every position moves as the log grows."""
    q_matrix = grown["q_matrix"].query("concept != 'c1'")
    responses = grown["responses"].query("student > 's100' and exercise in @q_matrix.exercise")
    return {"responses": responses, "q_matrix": q_matrix}


@pytest.fixture(scope="module")
def earlier(first):
    return dllm.train(first, **SHORT)


def test_it_starts_from_the_earlier_models_predictions(earlier, first, grown):
    pairs = first["responses"][:500]
    model = dllm.train(grown | {"responses": first["responses"]}, start_from=earlier, **STILL)
    gap = model.predict(pairs)["probability"] - earlier.predict(pairs)["probability"]
    assert gap.abs().mean() < 0.02
    assert model.card.started_from == earlier.card.version


def test_it_learns_new_exercises_and_concepts_in_fewer_passes(earlier, grown, tmp_path):
    earlier.save(tmp_path / "earlier")
    warm, cold = dllm.train(grown, start_from=tmp_path / "earlier", **SHORT), dllm.train(grown, **SHORT)
    assert len(warm.card.curves) < 0.6 * len(cold.card.curves)
    new = [model.diagnose().query("concept == 'c1'")["mastery"] for model in (warm, cold)]
    assert np.corrcoef(*new)[0, 1] > 0.97
    assert np.corrcoef(warm.bank.exercises.difficulty, cold.bank.exercises.difficulty)[0, 1] > 0.97


def test_nothing_that_the_earlier_model_saw_is_held_out(earlier, first, grown):
    dataset, seen = read_dataset(grown), set(zip(first["responses"].student, first["responses"].exercise, strict=True))
    split = pipeline.prepare(dataset, pipeline.TrainSettings(recipe="bank"), earlier=earlier).split
    held_out = split.validation + split.test
    pairs = zip(dataset.students[held_out.student], dataset.curriculum.exercises.index[held_out.exercise], strict=True)
    assert not seen & set(pairs)
    assert len(held_out) == pytest.approx(0.3 * (len(dataset.responses) - len(seen)), abs=1)
    assert len(split.train) + len(held_out) == len(dataset.responses)


def test_a_model_without_its_students_leaves_nothing_to_test_on(earlier, grown):
    model = dllm.train(grown, start_from=earlier.without_students(earlier.students), **STILL)
    assert model.card.metrics["auc"] is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network.width": 8}, "network.width=16"),
        ({"recipe": "ncdm"}, "needs a recipe with a bank"),
        ({"split": "students"}, "can't hold out whole students"),
    ],
)
def test_settings_that_it_cannot_go_on_with_are_refused(earlier, grown, settings, message):
    with pytest.raises(dllm.DllmError, match=message):
        dllm.train(grown, start_from=earlier, **settings)


def test_a_log_that_has_gained_an_order_is_refused(earlier, grown):
    ordered = grown["responses"].assign(order=range(len(grown["responses"])))
    with pytest.raises(dllm.DllmError, match="without the order of answers"):
        dllm.train(grown | {"responses": ordered}, start_from=earlier)
