"""Simulated tests in words, and as one page that needs no network."""

import json
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dllm.assessment.options import TestOptions
from dllm.evaluation.adaptive_simulation import SimulatedTests
from dllm.reports.page import chart, render, svg


def describe(summary: dict[str, Any]) -> dict[str, str]:
    minutes = f", {summary['seconds'] / 60:.1f} minutes" if summary["seconds"] else ""
    lines = {
        "Students": "{students:,}",
        "Length": "{length:.1f} questions ({shortest} to {longest})" + minutes,
        "Ended by": ", ".join(f"{stop} {share:.0%}" for stop, share in summary["stops"].items()),
        "Precision": "standard error {standard_error:.3f}, true error {error:.3f}; "
        "90% intervals hold the truth {coverage:.0%} of the time",
        "Exposure": "{exercises_used:,} of {exercises:,} exercises used, the commonest in {greatest_exposure:.0%} "
        "of tests; two tests share {overlap:.0%} of their questions",
    }
    return {heading: line.format(**summary) for heading, line in lines.items()}


def simulation_page(tests: SimulatedTests, options: TestOptions) -> str:
    with chart(11, 3.4) as figure:
        _plot(figure, tests, options)
        plots = svg(figure, "Plots of the tests' length, precision and exposure")
    shown = json.dumps(options.model_dump(), ensure_ascii=False)
    return render("simulation.html", lines=describe(tests.summary()), plots=plots, options=shown)


def _plot(figure: Figure, tests: SimulatedTests, options: TestOptions) -> None:
    length, precision, exposure = figure.subplots(1, 3)
    questions = np.arange(options.max_questions + 1)

    length.bar(questions, np.bincount(tests.lengths, minlength=len(questions)) / len(tests.lengths))
    length.set(title="Length", xlabel="questions", ylabel="share of tests")

    low, median, high = np.percentile(tests.standard_errors, [10, 50, 90], axis=0)
    precision.plot(questions, median, label="median student")
    precision.fill_between(questions, low, high, alpha=0.25, label="middle 80%")
    if options.precision:
        precision.axhline(options.precision, color="grey", linestyle="--", label="target")
    precision.set(title="Precision", xlabel="questions", ylabel="standard error of mastery", ylim=0)
    precision.legend()

    used = np.sort(tests.exposure[tests.exposure > 0])[::-1]
    exposure.stairs(used, fill=True)
    exposure.set(title="Exposure", xlabel="exercises used, commonest first", ylabel="share of tests")

    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axes in (length, exposure):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
