import re
import subprocess
import sys
from pathlib import Path

import pytest

from dllm.data.reading import read_dataset
from dllm.service.demo import QUESTIONS
from tests.service.test_deployment import started  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.mark.full
def test_the_demo_opens_on_a_class_that_a_visitor_can_join(started, browse, free_port, tmp_path, dllm_home):  # noqa: F811
    with started("dllm", "demo", "--port", free_port, ready="#key="):
        printed = (tmp_path / "output").read_text()
        teacher = browse(re.search(r"Open (\S+)", printed)[1])
        student = browse(teacher.get_by_role("link", name="Open test").get_attribute("href"), phone=True)
        student.get_by_role("button", name="Start the test").tap()
        for number in range(1, QUESTIONS + 1):
            expect(student.get_by_text(f"Question {number} of")).to_be_visible()
            student.get_by_role("radio").first.tap()
            student.get_by_role("button", name="Answer").tap()
        expect(student.get_by_role("heading", name="What you know")).to_be_visible()
        expect(teacher.get_by_role("row", name="A guest")).to_contain_text("Finished", timeout=20_000)

    store = re.search(r"--store (\S+)", printed)[1]
    export = [Path(sys.executable).with_name("dllm"), "export", "--store", store, "--out", tmp_path / "export"]
    subprocess.run(export, check=True)
    assert read_dataset(tmp_path / "export").roster.loc[["guest", "s001"], "name"].notna().all()
    assert not (dllm_home / "service.db").exists()
