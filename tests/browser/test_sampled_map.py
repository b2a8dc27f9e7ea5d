"""A project with more documents than the map has dots, and than its layout is fitted to."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from mbay_app.analysis.map import FITTED_DOCUMENTS, MAP_PART, DocumentMap
from mbay_app.project.home import grow_project, open_project
from mbay_app.project.tasks.mapping import lay_out_with_umap
from mbay_core import Corpus
from mbay_core.errors import silent

DOTS = """chart => chart.data.flatMap(trace =>
    (trace.customdata ?? []).map((row, at) => [row, trace.x[at], trace.y[at], trace.text[at]]))"""
BOX = "chart => chart.layout.selections[0]"


def test_dots_selections_and_likes_are_the_right_documents(tab, new_project, toy_world, monkeypatch):
    def select_a_box():
        chart.locator('[data-title="Box Select"]').click()
        area = chart.locator(".nsewdrag").bounding_box()
        mouse.move(area["x"] + 30, area["y"] + 40)
        mouse.down()
        mouse.move(area["x"] + area["width"] * 0.6, area["y"] + area["height"] - 30, steps=3)
        mouse.up()
        expect(tab.main.get_by_role("heading", name="selected documents")).to_be_visible()
        box = tab.settle() and chart.evaluate(BOX)
        low, high = np.sort([[box["x0"], box["y0"]], [box["x1"], box["y1"]]], axis=0)
        return ((positions > low) & (positions < high)).all(axis=1)

    def close_filters():
        mouse.click(700, 15)
        tab.settle()

    def selected():
        return pd.read_csv(io.BytesIO(tab.download("Download as CSV")))["id"].tolist()

    first = toy_world.documents(FITTED_DOCUMENTS // 4 + 50, "en", words=8)
    first.loc[::100, "text"] = ""  # skipped documents set a dot's place in the sample apart from its row
    later = toy_world.documents(100, "de", words=8)
    table = pd.concat([first, later], ignore_index=True).assign(id=lambda own: "d" + own.index.astype(str))
    project = new_project(table[: len(first)])
    monkeypatch.setattr("mbay_app.analysis.map._umap", lambda vectors, seed: vectors[:, :2])  # far quicker
    lay_out_with_umap(project.id, silent)
    grow_project(project := open_project(project.id), Corpus.from_table(table[len(first) :]))
    positions = DocumentMap.from_bundle(project.load_part(MAP_PART)).extended(project.posteriors()).positions
    chart, mouse = tab.open("map", project).main.locator(".js-plotly-plot"), tab.page.mouse

    expect(tab.main).to_contain_text(f"a random sample of 1,500 of {(table['text'] != '').sum():,} documents")
    expect(tab.main).to_contain_text("fitted to a sample of 8,000")
    expect(tab.main).to_contain_text("400 documents came later")
    dots = pd.DataFrame(chart.evaluate(DOTS), columns=["row", "x", "y", "text"]).set_index("row")
    assert len(dots) == 1500 and 40 < (dots.index >= len(first)).sum() < 100
    assert dots["text"].str.replace("<br>", "").tolist() == table["text"][dots.index].tolist()
    np.testing.assert_allclose(dots[["x", "y"]], positions[dots.index], atol=0.01)

    inside = select_a_box()
    assert inside.sum() > 1500 and selected() == table["id"][inside].tolist()

    tab.click("Clear selection").click("Filters").choose("Language", "English")
    close_filters()
    english = table["id"][select_a_box() & (table["language"] == "en")].tolist()
    tab.click("Filters").click("Clear filters")
    close_filters()
    assert selected() == english  # and not those that the filter hid

    hits = tab.click("Similar").main.locator("[class*='st-key-document-hits-']")
    expect(hits).to_have_count(10)
    like = table.set_index("id").loc[english[0]]
    expect(tab.main.locator(".mbay-text").first).to_have_text(like["text"])
    for hit in hits.all_inner_texts():
        own = table.loc[int(hit.split("id d")[1].split()[0])]
        assert own["text"] in hit and own["label"] == like["label"]
