"""The Search, Trends, Ratings and Export pages, without a browser."""

import io
from html import unescape

import pandas as pd
import pytest

from mbay_app.analysis.labelling import Labelling, Recipe
from mbay_app.analysis.overview import Filters
from mbay_app.project.home import start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core.io.corpus import Corpus
from tests.analysis.pages import captions, choose, show, traces


def test_search_lists_hits_nearest_words_and_phrases(project, toy_world, corpus):
    app = show("search", project, filters=Filters((("language", ("fr",)),)))
    word = toy_world.words("health", "de")[0]
    choose(app, "Search in any language", word)
    cards = [element.proto.body for element in app.get("html")]
    assert len(cards) == 10
    assert all("French" in card and "health" in card for card in cards)
    assert app.text[0].value.count(",") == 10
    own = toy_world.words("health", "fr")[0]
    choose(app, "Search in any language", f'"{own}"')
    holding = corpus.table["text"][80:].str.contains(rf"\b{own}\b").sum()
    assert f"{holding} documents contain it as typed. The {holding} nearest" in captions(app)
    assert all(f">{own}</mark>" in element.proto.body for element in app.get("html"))
    choose(app, "Language of the query", "de")
    choose(app, "Search in any language", f"{word}xq")  # the model guesses this from its stem
    assert "nearest documents" in captions(app) and not app.text
    choose(app, "Search in any language", "xyzzy")
    assert "No document contains this" in app.error[0].value


def test_trends_by_time_by_any_column_and_compared(project):
    app = show("trends", project)
    choose(app, "Level", "Topics")
    choose(app, "Period", "month")
    assert [[row[5] for row in trace["customdata"]] for trace in traces(app)[1::2]] == [[31, 29, 31, 29]] * 4
    choose(app, "View", "By group")
    choose(app, "Group by", "region")
    assert [row[0] for row in traces(app)[0]["customdata"]] == ["north (40)", "south (40)", "=1+1 (40)"]
    choose(app, "View", "Compare")
    assert "A has 60 documents and B has 60" in captions(app)
    assert "(0 of 4)" in captions(app)
    choose(app, "Compare by", "label")
    assert "(4 of 4)" in captions(app)
    choose(app, "Group A", [])
    assert "A has no documents" in app.info[0].value


def test_weights_are_saved_and_apply_to_shares_and_ratings(project, corpus, topics, toy_model_folder):
    first = topics.assignment == 1
    table = corpus.table.assign(w=1 + 2 * first, stars=5 - 3 * first - corpus.table.index // 4 % 2)
    project = start_project("Survey", Corpus(table), toy_model_folder)
    project.save_parts(topic_parts(topics))
    choose(show("trends", project), "Survey weights", "w")
    app = show("ratings", project)  # another tab
    choose(app, "Level", "Topics")
    choose(app, "Count", "Mainly about")
    assert (traces(app)[0]["x"], traces(app)[0]["y"]) == ([0.5], [pytest.approx(-3, abs=0.2)])
    assert "average lower on stars" in " ".join(element.proto.body for element in app.get("html"))


def test_a_scale_in_words_is_shown_changed_and_kept_for_the_report(
    corpus, topics, toy_model_folder, monkeypatch
):
    odd = corpus.table.index // 4 % 2
    words = pd.Series(["Poor", "Fair", "Good", "Excellent"])[2 * (topics.assignment != 1) + odd].tolist()
    project = start_project("Survey", Corpus(corpus.table.assign(rating=words)), toy_model_folder)
    project.save_parts(topic_parts(topics))

    def press(app, label):
        assert not next(button for button in app.button if button.label == label).click().run().exception

    app = show("ratings", project)
    assert "'Poor' = 1, 'Fair' = 2, 'Good' = 3, 'Excellent' = 4" in captions(app)
    app.number_input[0].set_value(None)
    app.number_input[1].set_value(9)
    press(app, "Use this scale")
    changed = "'Good' = 3, 'Excellent' = 4, 'Fair' = 9. Documents left out: 15 not on the scale ('Poor')"
    assert changed in captions(show("ratings", project))  # another tab
    offered = {}
    monkeypatch.setattr("mbay_app.views.export.start_download", offered.__setitem__)
    press(show("export", project), "Report (HTML)")
    assert changed in unescape(offered["Survey-report.html"].decode())
    press(app, "Work it out again")
    assert "'Poor' = 1" in captions(app)

    choose(app, "Rating", "region")
    assert not app.get("plotly_chart")
    for field, number in zip(app.number_input, (1, 2, 3), strict=True):
        field.set_value(number)
    press(app, "Use this scale")
    assert "'north' = 2, 'south' = 3" in captions(app)
    assert app.get("plotly_chart")


def test_downloads_carry_topics_labels_and_corrections(project, corpus, posteriors, monkeypatch):
    labelling = Labelling.start(Recipe("column", "label"), posteriors, corpus.table["label"][:40])
    project.save_part("labelling", labelling.correct(80, "sports", posteriors).to_bundle())
    offered = {}
    monkeypatch.setattr("streamlit.download_button", lambda label, make, **_: offered.update({label: make}))
    monkeypatch.setattr("mbay_app.views.export.start_download", offered.__setitem__)
    app = show("export", project, filters=Filters((("language", ("fr",)),)))
    next(button for button in app.button if button.label == "Report (HTML)").click().run()
    table = pd.read_csv(io.BytesIO(offered["Documents (CSV)"]()))
    assert table["text"].tolist() == corpus.table["text"][80:120].tolist()
    assert table["assigned_label"].tolist() == ["sports", *table["label"][1:]]
    assert table.loc[0, ["label", "label_status"]].tolist() == ["business", "reviewed"]
    sheets = pd.read_excel(io.BytesIO(offered["Workbook (xlsx)"]()), sheet_name=None, engine="calamine")
    assert sheets["Documents"]["region"].tolist() == corpus.table["region"][80:120].tolist()
    assert sheets["Topics"]["documents"].tolist() == [10] * 4
    assert sheets["Labels"]["share"].sum() == pytest.approx(1, abs=0.01)
    assert b"<h2>Labels</h2>" in next(file for name, file in offered.items() if name.endswith("report.html"))
    assert sheets["Themes"]["documents"].sum() == 40
    assert set(sheets["Mentions"]["id"]) <= set(sheets["Documents"]["id"])
    assert set(sheets["Words"]["language"]) == {"en", "fr"}
