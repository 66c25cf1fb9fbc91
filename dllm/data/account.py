"""The record of how a data set was read, so that nothing is dropped or changed in silence."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice


@dataclass
class Account:
    layout: str = "a log of responses"
    """What the responses were recognised as."""
    used: dict[str, str] = field(default_factory=dict)
    """Where each table came from."""
    columns: list[str] = field(default_factory=list)
    """How each column was read."""
    blanks: int = 0
    """Empty marks, not counting absent students' rows."""
    ignored: list[str] = field(default_factory=list)
    """Files and sheets."""
    notes: list[str] = field(default_factory=list)
    """What was left out, merged or assumed."""
    warnings: list[str] = field(default_factory=list)
    """What is odd."""

    def note(self, what: str, count: int) -> None:
        """Counts of one thing, as from several sheets, add up."""
        for line in [line for line in self.notes if line.startswith(f"{what}: ")]:
            self.notes.remove(line)
            count += int(line.removeprefix(f"{what}: ").rstrip(".").replace(",", ""))
        if count:
            self.notes.append(f"{what}: {count:,}.")

    def rename(self, old: str, new: str) -> None:
        self.used = {table: source.replace(old, new) for table, source in self.used.items()}
        self.ignored, self.notes = ([line.replace(old, new) for line in lines] for lines in (self.ignored, self.notes))

    def name(self, what: str, names: Collection[str]) -> None:
        if len(names):
            self.notes.append(f"{what}: {len(names):,} ({examples(names)}).")


def examples(ids: Collection[str]) -> str:
    """A few ids, for a message."""
    return ", ".join(repr(name[:80]) for name in islice(ids, 5)) + f" and {len(ids) - 5:,} more" * (len(ids) > 5)
