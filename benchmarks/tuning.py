"""What ASHA saves and what it loses: the paper's lambda by rho grid, swept with it and without.

    python benchmarks/tuning.py DATA/frcsub --out /tmp/asha

Both sweeps stay in the folder, and the same command resumes them.
"""

import argparse
from contextlib import redirect_stdout
from io import StringIO

from dllm.evaluation.sweep.plan import DIAGNOSIS_GRID
from dllm.evaluation.sweep.record import percent
from dllm.runtime.cluster import ray_cluster
from dllm.runtime.tuning.stage import TuneSettings, tune

GRID = {f"network.{name}": values for name, values in DIAGNOSIS_GRID.items() if name.startswith("alignment.")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--out", required=True)
    arguments = parser.parse_args()

    sweeps = {}
    with ray_cluster(), redirect_stdout(StringIO()):
        for name, given in {"asha": {}, "whole": {"reduction": None}}.items():
            place = {"data": arguments.data, "out": f"{arguments.out}/{name}"}
            sweeps[name] = tune(TuneSettings.parse(place, {"grid": GRID}, given))

    whole = sweeps["whole"]
    means, scores = whole.means(), whole.finished()
    print("| sweep | trials | stopped | passes | CPU seconds | winner | its mean validation AUC | its test AUC |")
    print("| --- " * 8 + "|")
    for name, sweep in sweeps.items():
        trials, winner = sweep.trials, sweep.winner()
        stopped, passes = sum(t.state == "stopped" for t in trials), sum(len(t.curve) for t in trials)
        print(
            f"| {name} | {len(trials)} | {stopped} | {passes} | {sum(t.cpu_seconds for t in trials):.0f} "
            f"| {list(sweep.candidates[winner - 1].values())} | {means[winner]:.5f} | {sweep.result.test['auc']:.5f} |"
        )
    print(f"\nThe candidates' means run from {min(means.values()):.5f} to {max(means.values()):.5f}.")
    print(f"The untuned settings have {means[1]:.5f}.")
    for noise, trial in sweeps["asha"].best_by_level().items():
        found = sorted((by_level[noise] for by_level in scores.values()), reverse=True)
        chosen = scores[trial.candidate][noise]
        print(
            f"At {percent(noise)} noise, ASHA's choice ranks {found.index(chosen) + 1} of {len(found)} and loses "
            f"{found[0] - chosen:.5f}. The worst would lose {found[0] - found[-1]:.5f}."
        )


if __name__ == "__main__":
    main()
