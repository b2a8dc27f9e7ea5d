"""From found topics to next wave's table, on the demo. If MBAY_DATA is set, on the reviews of lounges."""

import io
import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core.assets import assets_folder
from tests.benchmarks._data import read_tsv
from tests.browser.harness import Server
from tests.codes.guests import guests
from tests.codes.workbook import assert_is_a_recount


@pytest.fixture
def starter_server(tmp_path, monkeypatch):
    monkeypatch.delenv("MBAY_MODEL", raising=False)
    yield (server := Server(tmp_path / "home").start())
    server.kill()


@pytest.fixture
def waves(request, tmp_path):
    """Two files, and a column of segments."""
    if "MBAY_DATA" in os.environ:
        table = read_tsv(request.getfixturevalue("shared_data") / "tone" / "lounges.tsv.gz")
        is_early, segment = table["date"] < "2014", "traveller"
    else:
        table = pd.read_csv(assets_folder() / "demo-feedback.csv")
        is_early, segment = table["date"].rank() < 280, "hotel"
    table[is_early].to_csv(tmp_path / "early.csv", index=False)
    table[~is_early].to_csv(tmp_path / "late.csv", index=False)
    return tmp_path / "early.csv", tmp_path / "late.csv", segment


def view(tab, name):
    tab.main.get_by_role("radio", name=name, exact=True).click()
    return tab.settle()


def table_of(tab, name):
    return pd.read_csv(io.BytesIO(tab.download(name)))


def create(tab, file):
    tab.open("load").upload(file).click("Create project")
    expect(tab.page).to_have_title("Overview · mbay")
    return tab.settle()


def test_topics_become_a_codebook_for_the_next_wave(new_tab, starter_server, waves, tmp_path):
    early, late, segment = waves
    tab = create(new_tab(on=starter_server), early).go("Topics")
    view(tab, "Topics").click("Rename").page.get_by_role("textbox", name="Name").fill("Mine")
    dialog = tab.click("Save name").click("Merge").page.get_by_role("dialog")
    for box in dialog.get_by_test_id("stCheckbox").all()[-2:]:
        box.locator("label").click()
    found = len(table_of(tab.click("Merge topics").go("Codebook"), "Spreadsheet (CSV)"))
    tab.go("Topics").main.get_by_role("button", name="Delete").nth(2).click()
    tab.settle().go("Codebook").click("Add a code").page.get_by_role("textbox", name="Code").fill("Children")
    tab.page.get_by_role("textbox", name="Keywords").fill("children, kids, family")
    frame = table_of(tab.click("Add code"), "Spreadsheet (CSV)")
    assert len(frame) == found and {"Mine", "Children"} <= set(frame["code"])

    decided = correct_twenty_answers(view(view(tab, "Teach"), "All answers"))
    before = table_of(view(tab, "Table"), "Respondents (CSV)").astype({"id": str}).set_index("id")
    assert {
        key: bool(before[frame.set_index("number")["code"][key[1]]][key[0]]) for key in decided
    } == decided

    starter_server.kill()
    starter_server.start()
    tab.page.reload()
    expect(tab.main.get_by_role("button", name="Add a code")).to_be_visible()
    tab.settle().go("Load documents").upload(late).main.get_by_text("Add to “early”").click()
    tab.settle().click(re.compile(r"Add [\d,]+ documents"))
    expect(tab.page).to_have_title("Overview · mbay")
    (tmp_path / "saved.zip").write_bytes(tab.go("Codebook").download("Saved codebook"))
    view(tab, "Table").choose("Across the top", segment).page.keyboard.press("Escape")
    people = table_of(tab.settle(), "Respondents (CSV)").astype({"id": str})
    cells = assert_is_a_recount(io.BytesIO(tab.download("Table (xlsx)")), people)
    assert {"Wave 1", "Wave 2"} < set(cells["group"]) and cells["code"].nunique() == found + 1
    pd.testing.assert_frame_equal(
        people.set_index("id").loc[before.index, list(before)], before, check_dtype=False
    )

    line = ["code", early, late, "--codebook", tmp_path / "saved.zip", "--out", tmp_path / "out"]
    CliRunner().invoke(cli, list(map(str, line)), catch_exceptions=False)
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "out" / "codes.csv"), table_of(tab, "Codes and passages")
    )


def correct_twenty_answers(tab):
    """Return whether each of them should now have its code, by its id and the code's number."""
    decided = {}
    for index in range(20):
        if index and not index % 6:
            tab.main.get_by_role("button", name="Next page").click()
        card = tab.main.locator(f".st-key-answer-{index}")
        button = card.get_by_role("button", name=re.compile(r"^\d+ · ")).nth(index % 3)
        key = re.search(r"\bid (\S+)", card.inner_text())[1], int(button.inner_text().split()[0])
        decided[key] = button.get_attribute("aria-pressed") != "true"
        button.click()
        if index % 6 < 5:  # the next page is asked for at once, which must not cost the click
            tab.settle()
    tab.settle()
    return decided


def test_a_survey_is_coded_from_a_spreadsheet_taught_and_checked(new_tab, starter_server, tmp_path):
    answers = {"What did you like?": guests(40, 1)["text"], "What should we improve?": guests(40, 2)["text"]}
    pd.DataFrame({"id": range(40), **answers}).to_csv(tmp_path / "survey.csv", index=False)
    (tmp_path / "twice.csv").write_text("code,keywords\nStaff,staff\nstaff,receptionist")
    (tmp_path / "codes.csv").write_text("code,keywords\nStaff,staff\n<b>Pool</b>,pool;xqzjw")
    tab = create(new_tab(on=starter_server), tmp_path / "survey.csv").go("Codebook")
    expect(tab.upload(tmp_path / "twice.csv").click("Code the answers").main).to_contain_text("Row 3 repeats")
    tab.upload(tmp_path / "codes.csv").click("Code the answers")
    expect(tab.main).to_contain_text("Row 3, '<b>Pool</b>': the model does not know 'xqzjw'")

    for name, done in (("Teach", "coded"), ("Check", "checked")):
        view(tab, name)
        for count in (1, 2):
            expect(tab.click("Save and next").main).to_contain_text(f"{count} {done}")
    expect(tab.click("Undo").main).to_contain_text("1 checked")
    view(tab.go("Topics"), "Topics").main.locator(".st-key-open-topic-1 button").click()
    tab.settle().click("Codes")
    menu = tab.page.get_by_test_id("stPopoverBody")
    for _ in range(2):
        was = menu.get_by_role("button", pressed=True).count()
        other = menu.get_by_role("button", name="2 · ")
        now = other.get_attribute("aria-pressed") == "true"
        other.click()
        expect(tab.settle() and menu.get_by_role("button", pressed=True)).to_have_count(was + 1 - 2 * now)
    tab.page.keyboard.press("Escape")
    people = table_of(view(tab.go("Codebook"), "Table"), "Respondents (CSV)")
    assert len(people) == 40 and "What should we improve?: Staff" in people
    assert_is_a_recount(io.BytesIO(tab.download("Table (xlsx)")), people)

    create(tab, tmp_path / "survey.csv").go("Codebook")
    view(tab, "Another project").click("Code the answers")
    assert table_of(view(tab, "Table"), "Respondents (CSV)").equals(people)
