"""Tidy as a background job, and what the user does meanwhile."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from mbay_app.project.home import grow_project, open_project
from mbay_app.project.jobs import list_jobs, start_job
from mbay_app.project.tasks.clustering import load_topics, retidy_project, topic_parts
from mbay_app.project.tasks.removing import remove_documents
from mbay_app.state.cache import ProjectCache
from mbay_core import Corpus, Topics
from mbay_core.topics import Tidying
from tests.app.pages import html_of, press, show, texts, widget
from tests.project import held_work
from tests.project.waiting import ended, wait_for


@pytest.fixture
def project(project_of, toy_world, toy_model):
    project = project_of(pd.concat([toy_world.documents(8, code) for code in ("en", "de")]))
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4).rename(1, "Mine")))
    return project


@pytest.fixture
def word(toy_world):
    return toy_world.words("health", "en")[0]


def stored(project):
    return load_topics(open_project(project.id))


def ignored(topics):
    return tuple(topics.units.preparation.tidying.ignore)


def test_it_shows_progress_outlasts_the_server_takes_in_new_documents_and_is_undone(
    project, word, toy_world, tmp_path, monkeypatch
):
    def start_held(key, title, function, arguments):
        assert function is retidy_project
        return start_job(key, title, held_work.retidy, arguments | {"gate": str(tmp_path / "gate")})

    monkeypatch.setattr("mbay_app.views.topic_edits._CHARACTERS_IN_SECONDS", 0)
    monkeypatch.setattr("mbay_app.widgets.jobs.start_job", start_held)
    app = show("topics", project)
    press(app, "Tidy")
    widget(app.text_input, "Words to ignore").set_value(word)
    widget(app.button, "Tidy").click()  # AppTest keeps no dialog open by itself
    press(app, "Apply and find topics again")
    [job] = list_jobs()
    try:
        stage = wait_for(job, lambda status: status.stage != "Starting").stage
        grow_project(open_project(project.id), Corpus.from_table(toy_world.documents(2, "fr")))
        before = stored(project)

        monkeypatch.setattr("mbay_app.state.workspace._PROJECTS", ProjectCache(10**9))  # as after a restart
        app = show("topics", project)
        assert stage in app.get("progress")[0].proto.text and "Tidying" in texts(app.markdown)
        assert [button.label for button in app.main.button] == ["Cancel"] and ignored(before) == ()
    finally:
        (tmp_path / "gate").touch()

    assert wait_for(job, ended).state == "done"
    assert "Mine" in html_of(app.run()) and not app.error and list_jobs() == []
    after = stored(project)
    assert ignored(after) == (word,) and len(after.assignment) == 72 and (after.assignment[64:] > 0).all()

    press(app, "Undo")
    pd.testing.assert_frame_equal(stored(project).documents(), before.documents())
    assert ignored(stored(project)) == () and stored(project).names() == before.names()


def tidy(project, word, meanwhile):
    waiting = [meanwhile]
    retidy_project(
        project.id, asdict(Tidying(ignore=(word,))), progress=lambda *_: waiting and waiting.pop()()
    )


def test_a_name_that_is_given_meanwhile_stays(project, word):
    def rename():
        open_project(project.id).save_parts(topic_parts(stored(project).rename(2, "Later")))

    tidy(project, word, rename)

    assert {"Mine", "Later"} <= set(stored(project).names().values()) and ignored(stored(project)) == (word,)


def test_documents_that_are_removed_meanwhile_stay_away(project, word):
    tidy(project, word, lambda: remove_documents(open_project(project.id), np.arange(8)))

    assert len(stored(project).documents()) == 56 and "Mine" in stored(project).names().values()


def test_cancelling_saves_nothing(project, word):
    def cancel():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tidy(project, word, cancel)

    assert open_project(project.id).revisions == project.revisions
