"""Reads a data set, and reports how."""

from dataclasses import dataclass

from dllm.console import counted, stderr
from dllm.data.account import Account, examples
from dllm.data.copies import find_copies
from dllm.data.dataset import Dataset, can_forecast
from dllm.data.oddities import Tally, oddities, tally_of
from dllm.data.reading import read_dataset
from dllm.data.settings import AUTOMATIC, ReadSettings
from dllm.data.sources import GRADEBOOK, DataSource
from dllm.data.threads import together

LISTED = 20


@dataclass(kw_only=True)
class Report(Account):
    students: int
    exercises: int
    concepts: int
    responses: int
    correct_rate: float
    repeats: int
    """Second and later responses of one student to one exercise."""
    prerequisites: int
    ordered: bool
    forecasts: bool
    """Whether enough of it is ordered to be cut by time."""
    copies: int
    """Students whose answers are a copy of another's."""

    def text(self) -> str:
        lines = [
            f"{counted(self.students, 'student')}, {counted(self.exercises, 'exercise')}, "
            f"{counted(self.concepts, 'concept')}, {counted(self.prerequisites, 'prerequisite')}",
            f"{counted(self.responses, 'response')}, {self.correct_rate:.1%} correct, "
            f"{counted(self.repeats, 'repeat')}",
            "The log is ordered, and is modelled to forecast what comes next."
            if self.forecasts
            else "The log is ordered, but most answers share their student's first time: it is modelled as unordered."
            if self.ordered
            else "The log is unordered: no student answered at two different times.",
        ]
        lines += [f"Blank marks: {self.blanks:,}."] * (self.layout == GRADEBOOK)
        sections = {
            f"Read as {self.layout}": [f"{name}: {source}" for name, source in self.used.items() if source != name],
            "Columns": self.columns,
            "Ignored": self.ignored[:LISTED]
            + [f"and {len(self.ignored) - LISTED:,} more"] * (len(self.ignored) > LISTED),
            "Left out or merged": self.notes,
            "Odd": self.warnings,
        }
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def check_dataset(source: DataSource, how: ReadSettings = AUTOMATIC) -> tuple[Dataset, Report]:
    account = Account()
    dataset = read_dataset(source, how, account)
    curriculum, responses = dataset.curriculum, dataset.responses

    def survey() -> tuple[Tally, list[str]]:
        return (tally := tally_of(dataset)), list(oddities(dataset, tally))

    (tally, odd), found = together(len(responses), survey, lambda: find_copies(dataset))
    if len(copies := dataset.students[found]):
        account.warnings.append(
            f"Students whose answers are a copy of another's: {len(copies):,} ({examples(copies)}). "
            "They flatter any score, so evaluate leads with the one without them."
        )
    account.warnings += odd
    return dataset, Report(
        students=len(dataset.students),
        exercises=len(curriculum.exercises),
        concepts=len(curriculum.concepts),
        responses=len(responses),
        correct_rate=float(tally.right.sum() / len(responses)),
        repeats=tally.repeats,
        prerequisites=curriculum.prerequisites.nnz,
        ordered=tally.later > 0,
        forecasts=can_forecast(tally.later, len(responses)),
        copies=len(copies),
        **vars(account),
    )


def read_aloud(source: DataSource, how: ReadSettings) -> Dataset:
    """Reads a data set, and prints its check to stderr."""
    dataset, report = check_dataset(source, how)
    stderr.print(report.text())
    return dataset
