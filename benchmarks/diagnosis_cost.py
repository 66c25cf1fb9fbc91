"""Time and memory of training on assist0910, beside EduCDM's KaNCD and InsCD's ORCDF. Each has a process and a core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cells import Result, arguments, cell, percent, print_table
from dllm.data.reading import read_dataset
from dllm.data.splits import split_responses
from dllm.model import Model
from dllm.pipeline import TrainSettings, fit_and_score

CONTENDERS = {
    "kancd": "EduCDM KaNCD, training to its best pass",
    "quick": "recipe `quick`, training and scoring",
    "orcdf": "InsCD ORCDF-NCDM, training to its best pass",
    "default": "the whole `dllm train --split random`, from an empty cache",
}


def contend(name: str, data: Path) -> Result:
    dataset = read_dataset(data)
    if name == "quick":
        import torch._dynamo  # noqa: F401 (any first optimiser imports it, and the peers aren't charged for that)

        start = time.process_time()
        outcome = fit_and_score(dataset, TrainSettings.parse({"recipe": name, "split": "random"}))
        return {"auc": outcome.metrics["auc"], "cpu_seconds": time.process_time() - start}
    from benchmarks import diagnosis_peers

    split = split_responses(dataset, "random", np.random.default_rng(0))
    return getattr(diagnosis_peers, name)(dataset, split)


def measure(name: str, data: Path) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        command = [sys.executable, "-m", __spec__.name, data.parent, "--only", name, "--out", out]
        if name == "default":
            train = ["train", data, "--split", "random", "--out", out]
            command = [sys.executable, "-c", "from dllm.cli.main import main; main()", *train]
        one_core = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "", "DLLM_HOME": scratch}
        child = subprocess.Popen(command, env=os.environ | one_core, stdout=sys.stderr)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{name} failed.")
        whole = {"cpu_seconds": usage.ru_utime + usage.ru_stime, "gigabytes": usage.ru_maxrss / 2**20}
        return whole | (Model.load(out).card.metrics if name == "default" else json.loads(out.read_text()))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=CONTENDERS, help="Run just this one, in this process, and write it to --out.")
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    data = given.data / "assist0910"
    if given.only:
        given.out.write_text(json.dumps(contend(given.only, data)))
        return
    rows = []
    for name, label in CONTENDERS.items():
        result = cell(f"cost-{name}", {}, partial(measure, name, data))
        seconds = f"{result['cpu_seconds']:.1f}{' (stopped while improving)' if result.get('stopped') else ''}"
        memory = f"{result['gigabytes']:.2f}"
        rows.append({"": label, "test AUC": percent(result["auc"]), "CPU seconds": seconds, "peak GB": memory})
    print_table("Cost on assist0910", rows)


if __name__ == "__main__":
    main()
