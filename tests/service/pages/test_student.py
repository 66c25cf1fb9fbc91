import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def begin(browse, link, **how):
    page = browse(link, **how)
    page.get_by_role("button", name="Start the test").click()
    return page


def expect_question(page, number):
    expect(page.get_by_text(f"Question {number} of")).to_be_visible()


def test_a_whole_test_by_keyboard_ends_in_what_they_know(site, browse, demo_model):
    test, link = site.start(student="ada", name="Ada", min_questions=6, max_questions=6)
    page = browse(link)
    expect(page.get_by_role("heading", name="Find out what you know")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for number in range(1, 7):
        expect_question(page, number)
        asked = site.read(f"sessions/{test}")["next"]
        expect(page.get_by_role("heading", name=asked["text"])).to_be_focused()
        right = asked["options"].index(demo_model.curriculum.exercises["answer"][asked["exercise"]])
        page.keyboard.press("abcd"[right if number < 3 else right - 1])
        page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="What you know")).to_be_focused()
    session = site.read(f"sessions/{test}")
    assert [answer["correct"] for answer in session["answers"]] == [True] * 2 + [False] * 4
    names = {row["concept"]: row["name"] for row in session["mastery"]}
    assert session["practice"]
    expect(page.locator("#practice li")).to_have_text([names[concept] for concept in session["practice"][:3]])
    shown = {
        line.locator("bdi").inner_text(): line.locator("b").inner_text() for line in page.locator(".mastery li").all()
    }
    assert shown == {row["name"]: f"{row['mastery']:.0%}" for row in session["mastery"]}


def test_on_a_phone_text_stays_text_and_fits(serve, marked_up_model, markup, browse):
    test, link = (site := serve(marked_up_model)).start(student="ada", name=markup, max_questions=1)
    page = begin(browse, link, phone=True)
    for view in ("question", "result"):
        expect(page.locator(f"#{view}")).to_contain_text(markup)
        assert page.locator("img").count() == 1  # the logo
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
        if view == "question":
            page.get_by_role("radio", name="</span>").tap()
            page.get_by_role("button", name="Answer").tap()
    assert site.read(f"sessions/{test}")["answers"][0]["correct"]


def test_a_reload_or_another_device_carries_on_and_a_stale_tab_catches_up(site, browse):
    test, link = site.start()
    page = begin(browse, link)
    page.reload()
    page.get_by_role("button", name="Skip").click()
    expect_question(page, 2)
    text = page.locator("#text").inner_text()
    page.reload()
    expect(page.locator("#text")).to_have_text(text)

    other = browse(link)
    for choice, each in enumerate((other, page)):
        expect_question(each, 2)
        each.get_by_role("radio").nth(choice).check()
        each.get_by_role("button", name="Answer").click()
        expect_question(each, 3)
    assert len(site.read(f"sessions/{test}")["answers"]) == 2


def test_an_answer_whose_reply_is_lost_is_sent_again_and_counts_once(site, browse):
    test, link = site.start()
    page = begin(browse, link)
    page.route("**/answers", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("Enter")  # With nothing chosen, this sends nothing.
    page.keyboard.press("b")
    page.keyboard.press("Enter")
    expect_question(page, 2)
    assert site.read(f"sessions/{test}")["answered"] == 1


def test_while_the_network_is_down_the_choice_is_kept(site, browse):
    page = begin(browse, site.start()[1])
    page.evaluate("window.setTimeout = (then) => then(), null")  # Spares the pauses between retries.
    page.route("**/answers", lambda route: route.abort(), times=4)
    page.keyboard.press("c")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("try again")
    expect(page.get_by_role("radio").nth(2)).to_be_checked()
    page.keyboard.press("Enter")
    expect_question(page, 2)
    expect(page.get_by_role("alert")).to_be_empty()


def test_the_page_sends_only_its_token_and_is_told_nothing_of_the_answers(site, browse):
    _, link = site.start()
    page, token = browse(site.url("/test")), link.partition("#")[2]
    expect(page.get_by_role("heading", name="This link doesn't open a test")).to_be_visible()
    replies = []
    page.on("response", lambda reply: replies.append(reply))
    page.goto(link)
    page.get_by_role("button", name="Start the test").click()
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    expect_question(page, 2)

    calls = [reply for reply in replies if "/v1/" in reply.url]
    assert {reply.request.headers["authorization"] for reply in calls} == {f"Bearer {token}"}
    assert not any(token in reply.url for reply in replies)
    assert not any(word in reply.text() for reply in calls for word in ('"answer"', "correct", "mastery", "why"))


def test_a_test_that_the_teacher_ended_or_erased_says_so(site, browse):
    test, link = site.start(student="ada")
    page = begin(browse, link)
    site.post(f"/v1/sessions/{test}/finish")
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_text("There are no answers to go by yet.")).to_be_visible()
    site.delete("/v1/students/ada")
    page.reload()
    expect(page.get_by_role("heading", name="This link doesn't open a test")).to_be_visible()
