"""The Map, Search, Trends and Export pages, without a browser."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mbay_app.analysis.map import AnchoredLayout
from mbay_app.analysis.overview import Filters
from mbay_app.figures.map import hover_texts
from mbay_app.project.home import grow_project, open_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.mapping import lay_out_with_umap
from mbay_app.session import Tab
from mbay_app.views import map as map_page
from mbay_core import Topics
from mbay_core.model.posteriors import unit
from tests.analysis.pages import captions, choose, show, traces


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that pages start. To run one here, UMAP gives way to the anchors' first two coordinates."""
    started = []
    monkeypatch.setattr(
        "mbay_app.widgets.jobs.start_job", lambda key, title, function, given: started.append(given)
    )
    monkeypatch.setattr(
        AnchoredLayout, "fit", lambda vectors, seed: AnchoredLayout(unit(vectors), vectors[:, :2])
    )
    return started


def dots(app):
    return [row for trace in traces(app) for row in trace.get("customdata", [])]


def test_map_shows_pca_until_its_one_job_is_done(project, jobs):
    app = show("map", project).run()
    assert "This is PCA" in captions(app)
    assert sorted(dots(app)) == list(range(120))
    assert jobs == [{"project_id": project.id}]
    lay_out_with_umap(**jobs[0], progress=lambda *_: None)
    choose(app, "Ellipses", "Documents")
    assert "This is PCA" not in captions(app)
    assert "68% margin of error" in captions(app)
    choose(app, "Layout", "PCA")
    assert "68% margin of error" in captions(app)
    outlines = [trace for trace in traces(app) if trace.get("fill")]
    assert {trace["legendgroup"] for trace in outlines} == {
        t["legendgroup"] for t in traces(app) if "text" in t
    }
    low, high = json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]["xaxis"]["range"]
    assert all(low < x < high for trace in outlines for x in trace["x"] if x is not None and x == x)
    choose(app, "Ellipses", "Posterior")
    assert "of the paper's posterior" in captions(app)
    assert len(jobs) == 1


def test_saved_map_takes_in_added_documents_and_gives_way_after_tidying(
    project, jobs, corpus, toy_model, monkeypatch
):
    monkeypatch.setattr("mbay_app.views.map.FITTED_DOCUMENTS", 122)
    lay_out_with_umap(project.id, lambda *_: None)
    project = open_project(project.id)
    grow_project(project, replace(corpus, table=corpus.table[:5]))
    app = show("map", project)
    assert "5 documents came later" in captions(app) and "fitted to a sample" not in captions(app)
    assert (len(dots(app)), jobs) == (125, [])
    ignored = corpus.table["text"][0].split()[:8]
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4, ignore=ignored)))
    assert "This is PCA" in captions(app.run())
    lay_out_with_umap(**jobs[0], progress=lambda *_: None)
    assert "This is PCA" not in captions(app.run())


def test_large_map_says_that_it_samples_and_honours_filters(project, jobs, monkeypatch):
    monkeypatch.setattr("mbay_app.views.map._DOTS", 30)
    monkeypatch.setattr("mbay_app.views.map._SAMPLED_DOTS", 25)
    app = show("map", project, filters=Filters((("language", ("de",)),)))
    for colour_by in ("Language", "Label", "Uncertainty"):
        choose(app, "Colour by", colour_by)
        assert len(dots(app)) == 25
        assert set(dots(app)) < set(range(40, 80))
    assert "a random sample of 25 of 40" in captions(app)


def test_a_typed_text_is_placed_among_its_subject(project, jobs, toy_world, topics, corpus):
    app = show("map", project)
    app.text_area[0].set_value(" ".join(toy_world.words("sports", "fr")))
    next(button for button in app.button if button.label == "Show on the map").click().run()
    assert [error.value for error in app.error] == [] and not app.exception
    sports = topics.assignment[corpus.table["label"] == "sports"][0]
    assert f"{topics.codebook.theme_of[sports]} · " in app.info[0].value.replace("\\", "")
    assert traces(app)[-1]["name"] == "Your text"


def test_a_region_on_a_sampled_map_takes_in_documents_without_a_dot(monkeypatch):
    selection = {
        "points": [{"customdata": 1}, {"x": 0}],
        "lasso": [],
        "box": [{"x": [2.5, 0.5], "y": [0, 9]}],
    }
    monkeypatch.setattr("streamlit.session_state", {"tab": Tab()})
    map_page.st.session_state[map_page.chart_key()] = {"selection": selection}
    for sampled, expected in ((False, [1]), (True, [1, 2])):
        map_page.remember_selection(np.arange(4).repeat(2).reshape(4, 2), sampled)
        assert map_page.selected_rows(np.ones(4, bool)).tolist() == expected


def test_hover_text_is_escaped_and_wrapped(corpus):
    texts = corpus.table["text"].iloc[:3].copy()
    texts[:] = ["<b>a</b>\n%{x}", "字" * 200, ""]
    first, second, third = hover_texts(texts)
    assert (first, third) == ("&lt;b&gt;a&lt;/b&gt; &#37;{x}", "")
    assert second.split("<br>") == ["字" * 30] * 5 + ["字" * 30 + "…"]


@pytest.mark.parametrize("view", ["map", "search", "trends", "export"])
def test_pages_open_without_topics_and_with_nothing_left_by_the_filters(project, jobs, view):
    nothing = show(view, project, filters=Filters(phrase="xyzzy"))
    assert view == "search" or nothing.subheader[0].value.startswith("No document")
    project.save_parts({"topics": None, "topic-material": None})
    headings = [heading.value for heading in show(view, project).subheader]
    assert ("No topics yet" in headings) == (view == "trends")
