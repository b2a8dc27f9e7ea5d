import io

import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.home import list_projects
from tests.io.samples import delimited, put

MARKUP = "![](http://example.invalid/a.png) <script>alert(1)</script> $x$"


def test_a_file_is_asked_about_corrected_and_taken_in(tab, tmp_path, toy_world):
    documents = toy_world.documents(3, "en", 20, 0)
    rows = [[text, "en", "05/03/2024", MARKUP] for text in documents["text"]]
    content = delimited([[MARKUP], ["Inhalt", "Sprache", "Datum", "$y$ remark"], *rows], delimiter=";")
    tab.open("load").page.locator("input[type=file]").set_input_files(put(tmp_path, "$x$.csv", content))
    expect(tab.main).to_contain_text("$x$.csv: In dates such as '05/03/2024', day and month cannot be told")
    expect(tab.main.get_by_role("button", name="Create project")).to_have_count(0)

    tab.click("Month first").choose("Label column", "$y$ remark")
    expect(tab.main.get_by_role("heading", name=f"{len(rows)} documents")).to_be_visible()
    expect(tab.main).to_contain_text("<script>alert(1)")
    expect(tab.main.locator("table")).to_contain_text("2024-05-03")
    expect(tab.main.locator("table th")).to_contain_text(["label"])

    tab.click("Create project")
    expect(tab.page).to_have_title("Overview · mbay")


def write_unlike_files(folder, toy_world):
    """In both, the column that the user wants is not the one that looks most like text."""
    paths = []
    for name, wanted, code in (("shop", "Titel", "de"), ("app", "summary", "en")):
        texts = toy_world.documents(2, code)["text"]
        table = pd.DataFrame({wanted: texts.str[:20], f"{name} body": texts, "language": code})
        paths.append(folder / f"{name}.csv")
        table.assign(**{f"{name} stars": range(8)}).to_csv(paths[-1], index=False)
    return paths


def correct_each(tab):
    for name, wanted in (("shop", "Titel"), ("app", "summary")):
        tab.choose("Correct", f"{name}.csv").choose("Text", wanted)
        tab.page.keyboard.press("Escape")
        tab.main.get_by_role("button", name=f"Remove {name} body").click()
        tab.settle()


def test_unlike_files_are_corrected_one_by_one_and_read_so_again_in_classify(
    tab, server, tmp_path, toy_world, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(server.home))
    paths = write_unlike_files(tmp_path, toy_world)
    tab.open("load").upload(paths)
    assert "--" not in tab.main.inner_text()
    correct_each(tab)
    tab.main.get_by_label("Project name").fill("Two kinds")
    tab.main.get_by_role("button", name="Create project").dblclick()
    expect(tab.page).to_have_title("Overview · mbay")
    [project] = (own for own in list_projects()[0] if own.name == "Two kinds")
    assert project.corpus().table["text"].str.len().max() == 20

    names = [f"{name}: {toy_world.words(name, 'en')[0]}" for name in toy_world.subjects]
    tab.go("Classify").main.get_by_role("textbox", name="Labels, one a line").fill("\n".join(names))
    tab.click("Train").main.get_by_role("radio", name="Files").click()
    tab.settle().upload(paths)
    expect(tab.main).to_contain_text("Read with your corrections")
    table = pd.read_csv(io.BytesIO(tab.settle().download("Download CSV")))
    assert table["text"].str.len().max() == 20 and table["app stars"][8:].tolist() == list(range(8))

    tab.main.get_by_text("More ways to correct").click()
    tab.settle().click("Undo my corrections")
    expect(tab.main.get_by_role("button", name="Undo my corrections")).to_have_count(0)
    table = pd.read_csv(io.BytesIO(tab.settle().download("Download CSV")))
    assert table.groupby("source")["text"].agg(lambda own: own.str.len().max() > 20).to_dict() == {
        "app.csv": False,
        "shop.csv": True,
    }


def test_one_answer_settles_the_dates_of_all_files_like_the_one_that_asked(tab, tmp_path, toy_world):
    paths = []
    for month in (1, 2, 3):
        table = toy_world.documents(1, "en", seed=month).assign(date=f"05/0{month}/2024")
        paths.append(tmp_path / str(month) / "export.csv")
        paths[-1].parent.mkdir()
        table.to_csv(paths[-1], index=False)
    tab.open("load").upload(paths).click("Day first")
    expect(tab.main.get_by_role("heading", name="12 documents")).to_be_visible()
    expect(tab.main.locator("table")).to_contain_text("export (2).csv")
