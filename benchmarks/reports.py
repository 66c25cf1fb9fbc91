"""How often the report's findings are right in simulated classes and, given models, what a report costs."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import dllm
from benchmarks.cells import print_table
from dllm.analysis.exercises import MISFIT, WRONG_KEY, review_exercises
from dllm.analysis.standing import Standing
from dllm.bank.mastery import DEFAULT_THRESHOLD
from dllm.data.simulation import Simulation, SimulationSettings, simulate
from dllm.model import Model
from dllm.reports.tables import exercise_rows


@dataclass(frozen=True)
class Class:
    students: int = 120
    exercises: int = 40
    concepts: int = 5
    guess: float = 0.1
    discrimination_sd: float = 0.35
    own_share: float = 0.0
    """The share of a concept ability's variance that is its own. Zero is one true ability."""
    flipped: int = 0
    """Keys that swap right and wrong."""
    distractors: int = 0
    """Keys that name one of three wrong options."""
    weak: int = 0
    """Students who are three standard deviations worse on the first concept."""
    biased: int = 0
    """Exercises that are harder for group B, by 1.5 in log odds."""
    impact: float = 0.0
    """How much abler group B is, in standard deviations."""


@dataclass(frozen=True)
class Simulated:
    tables: dict[str, pd.DataFrame]
    groups: np.ndarray
    deviation: np.ndarray
    """Students by concepts: ability less the student's overall level."""
    miskeyed: np.ndarray
    biased: np.ndarray


def simulate_class(kind: Class, seed: int) -> Simulated:
    """Everyone answers every exercise."""
    rng = np.random.default_rng(seed)
    concept, in_b = np.arange(kind.exercises) % kind.concepts, np.arange(kind.students) % 2 == 1
    deviation = np.sqrt(kind.own_share) * rng.normal(size=(kind.students, kind.concepts))
    deviation[: kind.weak, 0] -= 3
    ability = deviation + (np.sqrt(1 - kind.own_share) * rng.normal(size=kind.students) + kind.impact * in_b)[:, None]
    difficulty = rng.normal(-0.3, 0.5, kind.concepts)[concept] + rng.normal(0, 0.8, kind.exercises)
    lot = rng.permutation(kind.exercises)
    flipped, miskeyed = lot < kind.flipped, lot < kind.flipped + kind.distractors
    biased = lot >= kind.exercises - kind.biased
    logit = rng.lognormal(0.25, kind.discrimination_sd, kind.exercises) * (ability[:, concept] - difficulty)
    right = rng.random(logit.shape) < kind.guess + (0.97 - kind.guess) * expit(logit - 1.5 * np.outer(in_b, biased))
    marked = np.where(miskeyed, ~right & (flipped | (rng.random(right.shape) < 1 / 3)), right)

    students, exercises = (
        [f"{prefix}{n:04}" for n in range(size)] for prefix, size in zip("se", marked.shape, strict=True)
    )
    responses = pd.MultiIndex.from_product([students, exercises], names=["student", "exercise"]).to_frame(index=False)
    tables = {
        "responses": responses.assign(correct=marked.ravel().astype(int)),
        "q_matrix": pd.DataFrame({"exercise": exercises, "concept": [f"c{each:02}" for each in concept]}),
    }
    deviation -= deviation.mean(axis=1, keepdims=True)
    return Simulated(tables, np.where(in_b, "B", "A"), deviation, miskeyed, biased)


def train(simulated: Simulated | Simulation) -> Model:
    """Every finding comes from the bank alone, so the network needn't be trained."""
    return dllm.train(simulated.tables, recipe="bank", bank={"content": False})


def measure(kind: Class, seed: int) -> dict[str, float]:
    """Each rate in one class. It is NaN where nothing was there to find."""
    simulated = simulate_class(kind, seed)
    model = train(simulated)
    dataset = replace(model.dataset, roster=pd.DataFrame({"group": simulated.groups}, model.students))
    review = review_exercises(model.bank, dataset)
    accused = review.findings == WRONG_KEY
    named = Standing.of(model, np.arange(kind.students), DEFAULT_THRESHOLD, ~accused).weak
    differs = np.isin(np.arange(kind.exercises), review.groups["exercise"][review.groups["differs"]])
    shares = {
        "told of a weakness": named.any(axis=1),
        "named, and not below their level": (simulated.deviation >= 0)[named & (kind.own_share + kind.weak > 0)],
        "weaknesses of 1.5 SD found": named[simulated.deviation < -1.5],
        "wrong keys found": accused[simulated.miskeyed],
        "sound keys accused": accused[~simulated.miskeyed],
        "misfits": review.findings[~simulated.miskeyed] == MISFIT,
        "group differences found": differs[simulated.biased],
        "fair exercises accused": differs[~simulated.biased],
    }
    return {name: flags.mean() if len(flags) else np.nan for name, flags in shares.items()}


