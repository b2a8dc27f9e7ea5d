import io

import pandas as pd
from playwright.sync_api import expect

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.project.home import import_project, start_project
from mbay_app.project.project import Origin
from mbay_core import Corpus


def test_the_report_has_the_title_that_was_just_typed(tab, new_project, toy_world):
    tab.open("topics", new_project(toy_world.documents(6, "en"), "</script> a"))
    expect(tab.main.locator(".topic-name").first).to_be_visible()
    tab.go("Export")
    for title in ("Spring", "Ελλάδα", "Autumn"):
        tab.main.get_by_role("textbox", name="Title").fill(title)
        assert f"<title>{title}</title>" in tab.download("Report (HTML)").decode()
    expect(tab.go("Overview").go("Export").main.get_by_role("textbox", name="Title")).to_have_value("Autumn")


def test_a_damaged_project_exports_what_is_whole_and_is_rescued(
    tab, new_project, toy_world, toy_model_folder
):
    table = toy_world.documents(6, "en").assign(date=pd.Timestamp("1850-05-06"))
    origin = Origin(skipped=[["old.doc", "Save it as docx."]])
    project = start_project("Damaged", Corpus.from_table(table), toy_model_folder, origin=origin)
    for view in ("export", ""):
        labelling = Labelling.start(Recipe("column", "label"), project.posteriors(), table["label"])
        project.load_part("labelling")
        project.save_part("labelling", labelling.to_bundle())
        [file] = project.folder.glob("labelling.*.safetensors")
        file.write_bytes(file.read_bytes()[:50])
        expect(tab.open("classify", project).main.get_by_role("button", name="Rescue")).to_be_visible()
        expect(tab.open(view, project).main).to_contain_text("Some saved work is damaged: labels.")
        if view:
            sheets = pd.read_excel(io.BytesIO(tab.download("Workbook")), sheet_name=None, engine="calamine")
            assert set(sheets["Documents"]["date"]) == {"1850-05-06 00:00"}
            assert sheets["Skipped files"].to_numpy().tolist() == origin.skipped
        expect(tab.click("Rescue the rest").main).not_to_contain_text("is damaged")
    backup = tab.go("Export").download("Project file")
    assert len(import_project(io.BytesIO(backup), "backup.mbay")) == len(table)
