import numpy as np
import pytest

from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.training import checkpoints
from dllm.training.checkpoints import Checkpoint
from dllm.training.workers import ThisProcess

SETTINGS = pipeline.TrainSettings.parse({"bank.epochs": 2, "network.epochs": 3})
EXACT = ThisProcess(gpu=False)
PASSES = 2 + 3 + 1 + 1


@pytest.fixture(scope="module")
def dataset():
    return read_dataset(simulate(SimulationSettings(students=80, exercises=30, concepts=3, answers=20)).tables)


@pytest.fixture(scope="module")
def uninterrupted(dataset, tmp_path_factory):
    """From an empty cache, as each test is: a text's vector depends in its last bits on the others in its batch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DLLM_HOME", str(tmp_path_factory.mktemp("home")))
        return pipeline.train(dataset, SETTINGS, workers=EXACT)


@pytest.fixture
def train(dataset, monkeypatch):
    """Trains, is killed after so many passes, and returns the model and how many passes it made."""
    keep = Checkpoint.keep
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)

    def run(killed_after=None, settings=SETTINGS):
        passes = []

        def counted(self, content):
            passes.append(keep(self, content))
            if len(passes) == killed_after:
                raise KeyboardInterrupt

        monkeypatch.setattr(Checkpoint, "keep", counted)
        try:
            return pipeline.train(dataset, settings, workers=EXACT), len(passes)
        except KeyboardInterrupt:
            return None, len(passes)

    return run


@pytest.mark.parametrize("killed_after", [2, 3, 6])
def test_a_killed_run_makes_only_the_passes_that_were_left(train, uninterrupted, dllm_home, killed_after):
    train(killed_after)
    model, passes = train()
    assert passes == PASSES - killed_after
    assert (model.card.version, model.card.curves) == (uninterrupted.card.version, uninterrupted.card.curves)
    assert not list(dllm_home.glob("checkpoints/*"))


def test_within_the_bank_the_sites_are_settled_afresh(train, uninterrupted):
    train(killed_after=1)
    model, passes = train()
    assert passes == PASSES - 1
    np.testing.assert_allclose(model.diagnose()["mastery"], uninterrupted.diagnose()["mastery"], atol=0.01)


def test_other_settings_or_half_a_checkpoint_start_from_the_beginning(train, dllm_home):
    train(killed_after=3)
    assert train(settings=SETTINGS.model_copy(update={"seed": 1}))[1] == PASSES
    (file,) = dllm_home.glob("checkpoints/*")
    file.write_bytes(file.read_bytes()[:1000])
    assert train()[1] == PASSES


def test_a_checkpoint_can_live_on_s3(s3_bucket, monkeypatch):
    monkeypatch.setenv("DLLM_STORAGE", s3_bucket)
    journal = checkpoints.Journal(None, Checkpoint.of_run("run").keep, 0)
    journal.begin()
    journal.record({"steps": 7})
    found = Checkpoint.of_run("run")
    assert checkpoints.Journal(found.content, print, 0).begin() == {"steps": 7}
    found.discard()
    assert Checkpoint.of_run("run").content is None
