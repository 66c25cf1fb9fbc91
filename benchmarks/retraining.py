"""Whether a model that is retrained on its own adaptive tests gets difficulties right, in simulation."""

from argparse import ArgumentParser
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

import dllm
from benchmarks.cells import Result, cell, print_table
from dllm.data.simulation import SimulationSettings, simulate
from dllm.model import Model

SEEDS = range(100, 103)
EARLIER, LATER, EXERCISES, QUESTIONS, FEWEST_ANSWERS = 150, 600, 90, 15, 30


def sit_tests(model: Model, right: pd.DataFrame, selector: str) -> pd.DataFrame:
    rows = []
    for seed, (student, outcomes) in enumerate(right.iterrows()):
        test = model.start_test(selector=selector, max_questions=QUESTIONS, seed=seed)
        while (exercise := test.next_exercise()) is not None:
            test.answer(exercise, outcomes[exercise])
            rows.append((student, exercise, outcomes[exercise], len(rows) + 1))
    return pd.DataFrame(rows, columns=["student", "exercise", "correct", "order"])


def measure(seed: int) -> Result:
    sizes = {"students": EARLIER + LATER, "exercises": EXERCISES, "concepts": 3, "answers": 20}
    truth = simulate(SimulationSettings(**sizes, seed=seed))
    log, q_matrix = truth.tables["responses"], truth.tables["q_matrix"]
    students, exercises = log["student"].unique(), q_matrix["exercise"].unique()
    chance = truth.bank.chance(truth.abilities, np.arange(len(students))[:, None], np.arange(EXERCISES))
    right = pd.DataFrame(np.random.default_rng(seed).random(chance.shape) < chance, students, exercises)[EARLIER:]

    def train(*logs: pd.DataFrame, start_from: Model | None = None) -> Model:
        # Difficulties come from the bank alone, so the network needn't be trained.
        tables = {"responses": pd.concat(logs), "q_matrix": q_matrix}
        return dllm.train(tables, start_from=start_from, recipe="bank", bank={"content": False})

    first = train(earlier := log[log["student"].isin(students[:EARLIER])].assign(order=0))
    adaptive, random = (sit_tests(first, right, selector) for selector in ("variance", "random"))
    models = {
        "the first model": first,
        "retrained on the tests alone": train(adaptive),
        "the same, unordered and with --from the first model": train(adaptive.assign(order=0), start_from=first),
        "retrained on the tests and the earlier log": train(earlier, adaptive),
        "the same, had the questions been random": train(earlier, random),
    }
    asked = adaptive.groupby("exercise")["correct"]
    rates = asked.mean()[asked.size() >= FEWEST_ANSWERS]
    estimates = {"the tests' raw correct rates": rates.to_numpy()}
    estimates |= {label: model.start_test().predict(rates.index) for label, model in models.items()}
    true = -logit(pd.Series(chance.mean(axis=0), exercises)[rates.index].to_numpy())
    result = {}
    for label, estimate in estimates.items():
        error = -logit(estimate) - true
        figures = {"slope": 1 + np.polyfit(true, error, 1)[0], "mean error": error.mean()}
        figures["RMSE"] = np.sqrt(np.mean(error**2))
        result |= {f"{label}: {name}": float(value) for name, value in figures.items()}
    return result


def main() -> None:
    ArgumentParser(description=__doc__).parse_args()
    runs = pd.DataFrame([cell("retraining", {"seed": seed}, partial(measure, seed)) for seed in SEEDS])
    rows: dict[str, dict[str, str]] = {}
    for column, mean in runs.drop(columns="seconds").mean().items():
        label, name = str(column).split(": ")
        rows.setdefault(label, {"difficulties from": label})[name] = f"{mean:.2f}"
    print_table("Estimated against true difficulty, in logits", list(rows.values()))


if __name__ == "__main__":
    main()
