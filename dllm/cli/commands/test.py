import json
import time
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dllm.cli import options

if TYPE_CHECKING:
    import pandas as pd

    from dllm.assessment.adaptive import AdaptiveTest

OUTCOMES = dict.fromkeys(["r", "right", "y", "yes", "1"], True) | dict.fromkeys(["w", "wrong", "n", "no", "0"], False)
SKIPS = {"s": None, "skip": None}


def test(
    model: options.ModelSource,
    student: Annotated[str | None, Option(metavar="ID", help="Start from this student's history.")] = None,
    responses: options.NewResponses = None,
    settings: options.SettingsFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Sit an adaptive test in the terminal. Nothing is stored."""
    from dllm.api import load
    from dllm.assessment.options import TestOptions
    from dllm.console import stderr
    from dllm.settings import read_assignments, read_yaml

    chosen = TestOptions.parse(read_yaml(settings) if settings else {}, read_assignments(assignments or []))
    loaded = load(model)
    sitting = loaded.start_test(student, responses, **chosen.model_dump(exclude_unset=True))
    if student is not None and responses is None and student.strip() not in loaded.students:
        stderr.print(f"The model doesn't know the student {student!r}, so the test starts from nothing.")
    number = 0
    while (exercise := sitting.next_exercise()) is not None:
        number += 1
        print(f"\nQuestion {number} ({_plain(exercise)}). {_plain(sitting.why)}")
        _ask(sitting, exercise, loaded.curriculum.exercises.loc[[exercise]].iloc[0].dropna())
    _print_result(sitting, loaded.curriculum.concepts["name"])


def _ask(sitting: "AdaptiveTest", exercise: str, shown: "pd.Series") -> None:
    choices = json.loads(shown.get("options", "[]"))
    lines = [*shown.get("text", "").splitlines(), *(f"  {n}) {choice}" for n, choice in enumerate(choices, 1))]
    print(*map(_plain, lines), sep="\n")
    marked = bool(choices) and "answer" in shown
    outcomes = {str(n): choice == shown["answer"] for n, choice in enumerate(choices, 1)} if marked else OUTCOMES
    prompt, began = f"{f'1 to {len(choices)}' if marked else '(r)ight, (w)rong'}, (s)kip or (q)uit: ", time.monotonic()
    while (reply := _read(prompt)) not in (outcomes | SKIPS):
        if reply in ("q", "quit"):
            return sitting.finish()
        print(f"{reply!r} is not one of those.")
    if reply in SKIPS:
        return sitting.skip(exercise, time.monotonic() - began)
    if marked:
        print("Right." if outcomes[reply] else f"Wrong. The answer is {_plain(shown['answer'])}.")
    return sitting.answer(exercise, outcomes[reply], time.monotonic() - began)


def _read(prompt: str) -> str:
    try:
        return input(prompt).strip().lower()
    except EOFError:
        return "quit"


def _print_result(sitting: "AdaptiveTest", names: "pd.Series") -> None:
    from dllm.assessment.stopping import EXPLANATIONS, Stop

    print(f"\nThe test is over. {EXPLANATIONS[Stop[str(sitting.stop_reason).upper()]]}\n")
    names, uncertain, table = names.map(_plain), set(sitting.uncertain()), sitting.mastery()
    if sitting.options.concepts:
        table = table[table["concept"].isin(sitting.options.concepts)]
    width = max(7, names[table["concept"]].str.len().max())
    print(f"{'concept':{width}}  mastery  90% interval  answers")
    for concept, mastery, low, high, answers, _ in table.itertuples(index=False):
        flag = "  uncertain" if concept in uncertain else ""
        print(f"{names[concept]:{width}}  {mastery:7.0%}  {low:4.0%} to {high:4.0%}  {answers:7}{flag}")
    practice = names[sitting.practice()[:5]]
    print(f"\nPractise next: {', '.join(practice)}." if len(practice) else "\nNo concept looks weak.")


def _plain(text: str) -> str:
    """A data set's text can't steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
