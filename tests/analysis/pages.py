"""One page at a time, without the frame or a browser."""

import json
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

from mbay_app.session import Tab


def page(view):
    from importlib import import_module

    from mbay_app.notices import errors_shown

    with errors_shown():
        import_module(f"mbay_app.views.{view}").render()


def show(view, project, **state):
    app = AppTest.from_function(page, args=(view,), default_timeout=90)
    app.session_state["tab"] = Tab(project.id, **state)
    with patch("mbay_app.state.workspace.page_link"), patch("mbay_app.views.export.page_link"):
        assert not app.run().exception
    return app


def choose(app, label, value):
    widgets = [*app.segmented_control, *app.selectbox, *app.multiselect, *app.text_input, *app.toggle]
    assert not next(widget for widget in widgets if widget.label == label).set_value(value).run().exception


def captions(app):
    return " ".join(caption.value for caption in app.caption).replace("\\", "")


def traces(app):
    return json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
