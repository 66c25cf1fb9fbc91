"""The charts of the engineer's page."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import Bbox

from dllm.data.dataset import Curriculum
from dllm.metrics import Bin
from dllm.reports.page import BLUE, GREY, chart, svg
from dllm.training.workers import Epoch

MOST_LABELS, MOST_ARROWS = 40, 5000


def reliability(bins: Mapping[str, Sequence[Bin]]) -> Markup:
    with chart(4.8, 3.8) as figure:
        axes = figure.subplots()
        axes.axline((0, 0), slope=1, color="#aab1c0", linewidth=1, linestyle="-")
        for (name, points), marker in zip(bins.items(), "os", strict=False):
            answers, predicted, observed = np.reshape(points, (-1, 3)).T
            (line,) = axes.plot(predicted, observed, label=name)
            sizes = 6 + 70 * answers / answers.max(initial=1)
            axes.scatter(predicted, observed, sizes, line.get_color(), marker=marker, zorder=3)
        axes.set(xlabel="predicted chance of a right answer", ylabel="share right", xlim=(0, 1), ylim=(-0.02, 1.02))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.legend(loc="upper left")
        return svg(figure, "Reliability diagram")


def training_curves(epochs: Sequence[Epoch]) -> Markup | None:
    """A panel for each task that had validation rows, or for every task if none had."""
    validated = [epoch for epoch in epochs if "log_loss" in epoch.metrics] or epochs
    if not (tasks := list(dict.fromkeys(epoch.task for epoch in validated))):
        return None
    with chart(4.8, 3.8) as figure:
        for task, axes in zip(tasks, figure.subplots(len(tasks), squeeze=False)[:, 0], strict=True):
            own = [epoch for epoch in validated if epoch.task == task]
            for name, label in {"loss": "training loss", "log_loss": "validation log loss"}.items():
                axes.plot([each.number for each in own], [each.metrics.get(name, np.nan) for each in own], label=label)
            axes.set_title(f"The {task}")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("pass")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
        return svg(figure, "Training curves")


def by_length(lines: Mapping[str, Sequence[float | None]], measure: str) -> Markup:
    with chart(4.8, 3.0) as figure:
        axes = figure.subplots()
        for name, values in lines.items():
            axes.plot(np.array(values, float), label=f"{name} questions")
        axes.set(xlabel="questions asked", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
        return svg(figure, f"{measure} against test length")


def concept_map(places: np.ndarray, curriculum: Curriculum) -> Markup:
    crowded = len(places) > MOST_LABELS
    before, after = (ends[:MOST_ARROWS] for ends in curriculum.prerequisites.nonzero())
    with chart(9.5, 6.0 if crowded else 4.6) as figure:
        axes = figure.subplots()
        axes.scatter(places[:, 0], places[:, 1], 10 if crowded else 45, BLUE, linewidths=0, zorder=2)
        if len(before):
            steps = places[after] - places[before]
            look: dict[str, Any] = {
                "width": 0.0007 if crowded else 0.0014,
                "headwidth": 7,
                "headlength": 11,
                "headaxislength": 10,
            }
            axes.quiver(
                *places[before].T, *steps.T, angles="xy", scale_units="xy", scale=1, color=GREY, alpha=0.5, **look
            )
        axes.margins(0.1, 0.08)
        axes.set_axis_off()
        links = curriculum.prerequisites.sum(axis=0) + curriculum.prerequisites.sum(axis=1)
        notable = np.lexsort((-curriculum.q_matrix.sum(axis=0), -links))[: 4 * MOST_LABELS]
        figure.draw_without_rendering()  # Labels are measured in the final layout.
        _label(axes, places[notable], curriculum.concepts["name"].iloc[notable].tolist())
        return svg(figure, "A map of the concepts, with arrows from their prerequisites")


def _label(axes: Axes, places: np.ndarray, names: list[str]) -> None:
    """Above or below each point in turn, where there is room."""
    taken: list[Bbox] = []
    backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5}
    for place, name in zip(places, names, strict=True):
        text = name if len(name) <= 32 else f"{name[:31]}\N{HORIZONTAL ELLIPSIS}"
        for rise in (6, -13):
            label = axes.annotate(text, place, (0, rise), textcoords="offset points", ha="center", size=9, bbox=backing)
            label.set_in_layout(False)
            if len(taken) < MOST_LABELS and not (box := label.get_window_extent().padded(4)).count_overlaps(taken):
                taken.append(box)
                break
            label.remove()
