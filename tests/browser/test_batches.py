import zipfile

import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.home import open_project


def test_a_second_week_is_read_alike_adds_only_its_new_rows_and_can_be_taken_back(tab, toy_world, tmp_path):
    texts = toy_world.documents(9, "en")["text"]
    table = pd.DataFrame({"title": texts.str[:13], "text": texts, "language": "en"})
    table[:24].to_csv(tmp_path / "week1.csv", index=False)
    with zipfile.ZipFile(tmp_path / "week2.zip", "w") as archive:
        archive.writestr("week2/all.csv", table.to_csv(index=False))
        archive.writestr("week2/old.xyz", b"\0\1\2")
    tab.open("load").upload(tmp_path / "week1.csv").choose("Text", "title")
    tab.page.keyboard.press("Escape")
    tab.click("Create project")
    expect(tab.page).to_have_title("Overview · mbay")

    for _ in range(2):
        tab.go("Load documents").upload(tmp_path / "week2.zip")
        expect(tab.main.get_by_text("Read with your corrections")).to_be_visible()
        tab.main.get_by_text("Add to “week1”").click()
        expect(tab.main.get_by_text("Leave out the 24 that the project already has")).to_be_visible()
        tab.click("Add 12 documents")
        expect(tab.main.get_by_text("1 file could not be read")).to_be_visible()
        tab.settle().main.get_by_role("button", name="Remove").last.click()
        tab.page.get_by_role("button", name="Remove for good").click()
        expect(tab.page.get_by_test_id("stSidebar").get_by_text("24 documents")).to_be_visible()
        expect(tab.settle().main.get_by_text("could not be read")).to_have_count(0)


def test_ticked_documents_leave_the_project_twice(tab, new_project, toy_world):
    table = toy_world.documents(3, "en")
    project = new_project(table)
    tab.open("overview", project)
    for left in (11, 10):
        grid = tab.main.get_by_test_id("stDataFrame").nth(1)
        grid.scroll_into_view_if_needed()
        box = grid.bounding_box()
        tab.page.mouse.move(box["x"] + 16, box["y"] + 50)
        tab.page.mouse.click(box["x"] + 16, box["y"] + 50, delay=100)
        tab.click("Remove 1 document").page.get_by_role("button", name="Remove for good").dblclick()
        expect(tab.page.get_by_test_id("stSidebar")).to_contain_text(f"{left} documents")
        tab.settle()
    assert open_project(project.id).corpus().table["text"].tolist() == table["text"][2:].tolist()
