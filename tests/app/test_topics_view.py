"""The Topics page and the filter by theme, without a browser."""

from pathlib import Path

import pandas as pd

from mbay_app.project.home import import_project, open_project
from mbay_app.project.tasks.clustering import load_topics, topic_parts
from mbay_core import Topics
from tests.app.pages import choose, html_of, press, show, texts

RELEASED = Path(__file__).parents[1] / "release" / "fixtures" / "edited_project.mbay"


def test_a_theme_opens_on_its_topics_then_their_documents_and_filters_the_pages(
    project_of, toy_world, toy_model
):
    project = project_of(pd.concat([toy_world.documents(10, code) for code in ("en", "de")]))
    topics = Topics.fit(toy_model, project.corpus(), 4).rename(1, "Parent").split(1)
    project.save_parts(topic_parts(topics))
    theme = topics.documents()["theme"][topics.assignment == 1].iloc[0]
    app = show("topics", project)
    assert "mainly about it" in html_of(app) and "mention it" in html_of(app)

    app.button(key=f"tile-theme-{theme}").click().run()
    assert "Parent" in html_of(app) and not app.exception
    app.button(key=f"tile-topic-{topics.numbers[-1]}").click().run()
    assert "<mark" in html_of(app)
    press(app, "Filter to this topic")
    assert f"{(topics.assignment == topics.numbers[-1]).sum()} of 80 documents" in texts(app.sidebar.caption)
    press(app, "Clear filters")
    assert texts(app.sidebar.caption) == "80 documents"

    press(app, "All topics")
    for view in ("Words", "Tree", "No topic"):
        choose(app, "View", view)
    press(app, "Undo")
    assert len(load_topics(open_project(project.id), toy_model).numbers) == 4


def test_a_project_of_the_first_release_opens_with_themes(home):
    with RELEASED.open("rb") as stream:
        project = import_project(stream, RELEASED.name)
    app = show("topics", project)
    assert any(button.label.startswith("Theme ") for button in app.button)
    choose(app, "Level", "Topics")
    assert sum(button.label.startswith("Topic ") for button in app.button) == len(
        load_topics(project).numbers
    )
