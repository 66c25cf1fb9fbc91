import csv
import re
from dataclasses import replace

import pandas as pd
import pytest

import dllm
from dllm.data.demo import demo_roster
from dllm.data.simulation import SimulationSettings, simulate
from dllm.model import Model
from dllm.service.demo import QUESTIONS, simulate_class

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def school_model(demo_model):
    contents = demo_model._contents
    roster = demo_roster(demo_model.students).set_index("student")
    return Model(contents._replace(students=replace(contents.students, roster=roster)))


def start_class(page, name, students):
    page.get_by_label("Name", exact=True).fill(name)
    page.locator("#students").fill(students)
    page.get_by_role("button", name="Start the tests").click()


def totals(page):
    return page.locator("#totals dd")


def test_a_teacher_starts_tests_hands_out_links_and_watches(site, browse):
    page = browse(site.url("/#key=secret"))
    page.get_by_label("Most questions").fill("3")
    page.get_by_text("Concepts:").click()
    page.get_by_role("checkbox", name="Addition").check()
    start_class(page, "8B / maths", "s7\tAda\n\nBen\n")
    link = page.get_by_label("Link for Ada").input_value()
    expect(page.get_by_text("These links work only on this computer")).to_be_visible()
    page.keyboard.press("Escape")
    expect(totals(page)).to_have_text(["0", "0", "2", "0"])
    assert "secret" not in page.url + link

    student = browse(link, phone=True)
    student.get_by_role("button", name="Start the test").click()
    expect(student.get_by_text("Question 1 of at most 3")).to_be_visible()
    expect(student.locator("#text")).to_contain_text("+")
    student.get_by_role("radio").first.check()
    student.get_by_role("button", name="Answer").click()
    expect(totals(page)).to_have_text(["0", "1", "1", "1"], timeout=20_000)
    expect(page.get_by_role("row", name="Ada")).to_contain_text("On question 2")
    expect(page.get_by_role("row", name="Ben").locator(".chip")).to_have_count(0)

    page.reload()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="End the tests").click()
    expect(totals(page)).to_have_text(["2", "0", "0", "1"])
    assert [each["name"] for each in site.read("classes")["classes"]] == ["8B / maths"]


def test_the_demos_class_is_shown_as_the_service_holds_it(replica, serve, school_model, browse):
    simulate_class(replica(school_model), school_model)
    site = serve(school_model)
    page = browse(site.url("/#key=secret"))
    mastery = site.read(f"classes/{site.read('classes')['classes'][0]['id']}/mastery")
    order = sorted(range(len(mastery["concepts"])), key=lambda place: mastery["concepts"][place]["mastery"])
    expect(page.locator("th.concept")).to_have_text([mastery["concepts"][place]["name"] for place in order])
    student = mastery["students"][3]
    cells = page.get_by_role("row", name=student["name"]).locator(".chip")
    expect(cells).to_have_text([re.compile(rf"^{100 * student['mastery'][place]:.0f} ") for place in order])
    secure = sum(chance >= 0.75 for each in mastery["students"] for chance in each["p_mastered"])
    assert page.locator("#tests .secure").count() == secure > 0
    assert sum(int(text.split()[0]) for text in page.locator(".split .secure").all_text_contents()) == secure

    page.get_by_role("button", name=student["name"]).click()
    expect(page.get_by_role("dialog").locator(".mastery li")).to_have_count(len(order))
    page.keyboard.press("Escape")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open test").click()
    expect(opened.value.get_by_text(f"{QUESTIONS} questions")).to_be_visible()

    page.get_by_role("link", name="New test").click()
    page.get_by_label("Fill in a class").select_option("8B")
    members = school_model.dataset.roster.query("`class` == '8B'")["name"]
    expect(page.locator("#students")).to_have_value("\n".join(f"{id}\t{name}" for id, name in members.items()))


