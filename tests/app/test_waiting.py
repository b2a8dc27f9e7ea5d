"""What pages do not wait for. Nothing here is timed: `benchmarks/dashboard.py` does that."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app import preparing
from mbay_app.navigation import VIEWS
from mbay_app.project.home import open_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_app.project.tasks.removing import remove_documents
from mbay_app.state.cache import ProjectCache, Recent
from mbay_app.state.workspace import require_workspace
from mbay_app.views import topics as topics_page
from mbay_core import Topics
from tests.app.pages import html_of, press, show

_IN_A_NEW_PROCESS = """
import sys
from unittest.mock import patch
from mbay_app.navigation import VIEWS
from mbay_app.project.home import open_project
from tests.app.pages import show, texts

def imported():
    return sorted({"torch", "sklearn", "umap", "numba"} & set(sys.modules))

project = open_project(sys.argv[1])
for view in ("home", "load", "models"):
    show(view), show(view, project)
print(imported())
with patch("mbay_app.widgets.jobs.start_job") as start_job:
    pages = {view: show(view, project) for view in VIEWS}
print(imported())
assert start_job.call_args.args[1] == "Computing the UMAP layout"
assert "This is PCA" in texts(pages["map"].caption)
"""


@pytest.fixture
def project(project_of, toy_world, toy_model):
    project = project_of(pd.concat([toy_world.documents(5, code) for code in ("en", "de")]))
    project.save_parts(topic_parts(Topics.fit(toy_model, project.corpus(), 4)))
    press(show("classify", project), "Train")
    return project


def test_the_first_screen_imports_no_torch_and_umap_is_left_to_a_job(project):
    command = [sys.executable, "-c", _IN_A_NEW_PROCESS, project.id]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])

    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == ["[]", "['sklearn', 'torch']"]


def test_after_preparation_no_page_computes_what_is_costly(project, jobs, monkeypatch):
    def render():
        from mbay_app.preparing import preparing_afterwards

        with preparing_afterwards(require_workspace()):
            pass

    def refuse(*arguments, **keywords):
        raise AssertionError("A page computed this itself.")

    monkeypatch.setattr(preparing, "_import_libraries", lambda: None)
    show("", project, render)
    for thread in threading.enumerate():
        if thread.name == "preparing":
            thread.join()
    for costly in (
        "mbay_core.topics.topics.assign_documents",
        "mbay_core.topics.description.rank_words",
        "mbay_core.topics.description.reruns",
        "mbay_app.analysis.map.DocumentMap.fit",
        "mbay_app.analysis.search.SearchIndex.build",
        "mbay_app.analysis.labelling.Labelling.results",
        "mbay_app.views.overview.document_report",
        "mbay_app.views.map.hover_texts",
        "mbay_app.views.map.group_ellipse",
    ):
        monkeypatch.setattr(costly, refuse)

    pages = {view: show(view, project) for view in sorted(set(VIEWS) - {"home"})}
    assert not pages["search"].main.text_input[0].set_value("badebo").run().exception


def test_a_result_is_computed_once_however_many_threads_ask():
    recent, calls, asked = Recent(2), [], threading.Barrier(4)

    def ask():
        asked.wait()
        recent.get("a", lambda: calls.append(threading.Event().wait(0.05)))

    threads = [threading.Thread(target=ask) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(calls) == 1


def test_the_least_recent_result_is_forgotten_and_a_failure_is_not_kept():
    recent = Recent(2)
    for key in "abac":
        recent.get(key, key.upper)
    assert [key in recent for key in "abc"] == [True, False, True]

    with pytest.raises(ZeroDivisionError):
        recent.get("d", lambda: 1 / 0)
    assert recent.get("d", lambda: 4) == 4


def test_a_project_opens_from_its_memo_until_it_changes(project, monkeypatch):
    def open_afresh(render=None):
        monkeypatch.setattr("mbay_app.state.workspace._PROJECTS", ProjectCache(10**9))
        return html_of(show("topics", project, render))

    def prepare():
        topics_page.prepare(require_workspace())

    cards = open_afresh()
    open_afresh(prepare)
    assert "topic-quote" in cards and len(list(project.folder.glob("memo-*"))) == 1
    with monkeypatch.context() as patched:
        for costly in ("topics.assign_documents", "description.Usage", "description.reruns"):
            patched.setattr(f"mbay_core.topics.{costly}", None)
        assert open_afresh() == cards
    for memo in project.folder.glob("memo-*"):
        memo.write_bytes(memo.read_bytes()[:-9])
    assert open_afresh() == cards

    stale = open_project(project.id)
    remove_documents(open_project(project.id), np.array([0]))
    stale.save_memo({"quotes": pd.DataFrame({"text": ["removed"]})})
    assert not list(project.folder.glob("memo-*"))


def test_projects_stay_while_they_fit_the_budget_and_the_one_in_use_always():
    cache = ProjectCache(budget=3_500_000)

    def use(project, size=10**6):
        cache.versions(project, "result").get((), list)
        cache.make_room(project, size)

    def kept(projects):
        return [project for project in projects if () in cache.versions(project, "result")]

    for project in "abcabc":
        use(project)
    assert kept("abc") == ["a", "b", "c"]
    use("d")
    assert kept("abcd") == ["b", "c", "d"]
    use("e", 10**7)
    assert kept("bcde") == ["e"]
