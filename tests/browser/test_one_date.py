import pandas as pd
from playwright.sync_api import expect


def test_one_date_makes_no_time_line(tab, new_project, toy_world):
    table = pd.concat([toy_world.documents(12, code) for code in ("en", "de")], ignore_index=True)
    tab.open("topics", new_project(table.assign(date=pd.Timestamp("2024-03-05"))))
    expect(tab.main.locator(".topic-name").first).to_be_visible()
    tab.go("Trends")
    for _ in range(2):
        expect(tab.main).to_contain_text("The share of each group")
        tab.main.get_by_role("radio", name="Over time").click()
        expect(tab.settle().main).to_contain_text("dated 2024-03-05, which makes no time line")
        tab.main.get_by_role("radio", name="By group").click()
