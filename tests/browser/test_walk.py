"""An analyst's way through the whole dashboard, with markup and formulas in everything that they bring."""

import csv
import io
import re
import zipfile

import pandas as pd
from playwright.sync_api import expect

from mbay_app.analysis.labelling import Labelling
from mbay_app.project.home import list_projects
from mbay_app.project.models import list_models

IMAGE = "![](http://example.invalid/a.png)"
MARKUP = f"<script>alert(1)</script> <img src=//example.invalid/b> {IMAGE} $x$"
LABELS = {"business": "=1+1", "health": "<script>", "politics": IMAGE, "sports": "$x$"}
TOPIC_NAME = f"=1+1 {MARKUP}"
PROJECT_NAME = "<b>Weekly</b> $x$"


def write_documents(path, toy_world, per_subject, seed):
    table = pd.concat([toy_world.documents(per_subject, code, 30, seed) for code in ("en", "de")])
    # Words of its own keep the markup from being a banner.
    texts = [f"=1+1 {text[:20]} {MARKUP} {text[21:]}" for text in table["text"]]
    table = table.assign(text=texts, label=table["label"].map(LABELS))
    table["date"] = pd.date_range("2024-01-01", periods=len(table), freq="3D")
    table[f"{IMAGE} desk"] = ["<i>day</i>", "<i>night</i>"] * (len(table) // 2)
    table.to_csv(path, index=False)
    return path


def assert_text_stayed_text(tab):
    rendered = ".katex, script:not([class*='st-key-unseen-'] *), img, a[href*='example.invalid']"
    assert tab.main.locator(rendered).evaluate_all("found => found.map(each => each.outerHTML)") == []
    expect(tab.page.get_by_test_id("stSidebar")).to_contain_text(PROJECT_NAME)


def upload_and_find_topics(tab, documents):
    tab.open().click("Load documents").upload(documents)
    tab.main.get_by_label("Project name").fill(PROJECT_NAME)
    tab.page.keyboard.press("Enter")
    tab.settle().click("Create project")
    expect(tab.main.get_by_test_id("stMetricValue").first).to_have_text("80")
    assert_text_stayed_text(tab)
    tab.click("See the topics")
    expect(tab.main.locator(".topic-name")).to_have_count(4)


def rename_a_topic(tab):
    tab.click("Rename")
    tab.page.get_by_role("textbox", name="Name").fill(TOPIC_NAME)
    tab.click("Save name")
    expect(tab.main.locator(".topic-name").first).to_contain_text(TOPIC_NAME)
    assert_text_stayed_text(tab)


def reopen(tab, project):
    tab.open()
    tab.main.locator(f".st-key-open-{project.id} button").click()
    expect(tab.main.locator(".topic-name").first).to_contain_text(TOPIC_NAME)


def add_documents(tab, documents):
    names = tab.settle().main.locator(".topic-name").all_inner_texts()
    tab.go("Load documents").upload(documents)
    tab.main.get_by_text(f"Add to “{PROJECT_NAME}”").click()
    tab.click("Add 16 documents")
    expect(tab.main.get_by_test_id("stMetricValue").first).to_have_text("96")
    tab.go("Topics")
    expect(tab.main).to_contain_text("16 documents were added")
    assert sorted(tab.settle().main.locator(".topic-name").all_inner_texts()) == sorted(names)


def select_on_the_map(tab):
    # The job gives way to all other work, so beside other tests it can take minutes.
    expect(tab.go("Map").main).not_to_contain_text("until the UMAP layout is ready", timeout=600_000)
    tab.settle().main.get_by_role("radio", name="PCA").click()
    tab.settle().main.locator('[data-title="Lasso Select"]').click()
    box = tab.settle().main.locator(".nsewdrag").bounding_box()
    left, top, right, bottom = (
        box["x"] + 3,
        box["y"] + 30,
        box["x"] + box["width"] - 3,
        box["y"] + box["height"] - 3,
    )
    hover_over_a_document(tab, box)
    tab.page.mouse.move(left, top)
    tab.page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom), (left, top + 5)):
        tab.page.mouse.move(*corner, steps=3)
    tab.page.mouse.up()
    expect(tab.main.get_by_role("heading", name=re.compile(r"\d+ selected documents"))).to_be_visible()
    expect(tab.main).to_contain_text(MARKUP)
    assert_text_stayed_text(tab)


