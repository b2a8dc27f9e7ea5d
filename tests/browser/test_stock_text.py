import pandas as pd
from playwright.sync_api import expect

from mbay_app.project.home import list_projects, open_project

BANNER = "Caution: this is an external e-mail, which nobody here has checked."


def test_stock_text_is_taken_back_and_set_aside_again_and_later_files_follow(
    tab, server, toy_world, tmp_path, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(server.home))
    texts = (f"{BANNER}\n" + toy_world.documents(4, "en")["text"]).tolist()
    for name, own in (("bannered", [*texts[2:], "[deleted]"]), ("one", texts[:1]), ("two", texts[1:2])):
        pd.DataFrame({"text": own, "language": "en"}).to_csv(tmp_path / f"{name}.csv", index=False)
    tab.open("load").upload(tmp_path / "bannered.csv")
    expect(tab.main.get_by_text("Stock text is set aside")).to_contain_text("'[deleted]' (1)")
    tab.click("Create project")
    expect(tab.main.get_by_text("1: no answer")).to_be_visible()
    project = next(own for own in list_projects()[0] if own.name == "bannered")

    for name, size, counts in (("one", 16, True), ("two", 17, False)):
        tab.click("Choose what is set aside").page.get_by_role("dialog").get_by_text("Caution").click()
        tab.click("Apply")
        expect(tab.page.get_by_role("dialog")).to_have_count(0)
        tab.go("Load documents").upload(tmp_path / f"{name}.csv").main.get_by_text(
            "Add to “bannered”"
        ).click()
        tab.click("Add 1 document")
        expect(tab.page.get_by_test_id("stSidebar")).to_contain_text(f"{size} documents")
        saved = open_project(project.id)
        corpus, words = saved.corpus(), saved.posteriors().tokens
        assert corpus.own_texts.str.contains("Caution").sum() == (size - 1) * counts
        assert corpus.table["text"].str.contains("Caution").sum() == size - 1
        assert (words.max() > len(texts[0].split()) - 5) == counts
        tab.settle()
