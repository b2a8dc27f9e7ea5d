import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from mbay_app.project.home import start_project
from mbay_core import read_corpus
from mbay_core.assets import assets_folder, starter_folder


@pytest.fixture
def hotels(tab, server, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(server.home))
    corpus = read_corpus(assets_folder() / "demo-feedback.csv")
    tab.open("topics", project := start_project("Hotels", corpus, starter_folder()))
    expect(tab.main.locator(".tone-bar").first).to_be_visible()
    return project


def listed(tab):
    return int(re.search(r"Negative about it: (\d+)", tab.main.inner_text())[1])


def corrections(tab):
    table = pd.read_csv(io.BytesIO(tab.go("Export").download("Mentions (CSV)")))
    return table[table["tone_corrected"]]


def test_complaints_are_read_corrected_and_exported_and_that_is_undone(tab, hotels):
    tab.go("Tone").click("Read")
    expect(tab.page).to_have_title("Topics · mbay")
    expect(tab.settle().main.locator("mark[title=Negative]").first).to_be_visible()
    before, dialog = listed(tab), tab.page.get_by_role("dialog")

    for done in (1, 2):
        tab.main.get_by_role("button", name="Tone").filter(visible=True).first.click()
        expect(dialog.get_by_role("button", name="Save")).to_be_visible()
        for choice in tab.settle().page.get_by_role("radio", name="positive", checked=False).all()[::-1]:
            choice.click()
        assert listed(tab.click("Save")) == before - done

    tab.open("tone", hotels)
    assert corrections(tab).groupby("id")["tone"].agg(set).tolist() == [{"positive"}] * 2
    tab.go("Tone").click("Undo correction").click("Undo correction")
    expect(tab.main.get_by_role("button", name="Undo correction")).to_have_count(0)
    assert corrections(tab).empty


def test_tone_is_a_filter(tab, hotels):
    for tone in ("negative", "positive"):
        tab.click("Filters").choose("Tone of the whole document", tone).page.keyboard.press("Escape")
        tab.page.keyboard.press("Escape")
        table = pd.read_csv(io.BytesIO(tab.go("Export").download("Documents (CSV)")))

        assert set(table["tone"]) == {tone} and 100 < len(table) < 300
        tab.click("Filters").click("Clear filters").page.keyboard.press("Escape")


def test_the_filters_hold_when_a_button_leads_to_another_page(tab, hotels):
    tab.go("Tone").click("Filters").choose("hotel", "Airport").page.keyboard.press("Escape")
    tab.page.keyboard.press("Escape")
    census = tab.settle().page.locator(".st-key-open-project")
    before = census.inner_text()

    for button, page in (("Read", "Topics"), ("Similar", "Search")):
        expect(tab.click(button).page).to_have_title(f"{page} · mbay")
        assert tab.settle() and census.inner_text() == before and " of 424" in before
