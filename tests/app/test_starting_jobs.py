"""Pressing a button again while its job runs."""

import json
from unittest.mock import Mock

import pytest

from mbay_app.project import jobs
from mbay_app.project.tasks import measuring
from mbay_app.widgets.jobs import run_in_background
from tests.app.pages import choose, press, show, texts, widget

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def started(monkeypatch):
    """Gives the arguments of each job. No worker starts, so the jobs stay at "Starting"."""
    monkeypatch.setattr(
        jobs,
        "subprocess",
        Mock(CREATE_NEW_PROCESS_GROUP=0, CREATE_NO_WINDOW=0, BELOW_NORMAL_PRIORITY_CLASS=0),
    )
    return lambda: [
        json.loads((job.folder / jobs.REQUEST).read_bytes())["arguments"] for job in jobs.list_jobs()[::-1]
    ]


@pytest.mark.parametrize(
    ("way", "button"), [("Train from scratch", "Train"), ("Extend with translations", "Extend")]
)
def test_other_settings_start_a_second_job_or_are_refused(way, button, started, tmp_path):
    app = show("models")
    choose(app, "How", way)
    widget(app.text_input, "Or a file or folder on this computer").set_value(str(tmp_path))
    next(box for box in app.text_input if box.label.startswith("Languages")).set_value("sw")
    widget(app.number_input, "Passes").set_value(2)
    press(app, button)
    assert "Started" in texts(app.toast)

    press(app, button)
    assert "running already" in texts(app.toast) and not app.error

    widget(app.number_input, "Passes").set_value(3)
    press(app, button)
    assert "still running with other settings" in texts(app.error) and "another name" in texts(app.error)
    assert not app.toast and len(started()) == 1

    widget(app.text_input, "Name of the new model").set_value("Longer")
    press(app, button)
    assert "Started" in texts(app.toast) and not app.error
    assert [job["epochs"] for job in started()] == [2, 3] and len(app.get("progress")) == 2

    jobs.list_jobs()[0].cancel()
    press(app, button)
    assert "still stopping" in texts(app.error) and len(started()) == 2


def test_a_form_that_was_open_when_another_tab_started_its_job_says_why_it_starts_none(started):
    def form():
        import streamlit as st

        method = st.radio("Method", ["GLC", "LR"])
        if st.button("Measure"):
            run_in_background("transfer-1", "Measuring", measuring.measure_project, methods=[method])

    first, second = show("", render=form), show("", render=form)
    press(first, "Measure")
    press(second, "Measure")
    assert not second.error

    second.radio[0].set_value("LR")
    press(second, "Measure")

    assert "“Measuring” is still running with other settings" in texts(second.error)
    assert started() == [{"methods": ["GLC"]}]
