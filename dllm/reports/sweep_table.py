"""A sweep in words and as a table, for the terminal and the page."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from dllm.console import stderr
from dllm.evaluation.sweep.plan import Candidate
from dllm.evaluation.sweep.record import Sweep, Trial, percent

ROWS = 15
SYMBOLS = {
    "alignment.weight": "\N{GREEK SMALL LETTER LAMDA}",
    "alignment.unconditional_weight": "\N{GREEK SMALL LETTER RHO}",
    "graph_penalty": "\N{GREEK SMALL LETTER ALPHA}1",
    "entropy_bonus": "\N{GREEK SMALL LETTER ALPHA}2",
    "temporal_penalty": "\N{GREEK SMALL LETTER ALPHA}3",
    "learning_rate": "rate",
}
STYLES = {"waiting": "dim", "running": "cyan", "stopped": "dim", "finished": "", "failed": "red"}


def short_names(sweep: Sweep) -> dict[str, str]:
    """For each setting that is varied, the papers' symbol or its last word, unless two would then be alike."""
    names = dict.fromkeys(name for candidate in sweep.candidates for name in candidate)
    short = {name: SYMBOLS.get(name.partition(".")[2], name.rpartition(".")[2]) for name in names}
    counts = Counter(short.values())
    return {name: word if counts[word] == 1 else name for name, word in short.items()}


def describe_candidate(candidate: Candidate, names: dict[str, str]) -> str:
    return ", ".join(f"{names[name]}={value}" for name, value in candidate.items())


def ranking(sweep: Sweep) -> list[int]:
    """The candidates that finished at every level, best first, and then the others in their order."""
    means = sweep.means()
    return sorted(range(1, len(sweep.candidates) + 1), key=lambda number: -means.get(number, -1))


def describe_progress(sweep: Sweep) -> str:
    states: Counter[str] = Counter(trial.state for trial in sweep.trials)
    passes = sum(len(trial.curve) for trial in sweep.trials)
    counts = ", ".join(f"{states[state]} {state}" for state in STYLES if states[state])
    return f"Trials: {counts}. Passes: {passes:,}."


def describe_lead(sweep: Sweep) -> str:
    """How far the winner is ahead, since differences are often too small to act on."""
    means, scores = sweep.means(), sweep.finished()
    if len(means) < 2:
        return "No other candidate finished at every noise level."
    winner, second = ranking(sweep)[:2]
    rival = 1 if winner != 1 and 1 in means else second
    ahead = sum(scores[winner][noise] > scores[rival][noise] for noise in sweep.noise_levels)
    return (
        f"It leads candidate {rival} by {means[winner] - means[rival]:.4f} on average, and at {ahead} of "
        f"{len(sweep.noise_levels)} noise levels. With one split and one seed, a small lead may be luck."
    )


def table(sweep: Sweep) -> Table:
    """The running candidates and the best others, with a column for each noise level."""
    trials, means, names = sweep.latest(), sweep.means(), short_names(sweep)
    running = {trial.candidate for trial in trials.values() if trial.state == "running"}
    ranked = ranking(sweep)
    shown = set(sorted(ranked, key=lambda number: number not in running)[:ROWS])
    figures = (Column(title, no_wrap=True) for title in (*map(percent, sweep.noise_levels), "mean"))
    drawn = Table(
        "#",
        Column("settings", overflow="fold"),
        *figures,
        title=f"The {sweep.kind} sweep: {sweep.measure} by noise level",
        caption=f"{describe_progress(sweep)}\n>5 is running, at pass 5. x3 was stopped by ASHA at pass 3.",
        box=box.SIMPLE_HEAD,
        padding=(0, 0),
    )
    for number in filter(shown.__contains__, ranked):
        row = [trials[number, noise] for noise in sweep.noise_levels]
        drawn.add_row(
            str(number),
            Text(describe_candidate(sweep.candidates[number - 1], names)),
            *(_cell(trial) for trial in row),
            f"{means[number]:.4f}" if number in means else "",
        )
    return drawn


def _cell(trial: Trial) -> Text:
    mark = {"running": ">", "stopped": "x"}.get(trial.state)
    score = trial.state if trial.score is None else f"{trial.score:.4f}"
    return Text(f"{score} {mark}{len(trial.curve)}" if mark and trial.curve else score, STYLES[trial.state])


@contextmanager
def live_table(sweep: Sweep) -> Iterator[None]:
    """A terminal shows the table as it changes. A log gets it once, at the end."""
    with Live(console=stderr, get_renderable=lambda: table(sweep), refresh_per_second=1, redirect_stdout=False):
        yield
    stderr.line()
