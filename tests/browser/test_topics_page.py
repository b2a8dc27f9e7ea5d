import re
import threading

import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.home import grow_project
from mbay_core.io.corpus import Corpus
from tests.browser.harness import PATIENCE_SECONDS, Server
from tests.llm.server import sensible, serving

HOSTILE = "<script>alert(1)</script> ![](http://example.invalid/a.png) $x$"


def test_topics_are_found_edited_and_offered(tab, new_project, toy_world):
    table = pd.concat([toy_world.documents(10, code) for code in ("en", "de")], ignore_index=True)
    project = new_project(table[table["label"] != "sports"])
    names = tab.open("topics", project).main.locator(".topic-name")
    tab.main.get_by_role("radio", name="Topics").click()
    expect(tab.main).to_contain_text(re.compile(r"60 documents in \d+ topics"))
    count = tab.settle().main.locator(".topic-name").count()

    tab.click("Rename").page.get_by_role("textbox", name="Name").fill(HOSTILE)
    tab.click("Save name")
    expect(names.first).to_have_text(HOSTILE)

    dialog = tab.click("Merge").page.get_by_role("dialog")
    for box in dialog.get_by_test_id("stCheckbox").all()[:2]:
        box.locator("label").click()
    tab.click("Merge topics")
    expect(names).to_have_count(count - 1)
    tab.click("Undo")
    expect(names).to_have_count(count)

    tab.click("Move").click("Move topic")
    expect(tab.page.get_by_text(re.compile(r"Moved topic \d+ to theme"))).to_be_visible()
    tab.click("Undo").click("New topic")
    tab.page.get_by_role("textbox", name="Keywords").fill(" ".join(toy_world.words("health", "fr")[:3]))
    expect(tab.click("Preview").page.get_by_role("dialog")).to_contain_text("It would take")
    tab.page.keyboard.press("Escape")

    grow_project(project, Corpus.from_table(table[table["label"] == "sports"]))
    tab.open("topics", project)
    expect(tab.main).to_contain_text("20 documents were added.")
    expect(tab.main).to_contain_text("1 group is new or growing")
    tab.click("Make it a topic")
    expect(tab.main).to_contain_text(f"This is topic {count + 1}.")

    tab.main.get_by_role("radio", name="Topics").click()
    tab.settle().main.get_by_text("Tree", exact=True).click()
    expect(tab.settle().main.locator(".ytick").filter(has_text="<script>")).to_have_count(1)
    tab.click("Settings").page.get_by_text("The paper's").click()
    tab.page.get_by_role("dialog").get_by_role("button", name="Find topics").click()
    expect(tab.main).not_to_contain_text("documents were added")


def test_the_feedback_demo_answers_three_questions(new_tab, tmp_path, monkeypatch):
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    server = Server(tmp_path).start()  # with the starter model
    try:
        tab = new_tab(on=server).open().click("Try the demo")
        how_many_mention_breakfast(tab)
        what_is_new(tab)
        what_makes_guests_unhappy(tab)
        a_language_model_names_the_themes(tab)
    finally:
        server.kill()


def how_many_mention_breakfast(tab):
    cards = tab.main.locator("[class*='st-key-topic-card-']")
    card = cards.filter(has=tab.page.locator(".topic-name", has_text="breakfast")).first
    mainly, mention = (int(share.rstrip("%")) for share in card.locator(".topic-shares b").all_inner_texts())
    assert mainly < mention and 15 <= mention <= 30  # the word is in 21% of the comments
    expect(card.locator(".topic-term").first).to_have_attribute("title", re.compile(r"in \d+ of \d+ English"))
    tab.main.get_by_role("button", name=re.compile(r"Theme \d+: .*[Bb]reakfast")).first.click()
    expect(tab.main.get_by_role("button", name="All themes")).to_be_visible()
    if (
        topic := tab.settle().main.get_by_role("button", name=re.compile(r"Topic \d+: .*[Bb]reakfast"))
    ).count():
        topic.first.click()
    expect(
        tab.main.locator("mark").filter(has_text=re.compile("breakfast|Frühstück|desayuno")).first
    ).to_be_visible()


