import io

import pandas as pd
import pytest
from playwright.sync_api import expect


@pytest.fixture
def dated(tab, new_project, toy_world):
    table = pd.concat([toy_world.documents(12, code) for code in ("en", "de")], ignore_index=True)
    table["date"] = pd.date_range("2024-01-01", "2024-06-20", len(table)).normalize()
    table["shop"] = ["north"] * 40 + ["south"] * 30 + ["east"] * 26
    table.loc[50, "date"] = pd.Timestamp("1900-01-01")
    tab.open("topics", project := new_project(table))
    expect(tab.main.locator(".topic-name").first).to_be_visible()
    return project


def numbers(tab):
    return pd.read_csv(io.BytesIO(tab.download("Download these numbers")))


def pick(tab, label, option):
    tab.choose(label, option).page.keyboard.press("Escape")


def test_a_comparison_keeps_its_sides_and_names_them(tab, dated):
    tab.go("Trends")
    expect(tab.main).to_contain_text("leave out 1 document dated far from the rest: 1900-01-01")
    assert numbers(tab)["month"].nunique() == 6

    tab.main.get_by_role("radio", name="Compare").click()
    end = tab.settle().main.get_by_test_id("stDateInput").last.get_by_role("spinbutton").last
    end.click()
    tab.page.keyboard.type("30")
    tab.page.keyboard.press("Enter")
    tab.main.get_by_role("heading", name="Trends").click()
    periods = numbers(tab.settle()).loc[0, ["first", "second"]].tolist()
    assert periods[0].startswith("2024-01-01 to") and periods[1].endswith("to 2024-06-30")

    tab.click("Filters")
    pick(tab, "shop", "south")
    tab.page.keyboard.press("Escape")  # the first closed the list of shops
    tab.go("Overview").go("Trends")
    assert numbers(tab).loc[0, ["first", "second", "filters"]].tolist() == [*periods, "shop (south)"]
    tab.click("Filters").click("Clear filters").page.keyboard.press("Escape")

    tab.choose("Compare by", "shop")
    pick(tab, "Group B", "east")
    pick(tab, "Group A", "south")
    assert numbers(tab).loc[0, ["compared_by", "first", "second"]].tolist() == [
        "shop",
        "north; south",
        "east",
    ]


def test_the_readers_languages_outlast_a_reload(tab, server, dated):
    tab.choose("Show topic words in", "German").main.get_by_role("radio", name="Words").click()
    pick(tab.settle(), "Languages side by side", "French")
    try:
        for _ in range(2):
            tab.open("topics", dated).main.get_by_role("radio", name="Words").click()
            expect(tab.main.locator(".topic-table tr").first).to_contain_text("GermanEnglishFrench")
            expect(tab.page.get_by_role("combobox", name="Show topic words in")).to_have_value("German")
    finally:
        (server.home / "preferences.json").unlink()  # other tests share the server
