"""What the browser must keep or reset while the page is drawn anew: typed dates, and the scroll position."""

import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Topics


def test_typed_dates_are_kept_and_applied(tab, new_project, toy_world):
    def start_typing(field, text):
        tab.page.get_by_test_id("stDateInput").nth(field).get_by_role("spinbutton").first.click()
        keyboard.type(text)

    table = toy_world.documents(5, "en").assign(date=pd.date_range("2024-03-01", periods=20))
    keyboard, census = tab.page.keyboard, tab.page.locator(".st-key-open-project")
    tab.open("overview", new_project(table)).click("Filters")

    for key in ("Enter", "Escape"):
        start_typing(0, "2024-03-06")
        start_typing(1, "2024")
        expect(census).to_contain_text("15 of 20")  # the page was drawn anew in the middle of the date
        tab.settle()
        keyboard.type("-03-10")
        keyboard.press(key)
        expect(census.get_by_test_id("stCaptionContainer")).to_have_text("5 of 20 documents")
        expect(tab.page.get_by_role("button", name="Filters (2)")).to_be_visible()
        if key == "Enter":
            tab.click("Clear filters")


def test_what_opens_from_low_on_a_page_starts_at_its_title(tab, new_project, toy_world, toy_model):
    def press_lowest(name):
        button = tab.main.get_by_role("button", name=name).last
        button.scroll_into_view_if_needed()
        assert scrolled() > 0
        button.click()
        tab.settle()

    def scrolled():
        return tab.main.evaluate("element => element.scrollTop")

    project = new_project(toy_world.documents(30, "en"))
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4)))
    tab.open("topics", project).main.get_by_role("radio", name="Topics").click()
    tab.settle()

    press_lowest("Documents")
    assert scrolled() == 0
    tab.click("All topics")
    for name in ("Documents", "Similar", "Similar"):
        press_lowest(name)
        assert scrolled() == 0, name
    press_lowest("Next")
    assert scrolled() > 0  # any other click leaves the page where it is
