from playwright.sync_api import expect

from tests.corpus.samples import delimited, put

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
