"""What every page shares, without a browser."""

import errno
import os
import shutil
import time

import pandas as pd
import pytest

from mbay_app.navigation import VIEWS
from mbay_app.project import models as models_module
from mbay_app.project.batches import Origin
from mbay_app.project.home import list_projects, open_project
from mbay_app.project.jobs import list_jobs
from mbay_app.widgets import intake
from mbay_app.widgets.reading import Read
from mbay_core.io.corpus import Corpus
from mbay_core.training import teacher
from tests.app.pages import press, show, texts

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize("view", sorted(set(VIEWS) - {"home", "load", "models"}))
def test_every_page_says_what_it_lacks_without_a_project_or_a_placed_document(view, project_of):
    assert texts(show(view).subheader) == "No project is open"

    app = show(view, project_of(pd.DataFrame({"text": ["", "123", "hej"], "language": ["", "en", "sv"]})))
    if view == "overview":
        assert "3 skipped" in texts(app.warning)
    elif view == "export":
        assert "Tables" in texts(app.subheader) and app.get("download_button")
    else:
        assert texts(app.subheader) == "All documents were skipped"


def test_the_overview_says_what_was_not_placed_and_where_few_words_are_known(project_of, toy_world):
    german = " ".join([*toy_world.words("health", "de")[:2], *["xyzzy"] * 8])
    table = pd.DataFrame({"text": [german, "hej", "", "hej då"], "language": ["de", "sv", "en", "sv"]})

    warnings = texts(show("overview", project_of(table)).warning)

    assert "2: the model lacks Swedish" in warnings and "1: no text" in warnings
    assert "few of the words in German (20%)" in warnings


def test_a_damaged_project_is_named_and_closed(project_of, toy_world):
    project = project_of(toy_world.documents(1, "en"))
    next(project.folder.glob("documents.*")).write_bytes(b"")

    app = show("home", project)

    assert "“Test” cannot be opened" in texts(app.error) and "is damaged" in texts(app.error)
    assert "project" not in app.query_params


def test_a_save_on_a_full_disk_is_not_confirmed(project_of, toy_world, monkeypatch):
    def render():
        import streamlit as st

        from mbay_app.state.workspace import require_workspace
        from mbay_core.io.storage import Bundle

        if st.button("Save"):
            require_workspace().save_parts({"notes": Bundle()})
            st.success("Saved")

    def fsync(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project = project_of(toy_world.documents(1, "en"))
    app = show("", project, render)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        press(app, "Save")
    assert "No space left" in texts(app.error) and not app.success

    press(app, "Save")
    assert app.success and "notes" in open_project(project.id).revisions


def test_a_large_corpus_is_placed_by_a_job(toy_world, monkeypatch):
    monkeypatch.setitem(intake._DOCUMENTS_IN_PAGE, "fast", 3)
    monkeypatch.setattr(intake, "go_to", lambda view: None)
    corpus = Corpus.from_table(toy_world.documents(2, "de"))
    press(show("", render=lambda: intake.take_in(Read(corpus, "Large", Origin(), set()))), "Create project")

    [job], deadline = list_jobs(), time.monotonic() + 90
    while job.status().state == "running" and time.monotonic() < deadline:
        time.sleep(0.1)

    [project], _ = list_projects()
    assert (project.name, job.status().result) == ("Large", project.id)
    assert project.corpus().table.equals(corpus.table) and project.posteriors().placed.all()


def test_without_the_teacher_the_models_page_gives_the_command(monkeypatch):
    monkeypatch.setattr(teacher, "find_spec", lambda name: None)

    app = show("models")

    assert app.code[0].value.endswith(("--extra teacher --setup-only", "sentence-transformers wordfreq"))
    assert "Add the language" not in [button.label for button in app.button]


def test_a_model_from_a_folder_is_listed_and_outlives_the_folder(toy_model, tmp_path):
    toy_model.save(tmp_path / "made elsewhere")
    app = show("models")
    app.segmented_control[0].set_value("From a folder").run()
    app.text_input[0].set_value(f'"{tmp_path / "made elsewhere"}"')

    press(app, "Add the model")
    shutil.rmtree(tmp_path / "made elsewhere")

    _, own = models_module.list_models()
    assert (own.name, own.summary.fingerprint) == ("made elsewhere", toy_model.fingerprint)


def test_when_serving_to_others_no_page_asks_for_a_path(listen_on):
    def offered():
        models = show("models")
        ways = [*models.segmented_control[0].options, *show("load").segmented_control[0].options]
        models.segmented_control[0].set_value("Train from scratch").run()
        labels = [*ways, *(box.label for box in models.text_input)]
        return [label for label in labels if "this computer" in label or label == "From a folder"]

    assert len(offered()) == 3
    listen_on("0.0.0.0")
    assert offered() == []
