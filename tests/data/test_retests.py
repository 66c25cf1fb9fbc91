import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dllm
from dllm.cli.main import app
from dllm.reports.report import write_report


def sittings(before, after, retried=False):
    """24 students answer 12 questions twice: on two days, or else each straight after the first try."""
    rng = np.random.default_rng(0)
    log = pd.MultiIndex.from_product([range(24), range(12), (0, 1)], names=["student", "exercise", "order"]).to_frame()
    log["correct"] = (rng.random(len(log)) < np.where(log["order"], after, before)).astype(int)
    return log.assign(order=log["order"] + 2 * retried * log["exercise"]).reset_index(drop=True)


@pytest.mark.parametrize(("before", "after"), [(0.2, 0.9), (0.8, 0.5)])
def test_a_class_that_changed_between_sittings_is_pointed_out_or_taken_as_it_is_now(read, before, after):
    log = sittings(before, after)
    shares = log.groupby("order")["correct"].mean()
    pooled, latest = read(log), read(log, retest="latest")
    assert pooled.report.responses == 576
    assert f"went from {shares[0]:.0%} to {shares[1]:.0%}. Mastery will lie between" in pooled.text
    assert latest.rows == read(log[log["order"] == 1]).rows
    assert "Earlier answers left out (see --retest): 288." in latest.text


@pytest.mark.parametrize("log", [sittings(0.6, 0.6), sittings(0.2, 0.9, retried=True)], ids=["no change", "retries"])
def test_other_repeats_all_count(read, log):
    result = read(log, retest="latest")
    assert (result.report.responses, "set again" in result.text) == (576, False)


def test_a_report_on_data_shows_the_present_and_one_on_a_pooled_model_says_that_it_does_not(tmp_path):
    sittings(0.2, 0.9).to_csv(log := tmp_path / "log.csv", index=False)
    options = ["--recipe", "bank", "--set", "bank.content=false", "--out", str(tmp_path / "now")]
    assert CliRunner().invoke(app, ["report", str(log), *options]).exit_code == 0
    assert pd.read_csv(tmp_path / "now/mastery.csv")["mastery"].mean() > 0.8
    write_report(dllm.train(log, recipe="bank", bank={"content": False}), tmp_path / "pooled")
    notes = ["pools the sittings" in (tmp_path / name / "teacher.html").read_text() for name in ("now", "pooled")]
    assert notes == [False, True]
