"""A warm start beside a cold one, on a log that has grown. Both are scored on rows that the earlier model never saw."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cells import Result, arguments, cell, percent, print_table
from dllm import pipeline
from dllm.data.dataset import Curriculum, Dataset
from dllm.data.reading import read_dataset
from dllm.diagnosis.scoring import score

SETTINGS = pipeline.TrainSettings.parse({})


def before_it_grew(dataset: Dataset) -> Dataset:
    """Without every tenth student, and every twentieth concept and its exercises."""
    whole = dataset.curriculum
    concepts = np.arange(len(whole.concepts)) % 20 > 0
    exercises = whole.q_matrix @ ~concepts == 0
    links = (
        whole.q_matrix[exercises][:, concepts],
        whole.prerequisites[concepts][:, concepts],
        whole.ancestors[concepts],
    )
    rows = dataset.responses[exercises[dataset.responses.exercise] & (dataset.responses.student % 10 > 0)]
    rows = replace(rows, exercise=(np.cumsum(exercises) - 1)[rows.exercise])
    return Dataset(dataset.students, Curriculum(whole.exercises[exercises], whole.concepts[concepts], *links), rows)


def compare(data: Path) -> Result:
    dataset = read_dataset(data)
    prepared = pipeline.prepare(
        dataset, SETTINGS, refit=True, earlier=pipeline.train(before_it_grew(dataset), SETTINGS)
    )
    (warm,), split, result = prepared.shards, prepared.split, {}
    for name, shard in {"warm": warm, "cold": replace(warm, earlier=None)}.items():
        start = time.process_time()
        tensors = pipeline.fit_shards(SETTINGS, [shard], pipeline.THIS_PROCESS, lambda epoch: None)[0]
        result[f"CPU seconds, {name}"] = round(time.process_time() - start)
        predictor = SETTINGS.restore(dataset.curriculum, shard.ordered, tensors)
        metrics = score(predictor, dataset.curriculum, split.train + split.revealed, split.test).metrics
        result[f"AUC, {name}"] = percent(metrics["auc"])
    return result


def main() -> None:
    data, rows = arguments(__doc__).parse_args().data, []
    for name in ("assist0910", "eedi"):
        result = cell(f"warm-start-{name}", {}, partial(compare, data / name))
        rows.append({"data": name} | {column: result[column] for column in sorted(result.keys() - {"seconds"})})
    print_table("Warm start", rows)


if __name__ == "__main__":
    main()
