"""The features as Python calls, in a process of their own. It leaves a model and requests for the other interfaces."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dllm
from benchmarks.cells import peak_gigabytes
from benchmarks.growth import FEW_PASSES
from benchmarks.speed.inputs import SHAPES, requests_for
from dllm import pipeline
from dllm.data.checks import check_dataset
from dllm.evaluation.adaptive_simulation import simulate_tests
from dllm.model import Model
from dllm.reports.report import write_report


def sit(model: Model) -> None:
    test = model.start_test(min_questions=15, max_questions=15, seed=0)
    while (exercise := test.next_exercise()) is not None:
        test.answer(exercise, correct=len(exercise) % 2 == 0)
    test.mastery()


def measure(name: str, data: Path, folder: Path) -> dict[str, tuple[float, float]]:
    results = {}

    def timed(feature: str, call: Callable[[], Any]) -> Any:
        Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
        start = time.perf_counter()
        result = call()
        results[feature] = time.perf_counter() - start, peak_gigabytes()
        print(name, feature, results[feature], file=sys.stderr)
        return result

    settings = FEW_PASSES if name in SHAPES else {}
    dataset = timed("check", lambda: check_dataset(data)[0])
    timed("profile", lambda: pipeline.profile(dataset, pipeline.TrainSettings.parse(settings)))
    timed("train", lambda: dllm.train(data, **settings).save(folder / "model"))
    model = timed("load", lambda: dllm.load(folder / "model"))
    pairs, answers = requests_for(model)
    timed("predict", lambda: model.predict(pairs))
    timed("diagnose", lambda: model.diagnose(answers))
    timed("first test", lambda: sit(model))
    timed("next test", lambda: sit(model))
    timed("simulate", lambda: simulate_tests(model.pool, model.pool.options({"seed": 0}), 1000))
    timed("report", lambda: write_report(model, folder / "report"))
    pairs.to_csv(folder / "pairs.csv", index=False)
    answers.to_csv(folder / "answers.csv", index=False)
    return results


if __name__ == "__main__":
    name, data, folder = sys.argv[1:]
    print(json.dumps(measure(name, Path(data), Path(folder))))
