import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.home import grow_project
from mbay_core.corpus.corpus import Corpus

HOSTILE = "<script>alert(1)</script> ![](http://example.invalid/a.png) $x$"


def test_topics_are_found_edited_and_offered(tab, new_project, toy_world):
    table = pd.concat([toy_world.documents(10, code) for code in ("en", "de")], ignore_index=True)
    project = new_project(table[table["label"] != "sports"])
    names = tab.open("topics", project).main.locator(".topic-name")
    expect(names).to_have_count(3)

    tab.click("Rename").page.get_by_role("textbox", name="Name").fill(HOSTILE)
    tab.click("Save name")
    expect(names.first).to_have_text(HOSTILE)

    dialog = tab.click("Merge").page.get_by_role("dialog")
    for box in dialog.get_by_test_id("stCheckbox").all()[:2]:
        box.locator("label").click()
    tab.click("Merge topics")
    expect(names).to_have_count(2)
    tab.click("Undo")
    expect(names).to_have_count(3)

    grow_project(project, Corpus.from_table(table[table["label"] == "sports"]))
    tab.open("topics", project)
    expect(tab.main).to_contain_text("20 documents were added. 0 joined a topic, and 20 fit none.")
    tab.click("See 1 offered topic").click("Add as a topic")
    expect(tab.main).to_contain_text("80 documents in 4 topics")

    tab.main.get_by_role("slider", name="Number of topics").press("ArrowRight")
    expect(tab.main.get_by_text("Number of topics", exact=True)).to_be_visible()
    tab.settle().main.get_by_text("Tree", exact=True).click()
    expect(tab.settle().main.locator(".ytick").filter(has_text="<script>")).to_have_count(1)
