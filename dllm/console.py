"""Progress and notes, which go to stderr so that stdout holds only results."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def counted(count: float, noun: str) -> str:
    return f"{count:,.12g} {noun}{'s' * (count != 1)}"


def progress_bars() -> Progress:
    description = TextColumn("{task.description}", markup=False)
    return Progress(description, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=stderr)
