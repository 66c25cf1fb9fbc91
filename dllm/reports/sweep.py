"""A sweep as one page that needs no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dllm.evaluation.sweep.record import Sweep, Trial, percent
from dllm.reports import sweep_table as words
from dllm.reports.page import BLUE, GREY, ORANGE, chart, render, svg

WIDTH, PANEL_HEIGHT = 10.5, 2.7
WINNER: dict[str, Any] = {"color": BLUE, "linestyle": "-", "linewidth": 2.2, "zorder": 3}
FINISHED: dict[str, Any] = {"color": GREY, "linestyle": "-", "linewidth": 1.0}
STOPPED: dict[str, Any] = {"color": ORANGE, "linestyle": "--", "linewidth": 1.0}


def sweep_page(sweep: Sweep) -> str:
    names, winner = words.short_names(sweep), sweep.winner()
    return render(
        "sweep.html",
        sweep=sweep,
        winner=winner,
        winning_settings=winner and sweep.settings_file(winner),
        lead=words.describe_lead(sweep),
        progress=words.describe_progress(sweep),
        ranking=words.ranking(sweep),
        described=[words.describe_candidate(candidate, names) for candidate in sweep.candidates],
        level=percent,
        curves=_curves(sweep),
        settings=_settings(sweep, names),
        noise=_noise(sweep),
    )


def _curves(sweep: Sweep) -> Markup:
    columns, winner = min(2, len(sweep.noise_levels)), sweep.winner()
    rows = -(-len(sweep.noise_levels) // columns)
    with chart(WIDTH, rows * PANEL_HEIGHT + 0.4) as figure:
        for axes, noise in zip(_panels(figure, len(sweep.noise_levels), columns), sweep.noise_levels, strict=True):
            for trial in (trial for trial in sweep.trials if trial.noise == noise and trial.curve):
                stopped = trial.state == "stopped"
                style = STOPPED if stopped else WINNER if trial.candidate == winner else FINISHED
                marker, size = ("x", 7) if stopped else ("o", 3.5)
                axes.plot(range(1, len(trial.curve) + 1), trial.curve, **style, marker=marker, ms=size, markevery=[-1])
            axes.set(title=f"{percent(noise)} noise", xlabel="pass", ylabel="AUC")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        _legend(
            figure, {"the winner": WINNER, "ran to its end": FINISHED, "stopped by ASHA": STOPPED | {"marker": "x"}}
        )
        return svg(figure, "Each trial's score after each pass, with a cross where ASHA stopped it")


def _settings(sweep: Sweep, names: dict[str, str]) -> Markup:
    """Each score is set against the best at its own noise level, so that all levels can share a plot."""
    best, winner = sweep.best_by_level(), sweep.winner()
    trials = [trial for trial in sweep.latest().values() if trial.score is not None and trial.noise in best]
    columns = min(3, len(names))
    with chart(WIDTH, -(-len(names) // columns) * PANEL_HEIGHT + 0.4) as figure:
        for axes, (name, short) in zip(_panels(figure, len(names), columns), names.items(), strict=True):
            given = (candidate[name] for candidate in sweep.candidates if name in candidate)
            values = sorted(dict.fromkeys(given), key=lambda value: (value is None, value))
            for style, group in _by_outcome(trials, winner):
                points = [
                    (values.index(candidate[name]), trial.score - best[trial.noise].score)  # type: ignore[operator]
                    for trial in group
                    if name in (candidate := sweep.candidates[trial.candidate - 1])
                ]
                place, gap = np.reshape(points, (-1, 2)).T
                jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(place))
                axes.plot(place + jitter, gap, **style, alpha=0.8)
            axes.set_xticks(range(len(values)), map(str, values))
            axes.set(title=short, xlabel=name, ylabel="AUC less the level's best", xlim=(-0.5, len(values) - 0.5))
        labels = ("the winner", "ran to its end", "best before ASHA stopped it")
        _legend(figure, dict(zip(labels, (style for style, _ in _by_outcome([], winner)), strict=True)))
        return svg(figure, "Each setting's values against the scores of the trials that had them")


def _by_outcome(trials: list[Trial], winner: int | None) -> list[tuple[dict, list[Trial]]]:
    finished, dot = [trial for trial in trials if trial.state == "finished"], {"linestyle": "", "marker": "o"}
    return [
        (WINNER | dot, [trial for trial in finished if trial.candidate == winner]),
        (FINISHED | dot, [trial for trial in finished if trial.candidate != winner]),
        (STOPPED | dot | {"marker": "x"}, [trial for trial in trials if trial.state == "stopped"]),
    ]


def _noise(sweep: Sweep) -> Markup:
    levels, winner = sorted(sweep.noise_levels), sweep.winner()
    with chart(WIDTH, PANEL_HEIGHT + 0.6) as figure:
        axes = figure.subplots()
        for number, scores in sweep.finished().items():
            style = WINNER if number == winner else FINISHED
            axes.plot(levels, [scores.get(noise, np.nan) for noise in levels], marker="o", markersize=4, **style)
        axes.set_xticks(levels, map(percent, levels))
        axes.set(xlabel="noise among the training rows", ylabel="AUC")
        _legend(figure, {"the winner": WINNER, "another candidate, where it ran to its end": FINISHED})
        return svg(figure, "Each candidate's score at each noise level")


def _panels(figure: Figure, count: int, columns: int) -> Sequence[Axes]:
    return [figure.add_subplot(-(-count // columns), columns, place + 1) for place in range(count)]


def _legend(figure: Figure, styles: dict[str, dict]) -> None:
    lines = [Line2D([], [], label=label, **style) for label, style in styles.items()]
    figure.legend(handles=lines, loc="outside upper right", ncols=len(lines))
