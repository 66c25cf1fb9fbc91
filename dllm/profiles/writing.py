"""Profiles by a language model, whichever engine runs it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from dllm.profiles.jobs import Engine, Results
from dllm.profiles.prompts import Form, read_summary

# One for each attempt. The likeliest reply comes first; asking for it again would only fail again.
TEMPERATURES = (0.0, 0.7, 0.7)

Chat = Callable[[list[str], float, int], list[str | None]]
"""From prompts, a temperature and a seed to the replies, with None for each that was cut off or refused."""


class LanguageModel(Protocol):
    @property
    def engine(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> object: ...

    @property
    def gpus(self) -> int: ...

    def start(self, form: Form) -> AbstractContextManager[Chat]: ...


@dataclass(frozen=True)
class Writing:
    """The job of turning each prompt into a profile."""

    model: LanguageModel
    form: Form
    batch_size: int
    inputs_per_engine: float

    @property
    def gpus(self) -> int:
        return self.model.gpus

    @property
    def identity(self) -> object:
        return "writing", self.model.identity, self.form.messages(""), self.form.schema, TEMPERATURES

    @contextmanager
    def start(self) -> Iterator[Engine]:
        with self.model.start(self.form) as chat:
            yield partial(_write, chat)


def _write(chat: Chat, prompts: list[str]) -> Results:
    written: dict[str, bytes] = {}
    for attempt, temperature in enumerate(TEMPERATURES):
        if pending := [prompt for prompt in prompts if prompt not in written]:
            summaries = zip(pending, map(read_summary, chat(pending, temperature, attempt)), strict=True)
            written.update((prompt, summary.encode()) for prompt, summary in summaries if summary)
    return [written.get(prompt) for prompt in prompts]
