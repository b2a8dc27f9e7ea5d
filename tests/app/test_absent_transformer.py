"""A project holds only the name of its sentence-transformer."""

import io
import shutil

import pandas as pd
import pytest

from mbay_app.navigation import VIEWS
from mbay_app.project.home import import_project, list_projects
from mbay_core import MBayError, Model
from tests.app.pages import html_of, press, show, texts
from tests.project.exporting import exported


@pytest.fixture
def project(project_of, tiny, tmp_path, jobs):
    Model.load(f"st:{tiny}").save(tmp_path / "saved")
    words = ["red", "green", "blue", "black"]
    rows = [(f"{a} {b} {c}", "en", a) for a in words for b in words for c in words]
    project = project_of(pd.DataFrame(rows, columns=["text", "language", "label"]), tmp_path / "saved")
    show("topics", project)
    press(show("classify", project), "Train")
    return project


def test_saved_work_opens_without_the_weights_and_only_new_text_needs_them(project, tiny, tmp_path):
    topics = html_of(show("topics", project))
    shutil.move(tiny, tmp_path / "elsewhere")
    copy = import_project(io.BytesIO(exported(project)), "colours.mbay")

    pages = {view: show(view, copy) for view in sorted(set(VIEWS) - {"home"})}
    assert {view: texts(app.error) for view, app in pages.items() if app.error} == {}
    assert "treemap" in topics and html_of(pages["topics"]).replace("Test (2)", "Test") == topics

    search = pages["search"].main.text_input[0].set_value("red blue").run()
    assert f"needs the sentence-transformer in {tiny}" in texts(search.error)
    shutil.move(tmp_path / "elsewhere", tiny)
    assert "nearest documents" in texts(search.run().caption)


def test_a_shared_server_imports_no_project_that_leads_to_its_folders(project):
    with pytest.raises(MBayError, match="reads no folder of the server"):
        import_project(io.BytesIO(exported(project)), "colours.mbay", folders_allowed=False)
    assert [one.id for one in list_projects()[0]] == [project.id]
