"""The pages, in a real browser."""

import re

import pandas as pd
import pytest

PAGES = ("index", "teacher", "exercises", "engineer")


def test_pages_stand_alone_fit_the_screen_and_keep_text_as_text(class_report, browse):
    for path in [*(class_report / f"{name}.html" for name in PAGES), *sorted(class_report.glob("students/0[12]*"))]:
        page = browse(path.as_uri(), phone=True)
        assert page.locator("img, u, s, [src], link:not([href^='data:'])").count() == 0
        assert page.locator("b", has_text=re.compile("^Bold$")).count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path.name
        text = page.inner_text("body")
        assert not re.search(r"\bnan\b|\bNone\b(?! found)|&lt;|&amp;", text), path.name
        assert path.stem == "index" or ("<b>Bold</b>" in text and "</script><img src=x>" in text)
        assert all(
            (path.parent / link.partition("#")[0]).exists()
            for link in re.findall(r'<a[^>]* href="([\w.#-]+)"', page.content())
        )


def test_the_teacher_finds_opens_and_saves_a_student(class_report, class_model, browse, tmp_path):
    page = browse((class_report / "teacher.html").as_uri())
    names = page.locator("#students a")
    assert names.count() == 60
    page.click("#students th:text('Overall')")
    overall = [int(text) for text in page.locator("#students tr[data-find] td:nth-child(3)").all_inner_texts()]
    assert overall == sorted(overall)
    page.get_by_placeholder("Find a student or class").fill("SÄM")
    assert names.count() == 3
    page.get_by_placeholder("Find a student or class").fill("</script>")
    names.click()
    page.wait_for_selector("#sheets h1")
    assert page.inner_text("#sheets h1") == "</script><img src=x>"

    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(saved := tmp_path / "saved.html")
    assert re.findall(r"s00\d\d|Pupil|<script", saved.read_text()) == ["s0001"]
    alone = browse(saved.as_uri())
    assert alone.inner_text("main") == browse(next(class_report.glob("students/02-*")).as_uri()).inner_text("main")
    truth = class_model.diagnose(students=["s0001"]).join(class_model.curriculum.concepts, on="concept")
    for row in truth.itertuples():
        shown = alone.locator("tbody tr", has_text=row.name).inner_text()
        assert f"{row.mastery:.0%} {100 * row.low:.0f}\N{EN DASH}{100 * row.high:.0f}" in shown


def test_a_class_prints_a_sheet_for_each_student(class_report, browse):
    page = browse((class_report / "teacher.html").as_uri())
    page.get_by_placeholder("Find a student or class").fill("sam")
    assert page.locator("#students a").all_inner_texts() == ["sam", "Sam (s0004)", "Sam (s0005)"]
    page.click("#open-listed")
    page.wait_for_selector("#sheets h1")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 3


def test_the_pages_name_what_the_tables_mark(class_report, browse):
    mastery, exercises = (pd.read_parquet(class_report / f"{name}.parquet") for name in ("mastery", "exercises"))
    (accused,) = exercises["exercise"][exercises["finding"] == "probable wrong key"]
    weak = mastery[mastery["specific_weakness"] == 1]
    page = browse((class_report / "teacher.html").as_uri())
    assert f"Check the answer key of {accused}" in page.inner_text("main")
    assert page.locator("#groups a").count() == page.locator("#students td.weak").count() == len(weak) > 0
    assert sum("Weak spot" in file.read_text() for file in class_report.glob("students/*")) == weak["student"].nunique()
    assert accused in browse((class_report / "exercises.html").as_uri()).inner_text("#keys")
    assert "No differences between groups" in browse((class_report / "index.html").as_uri()).inner_text("main")


@pytest.mark.full
def test_junyi_stays_small_and_usable(real_data, browse, tmp_path):
    import time

    import dllm
    from dllm.reports.report import write_report

    model, start = dllm.train(real_data("junyi"), recipe="bank", bank={"content": False}), time.perf_counter()
    write_report(model, tmp_path / "report")
    assert time.perf_counter() - start < 60
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 20e6
    page = browse((tmp_path / "report/teacher.html").as_uri())
    page.get_by_placeholder("Find a student or class").fill("9876")
    page.click("#students a")
    assert page.wait_for_selector("#sheets h1").inner_text() == "9876"
