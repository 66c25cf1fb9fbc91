"""An example client: replays one student's logged answers through an adaptive test of fixed length.

DLLM_API_KEY=... python serving/replay.py algebra/responses.csv --student s17 --questions 20
"""

import argparse
import sys
import time

import httpx
from client import call, connect, summarise

from dllm import DllmError
from dllm.data.reading import read_responses


def first_attempts(file: str, student: str | None) -> tuple[str, dict[str, bool]]:
    log = read_responses(file).sort_values("time", kind="stable").drop_duplicates(["student", "exercise"])
    student = student or log["student"].mode().min()
    own = log[log["student"] == student]
    if own.empty:
        raise DllmError(f"{file} has no answers of student {student!r}.")
    return student, dict(zip(own["exercise"], own["correct"].tolist(), strict=True))


def replay(client: httpx.Client, answers: dict[str, bool], questions: int) -> dict:
    # No `student`: the model may already hold these very answers, and the test should start from nothing.
    options = {"exercises": list(answers), "min_questions": questions, "max_questions": questions}
    session = call(client, "POST", "/v1/sessions", options)
    path = f"/v1/sessions/{session['id']}"
    while asked := session["next"]:
        correct, start = answers[asked["exercise"]], time.perf_counter()
        session = call(client, "POST", f"{path}/answers", {"exercise": asked["exercise"], "correct": correct})
        outcome, milliseconds = "right" if correct else "wrong", (time.perf_counter() - start) * 1000
        print(f"{asked['number']:3} {asked['exercise']:>12} {outcome} {milliseconds:5.1f} ms  {asked['why']}")
    return call(client, "GET", path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("responses", help="a file with student, exercise and correct")
    parser.add_argument("--student", help="default: the one who answered most exercises")
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()

    student, answers = first_attempts(arguments.responses, arguments.student)
    print(f"Student {student} answered {len(answers)} exercises, {sum(answers.values())} of them right at first.")
    with connect(arguments.url) as client:
        session = replay(client, answers, arguments.questions)
    summarise(session)


if __name__ == "__main__":
    try:
        main()
    except DllmError as error:
        sys.exit(f"Error: {error}")
