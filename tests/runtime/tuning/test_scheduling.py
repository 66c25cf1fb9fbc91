"""Ray's own ASHA and our agenda, on curves that the tests make up."""

from types import SimpleNamespace
from uuid import uuid4

from dllm.evaluation.sweep.record import Sweep
from dllm.runtime.tuning.scheduling import Agenda, HalvingByLevel, Recorder

PASSES = 10


def planned(count, reduction=3):
    candidates = [{"network.width": width + 1} for width in range(count)]
    sweep = Sweep(
        kind="diagnosis", fingerprint="", base={}, noise_levels=[0, 0.15], grace=3, reduction=reduction, candidates=[]
    )
    sweep.plan(candidates)
    return sweep


def play(sweep, heights, minutes=None, most=100):
    """Runs trials one at a time, as Tune would. A curve rises to its height, by candidate and level."""
    agenda, ended = Agenda(sweep, minutes, 1), []
    halving, recorder = HalvingByLevel(agenda), Recorder(agenda, ended.append)
    while len(ended) < most and (config := agenda.suggest(name := uuid4().hex)) != agenda.FINISHED:
        trial, height = SimpleNamespace(trial_id=name), heights[config["candidate"] - 1][config["noise"] > 0]
        for passes in range(1, PASSES + 1):
            auc = height - 0.01 * (PASSES - passes)
            result = {"passes": passes, "limit": PASSES, "auc": auc, "best": auc, "cpu_seconds": 1}
            decision = halving.on_trial_result(None, trial, result)
            recorder.on_trial_result(0, [], trial, result)
            if decision == halving.STOP:
                break
        else:
            recorder.on_trial_result(0, [], trial, {"score": height, "cpu_seconds": 1})
        recorder.on_trial_complete(0, [], trial)
        recorder.on_step_end(0, [])
    return [(trial.candidate, trial.noise, trial.state, len(trial.curve)) for trial in ended]


def test_trials_are_compared_only_within_a_noise_level():
    assert play(planned(2), [(0.9, 0.6), (0.8, 0.5)]) == [
        (1, 0, "finished", 10),
        (1, 0.15, "finished", 10),
        (2, 0, "stopped", 3),
        (2, 0.15, "stopped", 3),
    ]


def test_a_leader_is_finished_where_it_was_stopped_and_can_then_win():
    sweep = planned(3)
    ended = play(sweep, [(0.80, 0.70), (0.79, 0.75), (0.5, 0.5)])
    assert (ended[2], ended[-1]) == ((2, 0, "stopped", 3), (2, 0, "finished", 10))
    assert {noise: trial.candidate for noise, trial in sweep.best_by_level().items()} == {0: 1, 0.15: 2}
    assert (sweep.winner(), set(sweep.means())) == (2, {1, 2})


def test_the_earlier_candidate_wins_a_tie():
    sweep = planned(2, reduction=None)
    assert {state for _, _, state, _ in play(sweep, [(0.8, 0.7)] * 2)} == {"finished"}
    assert {sweep.winner(), *(trial.candidate for trial in sweep.best_by_level().values())} == {1}


def test_a_sweep_resumed_at_any_point_decides_as_an_unbroken_one_does():
    heights = [(0.80, 0.70), (0.79, 0.75), (0.5, 0.5), (0.81, 0.72)]
    whole = play(planned(4), heights)
    for point in range(1, len(whole)):
        sweep = planned(4)
        before = play(sweep, heights, most=point)
        resumed = Sweep.model_validate_json(sweep.model_dump_json())
        resumed.plan(sweep.candidates)
        assert before + play(resumed, heights) == whole


def test_the_time_budget_ends_the_search_once_there_is_a_winner():
    sweep = planned(3)
    assert len(play(sweep, [(0.8, 0.7)] * 3, minutes=1e-12)) == 2
    assert sweep.winner() == 1
    assert [trial.state for trial in sweep.trials[2:]] == ["waiting"] * 4


def test_a_trial_that_tune_gave_up_on_fails_and_frees_its_place():
    agenda, ended = Agenda(planned(1), None, 1), []
    assert agenda.suggest("first")
    assert agenda.suggest("second") is None
    lost = SimpleNamespace(trial_id="first", status="ERROR", get_pickled_error=lambda: None)
    Recorder(agenda, ended.append).on_step_end(0, [lost])
    assert [trial.state for trial in ended] == ["failed"]
    assert agenda.suggest("second")["noise"] == 0.15