def what_is_new(tab):
    tab.go("Trends").main.get_by_role("radio", name="What is new").click()
    group = tab.main.locator("[class*='st-key-name-group-']").first
    expect(group).to_contain_text(re.compile(r"New.*([Ll]ift|[Ee]levator)", re.DOTALL))


def what_makes_guests_unhappy(tab):
    tab.go("Ratings")
    expect(tab.main.locator(".topic-finding").first).to_contain_text(
        re.compile("Complaints about.*[Dd]irt.*lower the mean of stars")
    )
    expect(tab.main).to_contain_text("Among the lowest")
    report = tab.go("Export").download("Report (HTML)").decode()
    assert re.search("Complaints about.*[Dd]irt.*lower the mean of stars", report)


def a_language_model_names_the_themes(tab):
    dialog = tab.go("Topics").click("All themes").click("Language model").page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile("All that will be sent.*Its words: .*breakfast", re.DOTALL))
    with serving() as model:
        for label, text in (("Address", model.address), ("Model", "tiny")):
            dialog.get_by_role("textbox", name=label).fill(text)
        dialog.get_by_text("Send masked quotes").click()
        expect(dialog).not_to_contain_text("Some of its texts")
        assert not model.requests
        leave_while_it_answers(tab, model)
        tab.go("Topics").click("Language model").click(re.compile("Send$"))
        card = tab.main.locator("[class*='st-key-topic-card-']", has_text="All about breakfast")
        expect(card).to_contain_text(re.compile("Generated name.*Gloss", re.DOTALL))
        prompts = [body["messages"][0]["content"] for *_, body in model.requests]
        assert prompts.count(prompts[0]) == 1
    tab.main.get_by_role("radio", name="Small groups").click()
    tab.settle().click("Make it a topic")
    expect(tab.page.get_by_text(re.compile(r"Added topic \d+"))).to_be_visible()


def leave_while_it_answers(tab, model):
    waiting, left = threading.Event(), threading.Event()

    def answer(prompt):
        if len(model.requests) == 3:
            waiting.set()
            left.wait(PATIENCE_SECONDS)
        return sensible(prompt)

    model.answer = answer
    tab.settle().page.get_by_role("button", name=re.compile("Send$")).click()
    assert waiting.wait(PATIENCE_SECONDS)
    tab.page.keyboard.press("Escape")
    tab.go("Overview")
    left.set()
    # The message comes with the first run after the answers are stored.
    pages = (tab.go(title).main.inner_text() for title in ["Projects", "Overview"] * 10)
    assert any(re.search(r"Stopped\..* [1-3] of \d+ answers were kept", page) for page in pages)


def test_a_name_and_a_merge_outlast_tidying_and_another_number_of_topics(tab, new_project, toy_world):
    def find(count):
        tab.click("Settings").page.get_by_role("slider").press("Home")
        for _ in range(count - 1):
            tab.page.get_by_role("slider").press("ArrowRight")
        tab.settle().page.get_by_role("dialog").get_by_role("button", name="Find topics").click()
        expect(names).to_have_count(count)
        tab.settle()

    names = tab.open("topics", new_project(toy_world.documents(20, "en"))).main.locator(".topic-name")
    tab.main.get_by_role("radio", name="Topics").click()
    find(4)
    tab.click("Rename").page.get_by_role("textbox", name="Name").fill("Mine")
    tab.click("Save name")
    find(8)
    find(4)
    expect(names.filter(has_text="Mine")).to_have_count(1)

    for box in tab.click("Merge").page.get_by_role("dialog").get_by_test_id("stCheckbox").all()[:2]:
        box.locator("label").click()
    before = tab.click("Merge topics") and names.all_inner_texts()
    dialog = tab.click("Tidy").page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile("What stays.*Mine", re.DOTALL))
    dialog.get_by_role("textbox", name="Words to ignore").fill(toy_world.words("health", "en")[0])
    tab.click("Apply and find topics again")
    expect(names).to_have_count(3)
    expect(tab.main.locator("[class*='st-key-topic-card-']", has_text="Mine")).to_contain_text("50%")
    tab.main.get_by_role("button", name="Undo").first.dblclick()
    assert (tab.settle() and names.all_inner_texts()) == before
