"""What ASHA saves and what it loses on the paper's lambda by rho grid.

    python benchmarks/tuning.py DATA/frcsub --out /tmp/asha

It sweeps the grid with `dllm tune`, unless the folder holds that sweep. Then it runs every trial to its end in this
process, and times each pass, so that both costs come from one clock and leave out start-up.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from dllm.evaluation.sweep.plan import DIAGNOSIS_GRID
from dllm.evaluation.sweep.record import Sweep, Trial, percent
from dllm.evaluation.sweep.trials import diagnosis, fit_bank
from dllm.pipeline import TrainSettings
from dllm.profiles.stage import run_here
from dllm.runtime.tuning.stage import TuneSettings, shards_by_level, tune

GRID = {f"network.{name}": values for name, values in DIAGNOSIS_GRID.items() if name.startswith("alignment.")}
CPU = torch.device("cpu")


def run_to_its_end(sweep, candidate, noise, shard, bank):
    """The trial, and its CPU seconds up to each pass."""
    curve, clock, started = [], [], time.process_time()

    def report(epoch):
        curve.append(epoch.metrics["auc"])
        clock.append(time.process_time() - started)

    score = diagnosis(TrainSettings.parse(sweep.settings(candidate)), bank, shard, CPU, report)
    return Trial(candidate=candidate, noise=noise, state="finished", curve=curve, score=score), clock


def without_asha(sweep, dataset):
    whole, clocks = sweep.model_copy(update={"trials": []}), {}
    for noise, (shard,) in shards_by_level(dataset, sweep, 1, run_here).items():
        bank = fit_bank(TrainSettings.parse(sweep.base), shard, CPU, lambda _: None)
        if not clocks:  # The first run pays for imports.
            run_to_its_end(sweep, 1, noise, shard, bank)
        for candidate in range(1, len(sweep.candidates) + 1):
            trial, clocks[candidate, noise] = run_to_its_end(sweep, candidate, noise, shard, bank)
            whole.trials.append(trial)
    return whole, clocks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--out", required=True)
    settings = TuneSettings.parse(vars(parser.parse_args()), {"grid": GRID})
    record = Path(settings.out, "sweep.json")
    asha = Sweep.model_validate_json(record.read_bytes()) if record.exists() else None
    if not (asha and all(trial.ended for trial in asha.trials)):
        asha = tune(settings)
    torch.set_num_threads(1)
    whole, clocks = without_asha(asha, settings.dataset())
    means, scores, ends = whole.means(), whole.finished(), whole.latest()

    print("| | trials | stopped | passes | CPU seconds | winner | its mean validation AUC |\n" + "| --- " * 7 + "|")
    for name, sweep in {"ASHA": asha, "no stopping": whole}.items():
        trials, winner = sweep.trials, sweep.winner()
        stopped, passes = sum(t.state == "stopped" for t in trials), sum(len(t.curve) for t in trials)
        seconds = sum(clocks[t.candidate, t.noise][: len(t.curve)][-1] for t in trials)
        chosen = list(sweep.candidates[winner - 1].values())
        print(f"| {name} | {len(trials)} | {stopped} | {passes} | {seconds:.0f} | {chosen} | {means[winner]:.5f} |")
    gap = max(abs(a - b) for t in asha.trials for a, b in zip(t.curve, ends[t.candidate, t.noise].curve, strict=False))
    print(f"\nThe two runs' curves differ by {gap:.1e} at most.")
    for noise, trial in asha.best_by_level().items():
        found = [by_level[noise] for by_level in scores.values()]
        loss, spread = max(found) - scores[trial.candidate][noise], np.ptp(found)
        print(f"At {percent(noise)} noise, ASHA's choice loses {loss:.5f}, and the worst would lose {spread:.5f}.")
    for number, candidate in enumerate(whole.candidates, 1):
        print(list(candidate.values()), f"{means[number]:.5f}", *(f"{score:.4f}" for score in scores[number].values()))


if __name__ == "__main__":
    main()
