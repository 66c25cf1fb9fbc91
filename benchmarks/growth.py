"""How training's time and memory grow with the log, over a fixed few passes. Each size has a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path

import torch

from benchmarks.cells import Result, peak_gigabytes, percent, print_table
from dllm import pipeline
from dllm.data.reading import read_dataset
from dllm.data.simulation import SimulationSettings, simulate
from dllm.runtime.launch import Launch
from dllm.training.workers import ThisProcess

SHAPED_LIKE_EDNET = {"exercises": 13_000, "concepts": 190, "answers": 130, "long_tail": True}
FEW_PASSES = {"bank.epochs": 2, "network.epochs": 2}


def write_log(millions: float, ordered: bool, folder: Path) -> None:
    students = round(millions * 1e6 / SHAPED_LIKE_EDNET["answers"])
    for name, table in simulate(
        SimulationSettings(students=students, ordered=ordered, **SHAPED_LIKE_EDNET)
    ).tables.items():
        table.to_parquet(folder / f"{name}.parquet")


def train(data: Path, passes: dict[str, int], gpu: bool, workers: int | None) -> Result:
    """From the files to the final model, after a tiny run has paid for imports and for loading the sentence model."""
    place = Launch(workers=workers, gpu=gpu).on_ray() if workers else nullcontext({"workers": ThisProcess(gpu)})
    tiny = simulate(SimulationSettings(students=200, **SHAPED_LIKE_EDNET)).tables
    pipeline.train(read_dataset(tiny), pipeline.TrainSettings.parse(FEW_PASSES), workers=ThisProcess(gpu))
    with place as where:
        start, used = time.perf_counter(), time.process_time()
        card = pipeline.train(read_dataset(data), pipeline.TrainSettings.parse(passes), workers=where["workers"]).card
        seconds = time.perf_counter() - start
    return {
        "responses": f"{card.counts['responses']:,}",
        "passes": len(card.curves),
        "seconds": round(seconds, 1),
        "CPU seconds": round(time.process_time() - used, 1),
        "peak GB": round(peak_gigabytes(), 2),
        **({"GPU GB": round(torch.cuda.max_memory_allocated() / 1e9, 1)} if gpu else {}),
        "AUC": percent(card.metrics["auc"]),
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[0.26, 2.6, 26])
    parser.add_argument("--unordered", action="store_true")
    parser.add_argument("--gpu", action="store_true", help="Train on it, with every core for the rest.")
    parser.add_argument("--every-pass", action="store_true", help="Train with the default settings.")
    parser.add_argument("--workers", type=int, help="Train on Ray. The memory is then only the driver's.")
    parser.add_argument("--data", type=Path, help="Train on this data set, in this process, and print JSON.")
    given = parser.parse_args()
    if given.data:
        print(json.dumps(train(given.data, {} if given.every_pass else FEW_PASSES, given.gpu, given.workers)))
        return
    rows, threads = [], {} if given.gpu else {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    for millions in given.millions:
        with tempfile.TemporaryDirectory() as folder:
            write_log(millions, not given.unordered, Path(folder))
            command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--data", folder]
            fresh = {"DLLM_STORAGE": f"{folder}/.storage"}  # Or it might go on from an interrupted run's checkpoint.
            rows.append(json.loads(subprocess.check_output(command, env=os.environ | threads | fresh)))
            print(rows[-1], file=sys.stderr)
    print_table("Growth", rows)


if __name__ == "__main__":
    main()
