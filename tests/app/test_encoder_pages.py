"""Every page, in a project whose encoder has no word parameters and no variances."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from mbay_app.navigation import VIEWS
from mbay_app.project.home import open_project
from mbay_app.project.models import list_models, shelve_model
from mbay_core.model import card
from mbay_core.training import teacher
from tests.app.pages import choose, html_of, press, show, texts, widget


@pytest.fixture(params=["its own languages", "any language"])
def project(request, project_of, toy_world, bicvm_folder, monkeypatch, jobs):
    """With topics and a classifier. The second kind describes itself as a sentence-transformer does."""
    table = pd.concat([toy_world.documents(10, code) for code in ("en", "de")], ignore_index=True)
    project = project_of(table.assign(date=pd.date_range("2024-01-01", periods=len(table))), bicvm_folder)
    if request.param == "any language":
        summary = replace(card.describe_model(bicvm_folder), encoder="st", languages=())
        monkeypatch.setattr("mbay_app.state.workspace.describe_model", lambda folder: summary)
    show("topics", project)
    press(show("classify", project), "Train")
    return project


def test_every_page_works_and_shows_nothing_that_the_encoder_lacks(project, toy_world):
    pages = {view: show(view, project) for view in sorted(set(VIEWS) - {"home"})}
    assert {view: texts(app.error) for view, app in pages.items() if app.error} == {}

    words = toy_world.words("health", "de")
    assert any(f">{word}<" in html_of(pages["topics"]) for word in words)
    assert pages["topics"].sidebar.selectbox[0].options == ["English", "German"]

    app = pages["map"]
    app.text_area[0].set_value(" ".join(words))
    press(app, "Show on the map")
    traces = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert traces[-1]["name"] == "Your text" and "Documents have no ellipses" in texts(app.caption)
    assert widget(app.segmented_control, "Ellipses").options == ["Themes", "None"]
    assert "Uncertainty" not in widget(app.segmented_control, "Colour by").options

    app = pages["classify"]
    assert "GLCU" not in widget(app.selectbox, "Classifier").options
    widget(app.text_area, "Text").set_value(" ".join(words))
    widget(app.main.selectbox, "Language").set_value("de")
    press(app, "Classify text")
    assert app.subheader[0].value.startswith("health") and "<mark" not in html_of(app)
    assert "Only an MBay model" in texts(app.caption)

    app = pages["search"]
    widget(app.main.selectbox, "Language of the query").set_value("de")
    app.main.text_input[0].set_value(words[0]).run()
    assert "nearest documents" in texts(app.caption) and not app.expander and not app.exception


def test_the_models_page_trains_another_encoder_and_grows_only_mbay(home, toy_world, jobs, tmp_path):
    toy_world.parallel(400).to_csv(tmp_path / "parallel.csv", index=False)
    app = show("models")
    choose(app, "How", "Train from scratch")
    widget(app.text_input, "Or a file or folder on this computer").set_value(str(tmp_path / "parallel.csv"))
    widget(app.selectbox, "Encoder").set_value("bicvm-bi")
    widget(app.number_input, "Dimensions").set_value(8)
    press(app, "Train")
    series = set()
    jobs[0](note=lambda name, value: series.add(name))

    assert list_models()[1].summary.encoder == "bicvm-bi" and series - {"warnings"} == {"found"}
    choose(app, "How", "Extend with translations")
    assert "BiCVM BI · 3 languages" in html_of(app)
    assert widget(app.selectbox, "Start from").options == ["Default (3 languages)"]


def test_a_project_starts_with_the_chosen_encoder(project_of, toy_world, bicvm_folder, monkeypatch):
    shelve_model(bicvm_folder, "Mine")
    opened = []
    monkeypatch.setattr("mbay_app.widgets.intake._show", opened.append)
    app = show("overview", project_of(toy_world.documents(2, "en")))
    widget(app.selectbox, "Model").set_value("Mine").run()
    press(app, "Create project")

    assert card.describe_model(open_project(opened[0]).model_folder).encoder == "bicvm-add"


def test_the_models_page_adds_a_sentence_transformer_by_a_job(home, jobs, monkeypatch):
    monkeypatch.setattr(teacher, "find_spec", lambda name: True)
    app = show("models")
    choose(app, "How", "A sentence-transformer")
    widget(app.selectbox, "Long documents").set_value("average")
    app.selectbox[0].set_value("MiniLM").run()
    press(app, "Add the model")

    name = "MiniLM, averaged over chunks"
    assert jobs[0].arguments == {"name": name, "source": "st:MiniLM", "long_documents": "average"}