def test_a_roster_without_classes_is_offered_whole_and_near_misses_are_named(serve, demo_model, browse):
    contents = demo_model._contents
    roster = pd.DataFrame({"name": dict.fromkeys(["s001", "s002"], "Chloé Roy")}).reindex(demo_model.students)
    site = serve(Model(contents._replace(students=replace(contents.students, roster=roster))))
    page = browse(site.url("/#key=secret"))
    page.locator("#students").fill("s003\nchloe roy\nNew Kid")
    expect(page.locator("#strangers")).to_contain_text("for chloe roy (did you mean s001 or s002?), New Kid.")
    page.get_by_label("Fill in a class").select_option("Everyone")
    expect(page.locator("#strangers")).to_be_empty()
    assert len(page.locator("#students").input_value().splitlines()) == len(roster)


def test_namesakes_are_told_apart(site, browse):
    page = browse(site.url("/#key=secret"))
    start_class(page, "8B", "Sam Lee (1)\tSam Lee\ns9\tSam Lee\ns7\tAda")
    labels = ["Sam Lee (1)", "Sam Lee (s9)", "Ada"]
    expect(page.locator("#link-list bdi")).to_have_count(3)
    assert sorted(page.locator("#link-list bdi").all_inner_texts()) == sorted(labels)
    page.keyboard.press("Escape")
    assert sorted(page.locator("#tests th").all_inner_texts()) == sorted(labels)
    page.get_by_role("button", name="Sam Lee (s9)").click()
    expect(page.locator("#detail-title")).to_have_text("Sam Lee (s9)")


def test_names_stay_text_on_a_phone_and_in_the_spreadsheet(serve, marked_up_model, markup, browse):
    site = serve(marked_up_model)
    page = browse(site.url("/#key=secret"), phone=True)
    start_class(page, markup, f'{markup}\n=1+1\nZoë "Z", jr')
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert {row["name"] for row in rows} == {markup, "'=1+1", 'Zoë "Z", jr'}

    token = {"Authorization": f"Bearer {rows[0]['link'].partition('#')[2]}"}
    exercise = site.get("/v1/test", headers=token).json()["next"]["exercise"]
    site.post("/v1/test/answers", json={"exercise": exercise, "option": markup}, headers=token).raise_for_status()
    page.reload()
    expect(page.locator("#by-concept bdi").first).to_have_text(markup)
    expect(page.get_by_role("heading", name=markup)).to_be_visible()
    assert page.locator("img").count() == 1  # the logo
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_wrong_key_or_form_is_refused_in_words_and_signing_out_leaves_nothing(site, browse):
    page = browse(site.url("/"))
    for key in ("wrong", "ключ", "secret"):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("" if key == "secret" else "That isn't this service's API key.")
    start_class(page, "8B", "Ada\nAda")
    expect(page.get_by_role("alert")).to_contain_text("'Ada' stands twice")
    expect(page.locator("#students")).to_have_value("Ada\nAda")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_of_a_large_curriculum_only_what_was_asked_is_shown(serve, browse):
    tables = simulate(SimulationSettings(students=40, exercises=120, concepts=120, multi_concept=0)).tables
    tables["exercises"] = tables["q_matrix"][["exercise"]].assign(text="Is it?", options='["yes", "no"]', answer="no")
    site = serve(dllm.train(tables, recipe="bank", bank={"content": False, "epochs": 1}))
    options = {"min_questions": 45, "max_questions": 45}
    (test,) = site.post(
        "/v1/classes", json={"name": "8B", "students": [{"student": "ada"}], "options": options}
    ).json()["tests"]
    session = site.read(f"sessions/{test['id']}")
    while asked := session["next"]:
        session = site.post(
            f"/v1/sessions/{test['id']}/answers", json={"exercise": asked["exercise"], "option": "no"}
        ).json()

    expect(browse(site.url(f"/test#{test['token']}")).locator(".mastery li")).to_have_count(45)
    page = browse(site.url("/#key=secret"))
    expect(page.locator("#by-concept li")).to_have_count(45)
    expect(page.locator("th.concept")).to_have_count(40)
    expect(page.get_by_text("room for only the weakest")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_a_model_with_nothing_to_show_says_so_at_the_start(serve, other_model, browse):
    page = browse(serve(other_model).url("/#key=secret"))
    expect(page.get_by_role("heading", name="There is nothing to ask in a browser")).to_be_visible()
    expect(page.get_by_role("button", name="Start the tests")).to_be_hidden()
