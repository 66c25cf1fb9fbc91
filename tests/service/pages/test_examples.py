"""The examples on /docs, and the example clients."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dllm.data.demo import demo_tables
from dllm.service.pages import PAGES, STATIC

expect = pytest.importorskip("playwright.sync_api").expect

SERVING = Path(__file__).parents[3] / "serving"
EXAMPLES = json.loads((STATIC / "examples.json").read_text())


def run(*command, typed=""):
    environment = os.environ | {"DLLM_API_KEY": "secret", "no_proxy": "*"}
    return subprocess.run(command, env=environment, input=typed, text=True, capture_output=True, timeout=60)


def test_every_call_has_an_example(client):
    calls = [
        f"{method.upper()} {path}" for path, methods in client.app.openapi()["paths"].items() for method in methods
    ]
    assert sorted(calls) == sorted(example["call"] for example in EXAMPLES)


def test_pages_need_no_key_and_may_load_nothing_from_elsewhere(client):
    for path in PAGES.values():
        reply = client.get(path, headers={"Authorization": ""})
        assert reply.status_code == 200
        policy = reply.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert not any(loophole in policy for loophole in ("unsafe", "http", "*", "data:"))


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_each_example_works_in_a_shell_and_by_its_button_and_they_leave_nothing(site, browse):
    page = browse(site.url("/docs#key=secret"))
    page.on("dialog", lambda dialog: dialog.accept())
    expect(page.locator("article")).to_have_count(len(EXAMPLES))
    for article in page.locator("article").all():
        shell = run("sh", "-c", article.locator(".command").inner_text() + " --fail-with-body")
        assert shell.returncode == 0, shell.stdout
        article.get_by_role("button").click()
        expect(article.locator(".reply")).to_contain_text(re.compile(r"^20[01] "))
    assert site.read("bank")["withdrawn"] == []
    assert not any(row["answers"] for row in site.read("students/docs-example/mastery")["mastery"])


def test_an_example_first_runs_those_that_it_needs(site, browse):
    page = browse(site.url("/docs"))
    article = page.locator("article", has_text="Choose an option, as a student")
    article.get_by_role("button").click()
    expect(article.locator(".reply")).to_contain_text("401")
    page.get_by_label("API key").fill("secret")
    article.get_by_role("button").click()
    expect(article.locator(".reply")).to_contain_text('"answered": 1')
    article.get_by_text("Body").click()
    expect(article.get_by_text("One of the exercise's options")).to_be_visible()


def test_the_example_client_gives_a_test(site):
    done = run(sys.executable, SERVING / "client.py", "--url", site.url(""), "--student", "ada", typed="a\n?\nb\n\nc\n")
    assert "Ended after 3 answers (finished)" in done.stdout, done.stderr
    assert sum(row["answers"] for row in site.read("students/ada/mastery")["mastery"]) == 3


def test_a_logged_student_is_replayed(site, tmp_path):
    demo_tables()["responses"].to_csv(tmp_path / "log.csv", index=False)
    done = run(sys.executable, SERVING / "replay.py", tmp_path / "log.csv", "--questions", "7", "--url", site.url(""))
    assert "Ended after 7 answers" in done.stdout, done.stderr
