import pytest
from streamlit import config
from streamlit.testing.v1 import AppTest

from tests.io.samples import HEADER, ROWS, TEXTS, put, workbook

PATH = "Path on this computer"


def load_page():
    from app.views.load import render

    render()


@pytest.fixture
def page(tmp_path, monkeypatch, toy_model_folder):
    """Opens the page as served on an address."""
    monkeypatch.setenv("MBAY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MBAY_MODEL", str(toy_model_folder))
    before = config.get_option("server.address")

    def page(address="127.0.0.1"):
        config.set_option("server.address", address)
        return AppTest.from_function(load_page, default_timeout=60).run()

    yield page
    config.set_option("server.address", before)


def with_path(page, path):
    page.button_group[0].set_value(PATH).run()
    page.text_input[0].set_value(f'"{path}"')
    return page.button[0].click().run()


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def test_the_servers_paths_are_offered_only_on_loopback(page):
    assert PATH in page().button_group[0].options
    assert PATH not in page("0.0.0.0").button_group[0].options


def test_another_sheet_is_read_with_its_own_columns(page, tmp_path):
    content = workbook(May=[HEADER, *ROWS], June=[["Inhalt", "Titel"], [TEXTS[1], "Finale"]])
    shown = with_path(page(), put(tmp_path, "a.xlsx", content))
    assert shown.dataframe[0].value["id"].tolist() == [row[0] for row in ROWS]
    labelled(shown.multiselect, "Text").set_value(["label"]).run()
    labelled(shown.multiselect, "Sheets").set_value(["June"]).run()
    assert shown.dataframe[0].value["text"].tolist() == [TEXTS[1]]
    labelled(shown.multiselect, "Text").set_value(["Titel", "Inhalt"]).run()
    assert shown.dataframe[0].value["text"].tolist() == [f"Finale {TEXTS[1]}"]
    labelled(shown.button, "Undo my corrections").click().run()
    assert len(shown.dataframe[0].value) == len(ROWS)
    labelled(shown.multiselect, "Sheets").set_value(["May", "June"]).run()
    (documents,) = (table.value for table in shown.dataframe if "language" in table.value)
    assert len(documents) == len(ROWS) + 1
    assert labelled(shown.multiselect, "Sheets").value == ["May", "June"]


def test_the_languages_and_the_format_are_summed_up(page, tmp_path):
    shown = with_path(page(), put(tmp_path, "a.xlsx", workbook(May=[HEADER, *ROWS[:2]])))
    captions = [caption.value.replace("\\", "") for caption in shown.caption]
    assert any("English 50%" in each and "German 50%" in each and "sheet “May”" in each for each in captions)


def test_a_separator_can_be_typed_in_and_taken_out(page, tmp_path):
    shown = with_path(page(), put(tmp_path, "a.html", "<p>=====<p>".join(TEXTS)))
    assert "separator" in shown.warning[0].value
    labelled(shown.text_input, "Separator").set_value("=====").run()
    assert shown.dataframe[0].value["text"].tolist() == TEXTS
    labelled(shown.text_input, "Separator").set_value("").run()
    assert len(shown.dataframe[0].value) == 1


def test_a_table_without_a_clear_text_column_can_be_put_right(page, tmp_path):
    shown = with_path(page(), put(tmp_path, "a.csv", "id,Q1\n1,good\n2,bad\n"))
    assert "No column seems to hold text" in shown.error[0].value
    labelled(shown.multiselect, "Text").set_value(["Q1"]).run()
    assert (len(shown.error), shown.dataframe[0].value["text"].tolist()) == (0, ["good", "bad"])
