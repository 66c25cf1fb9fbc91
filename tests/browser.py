"""A real Chromium, for the tests of pages and reports."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

# Without these, Chromium calls its maker's hosts as it starts.
QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
NAMES = ("chromium", "chromium-browser", "google-chrome")
DESKTOP = {"viewport": {"width": 1280, "height": 860}}
PHONE = {"viewport": {"width": 375, "height": 740}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    program = os.environ.get("DLLM_TEST_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        pytest.skip("needs Chromium, on PATH or named by DLLM_TEST_CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium):
    """Opens a URL (or a file's) as a new visitor would, and returns the page.

    The test fails if a script throws, if the page breaks its content policy, or if it asks anything of another origin.
    Such a request is stopped before it is sent.
    """
    contexts, faults = [], []

    def open_page(url, phone=False, **options):
        context = chromium.new_context(**(PHONE if phone else DESKTOP) | options)
        contexts.append(context)

        def stop(route):
            faults.append(f"A request left the origin: {route.request.url}")
            route.abort()

        context.route(lambda other: urlsplit(other)[:2] != urlsplit(url)[:2], stop)
        context.on("weberror", lambda event: faults.append(f"A script threw: {event.error}"))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
