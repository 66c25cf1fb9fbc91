import pytest

from dllm.errors import DllmError
from dllm.evaluation.sweep.plan import SweepSettings
from dllm.pipeline import TrainSettings


def candidates(base=None, **given):
    return SweepSettings.parse(given).candidates(base or {})


def values(found, name):
    return {candidate[name] for candidate in found if name in candidate}


@pytest.mark.parametrize(("recipe", "part"), [("default", "network"), ("dllm-ncdm", "published")])
def test_the_default_grid_is_the_papers_and_starts_with_the_untuned_settings(recipe, part):
    found = candidates({"recipe": recipe})
    assert len(found) == 36
    assert values(found, f"{part}.alignment.weight") == {5e-4, 1e-3, 2e-3}
    assert values(found, f"{part}.alignment.unconditional_weight") == {0.05, 0.1, 0.2, 0.4}
    assert 0.04 in values(found, f"{part}.learning_rate")
    assert TrainSettings.parse({"recipe": recipe}, found[0]).model_dump() == TrainSettings(recipe=recipe).model_dump()


def test_each_assessment_setting_is_tried_with_the_selector_that_it_acts_on():
    found = candidates(sweep="assessment")
    assert [candidate["selection.selector"] for candidate in found[:3]] == ["variance", "score", "learned"]
    assert len(found) == 1 + 9 + 27
    for candidate in found:
        settings = TrainSettings.parse(candidate)
        assert (settings.policy is not None) == (settings.selection.selector == "learned")
        assert ("selection.score.information" in candidate) == (settings.selection.selector == "score")


def test_more_trials_extend_fewer_and_the_seed_fixes_the_order():
    assert candidates(trials=2) == candidates(trials=7)[:2] == candidates(trials=100)[:2]
    assert candidates({"seed": 1}) != candidates()


def test_a_grid_may_be_nested_dotted_or_text_and_repeats_count_once():
    forms = [{"network": {"width": [8, 32]}}, {"network.width": [8, 32, "32"]}, {"network.width": "8,32"}]
    for grid in [*forms, [{"network.width": 8}, {"network.width": [32, 8]}]]:
        assert sorted(candidate["network.width"] for candidate in candidates(grid=grid)) == [8, 32]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"grid": {"noise": [0, 0.1]}}, "set noise_levels"),
        ({"grid": {"seed": [0, 1]}}, "can't vary 'seed'"),
        ({"grid": {"policy.width": [8]}}, "diagnosis sweep can't vary 'policy.width'"),
        ({"grid": {"network.widht": [8]}}, "Did you mean 'network.width'"),
        ({"grid": {"network.width": [8, 0]}}, "'network.width' can't be 0"),
        ({"grid": {"network.width": []}}, "at least one value"),
        ({"grid": {"network.width": list(range(1, 51)), "network.epochs": list(range(1, 51))}}, "Say with --trials"),
        ({"grid": {f"network.{name}": list(range(1, 102)) for name in ("width", "epochs", "patience")}}, "at most"),
        ({"sweep": "assessment", "grid": {"policy.width": [8], "selection.score.cost": [1]}}, "a grid of its own"),
        ({"base": {"recipe": "bank"}}, "has no network"),
        ({"noise_levels": "0,5"}, "'noise_levels.1' can't be '5'"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(given, message):
    with pytest.raises(DllmError, match=message):
        candidates(**given)