def hover_over_a_document(tab, box):
    x, y = tab.main.locator(".js-plotly-plot").evaluate(
        """plot => {
            const dots = plot._fullData.find(trace => trace.customdata), axes = plot._fullLayout;
            return [axes.xaxis.l2p(dots.x[0]), axes.yaxis.l2p(dots.y[0])];
        }"""
    )
    tab.page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
    expect(tab.main.locator(".hovertext")).to_contain_text("<script>alert(1)</script> <img")


def classify(tab, toy_world):
    tab.go("Classify").click("Train")
    tab.main.get_by_role("textbox", name="Text").fill(f"{MARKUP} {' '.join(toy_world.words('health', 'fr'))}")
    tab.choose("Language", "French").click("Classify text")
    expect(tab.main).to_contain_text(MARKUP)
    expect(tab.main.get_by_role("heading", name=LABELS["health"])).to_be_visible()
    assert_text_stayed_text(tab)


def correct_a_label(tab, project):
    tab.go("Review")
    assert_text_stayed_text(tab)
    tab.main.locator(".st-key-answers").get_by_role("button", name="=1+1").click()
    expect(tab.main).to_contain_text("1 reviewed")
    assert Labelling.from_bundle(project.load_part("labelling")).corrected.tolist() == ["=1+1"]


def choose_a_heatmap_cell(tab):
    tab.go("Transfer").click("Measure transfer")
    expect(tab.main.get_by_role("combobox", name="Trained on")).to_have_value("English")
    cell = (
        tab.settle().main.locator(".js-plotly-plot").first.locator(".scatterlayer .point").last.bounding_box()
    )
    tab.page.mouse.click(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2, delay=50)
    expect(tab.main.get_by_role("combobox", name="Trained on")).to_have_value("German")
    assert_text_stayed_text(tab)


def start_training(tab, toy_world, folder):
    toy_world.parallel(1500, ("en", "sw")).to_csv(folder / "parallel.csv", index=False)
    tab.go("Models").main.get_by_role("radio", name="Train from scratch").click()
    tab.settle().upload(folder / "parallel.csv")
    for label, value in (("Dimensions", "4"), ("Passes", "2"), ("Name of the new model", MARKUP)):
        tab.main.get_by_label(label, exact=True).fill(value)
        tab.page.keyboard.press("Enter")
    tab.settle().click("Train")
    expect(tab.main.get_by_role("button", name="Cancel")).to_be_visible()


def see_the_trained_model(tab, project):
    tab.open("models", project)
    expect(tab.main).to_contain_text("is ready, and listed below")
    expect(tab.main.locator(".scatterlayer .point")).to_have_count(2)
    expect(tab.main).to_contain_text("English, Swahili")
    assert_text_stayed_text(tab)
    assert [model.summary.dim for model in list_models() if model.name == MARKUP] == [4]
    tab.click("Dismiss")


def export(tab, folder):
    tab.go("Export")
    rows = list(csv.DictReader(io.StringIO(tab.download("Documents (CSV)").decode("utf-8-sig"))))
    assert len(rows) == 96 and all(MARKUP in row["text"] for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    with zipfile.ZipFile(io.BytesIO(tab.download("Workbook (xlsx)"))) as workbook:
        content = b"".join(workbook.read(name) for name in workbook.namelist())
    assert b"=1+1" in content and b"<f>" not in content
    (folder / "report.html").write_bytes(tab.download("Report (HTML)"))
    tab.page.goto((folder / "report.html").as_uri())
    expect(tab.page.locator("body")).to_contain_text(TOPIC_NAME)
    expect(tab.page.locator("img[src*='example.invalid']")).to_have_count(0)


def test_from_upload_to_export(new_tab, server, toy_world, tmp_path, monkeypatch):
    monkeypatch.setenv("MBAY_HOME", str(server.home))
    tab = new_tab()
    upload_and_find_topics(tab, write_documents(tmp_path / "$x$ week 1.csv", toy_world, 10, seed=1))
    rename_a_topic(tab)

    server.kill()
    server.start()
    [project] = (project for project in list_projects()[0] if project.name == PROJECT_NAME)
    reopen(tab, project)
    add_documents(tab, write_documents(tmp_path / "week 2.csv", toy_world, 2, seed=2))
    select_on_the_map(tab)
    classify(tab, toy_world)
    correct_a_label(tab, project)
    choose_a_heatmap_cell(tab)
    tab.go("Trends")
    assert_text_stayed_text(tab)
    start_training(tab, toy_world, tmp_path)

    tab.page.close()
    tab = new_tab()
    see_the_trained_model(tab, project)
    export(tab, tmp_path)
