"""An example client, as a learning platform would write one: it gives a test at the terminal. It needs only httpx.

DLLM_API_KEY=... python serving/client.py --student s17
"""

import argparse
import os
import sys
import time
import uuid
from string import ascii_lowercase

import httpx

ATTEMPTS = 6
PASSING_FAULTS = (429, 502, 503, 504)


def connect(url: str) -> httpx.Client:
    key = os.environ.get("DLLM_API_KEY") or sys.exit("Error: Set DLLM_API_KEY to the service's key.")
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=30, trust_env=False)


def call(client: httpx.Client, method: str, path: str, body: dict | None = None) -> dict:
    """Sends a request until it is answered. An answer counts once anyway, and the key makes a start count once too."""
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    for attempt in range(ATTEMPTS):
        time.sleep(0.25 * (2**attempt - 1))
        try:
            reply = client.request(method, path, json=body, headers=headers)
        except httpx.TransportError as error:
            problem = f"wasn't answered: {error}"
            continue
        if reply.is_success:
            return reply.json()
        problem = f"got {reply.status_code}: {reply.text}"
        # The service's own refusals are JSON. Anything else comes from a proxy, as during a restart.
        if reply.status_code not in PASSING_FAULTS and "json" in reply.headers.get("Content-Type", ""):
            break
    sys.exit(f"Error: {method} {path} {problem}")


def ask(question: dict) -> dict:
    """A platform that marks answers itself sends `correct` in place of `option`."""
    options = dict(zip(ascii_lowercase, question["options"], strict=False))
    print(f"\n{question['number']}. {question['text']}")
    for letter, option in options.items():
        print(f"   {letter}) {option}")
    while (letter := input("A letter, or nothing to skip: ").strip().lower()) and letter not in options:
        pass
    return {"option": options[letter]} if letter else {"skipped": True}


def summarise(session: dict) -> None:
    print(f"\nEnded after {session['answered']} answers ({session['stop_reason']}). Mastery of the concepts asked:")
    for row in sorted(session["mastery"], key=lambda row: row["mastery"]):
        if row["answers"]:
            print(f"  {row['mastery']:.2f} ({row['low']:.2f} to {row['high']:.2f})  {row['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--student", help="default: an anonymous test")
    parser.add_argument("--questions", type=int, default=10)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    arguments = parser.parse_args()

    with connect(arguments.url) as client:
        options = {"student": arguments.student, "max_questions": arguments.questions, "multiple_choice": True}
        session = call(client, "POST", "/v1/sessions", options)
        path = f"/v1/sessions/{session['id']}"
        print(f"This test can be sat in a browser too, at {arguments.url}/test#{session['token']}")
        try:
            while question := session["next"]:
                session = call(client, "POST", f"{path}/answers", {"exercise": question["exercise"], **ask(question)})
        except (EOFError, KeyboardInterrupt):
            call(client, "POST", f"{path}/finish")
        summarise(call(client, "GET", path))


if __name__ == "__main__":
    main()