CLASSES = {
    "one ability, 4 concepts": Class(concepts=4, guess=0),
    "one ability, 8 concepts, guessing, group B abler": Class(concepts=8, guess=0.25, impact=1),
    "one ability, 3 keys flipped, varied discriminations": Class(flipped=3, discrimination_sd=0.5),
    "one ability, 3 keyed to a distractor, guessing": Class(distractors=3, guess=0.2),
    "12 weak students, 3 biased exercises": Class(weak=12, biased=3),
    "concepts differ, 4 wrong keys": Class(own_share=0.5, flipped=2, distractors=2),
    "30 students, 20 exercises, 2 wrong keys": Class(30, 20, 4, flipped=1, distractors=1),
    "30 students, 40 exercises, concepts differ, 2 wrong keys": Class(30, own_share=0.3, flipped=1, distractors=1),
    "600 students, concepts differ, B abler, 3 biased": Class(600, own_share=0.3, impact=0.7, biased=3),
}
SMALL_CLASSES_A_SEED = 50


def findings_row(label: str, kind: Class, seeds: range) -> dict[str, str]:
    """A small class's rates vary more and lie near the goal, so it takes many more of them to tell."""
    count = len(seeds) * (SMALL_CLASSES_A_SEED if kind.students < Class.students else 1)
    runs = pd.DataFrame([measure(kind, seeds.start + number) for number in range(count)])
    row = {name: "" if pd.isna(mean) else f"{mean:.1%}" for name, mean in runs.mean().items()}
    row["told of a weakness"] += f" (most {runs['told of a weakness'].max():.1%})"
    return {"class": label, **row}


def interval_coverage(settings: SimulationSettings) -> dict[str, float]:
    """How often the exercises' 90% intervals hold the truth."""
    simulation = simulate(settings)
    table, true = exercise_rows(train(simulation), None), simulation.bank
    unit = np.exp(np.log(true.discrimination / table["discrimination"]).mean())  # The scale of ability is arbitrary.
    truths = {"difficulty": true.discrimination * true.difficulty, "discrimination": true.discrimination / unit}
    return {
        name: pd.Series(truths[name]).between(table[f"{name}_low"], table[f"{name}_high"]).mean() for name in truths
    }


def coverage_row(students: int, seeds: range) -> dict[str, object]:
    classes = (SimulationSettings(students=students, exercises=40, concepts=5, seed=seed) for seed in seeds)
    return {"students": students, **pd.DataFrame(map(interval_coverage, classes)).mean().map("{:.0%}".format)}


def cost_row(source: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as out:
        start, before = time.perf_counter(), os.times()
        subprocess.run(
            [Path(sys.executable).with_name("dllm"), "report", source, "--out", out], check=True, stdout=sys.stderr
        )
        seconds, after = time.perf_counter() - start, os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        size = sum(file.stat().st_size for file in Path(out).rglob("*"))
    return {"source": source.name, "seconds": f"{seconds:.1f}", "CPU seconds": f"{cpu:.1f}", "MB": f"{size / 1e6:.1f}"}


def gradebook(folder: Path) -> Path:
    tables = simulate_class(Class(30, 20, 4, own_share=0.3), 0).tables
    marks = tables["responses"].pivot(index="student", columns="exercise", values="correct")
    topics = tables["q_matrix"].set_index("exercise").T.rename(index={"concept": "Topic"})
    pd.concat([topics, marks]).rename_axis("Name").to_excel(path := folder / "class-of-30.xlsx", engine="xlsxwriter")
    return path


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="Model folders to time, after a class of 30.")
    parser.add_argument("--seeds", type=int, default=20, help="Classes of each kind. 0 measures only the cost.")
    arguments = parser.parse_args()
    if seeds := range(10_000, 10_000 + arguments.seeds):
        print_table("Findings", [findings_row(label, kind, seeds) for label, kind in CLASSES.items()])
        print_table("Intervals", [coverage_row(students, seeds[:10]) for students in (30, 120, 600)])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DLLM_HOME"] = folder  # An empty cache of profiles, as on a first run.
        print_table("Cost", [cost_row(source) for source in (gradebook(Path(folder)), *arguments.models)])


if __name__ == "__main__":
    main()
