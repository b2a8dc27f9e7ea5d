"""Running pages without a browser."""

from streamlit.testing.v1 import AppTest


def dashboard(view, render):
    from importlib import import_module
    from unittest.mock import patch

    from mbay_app import router

    # AppTest cannot follow links to pages that are functions, so the view stands in for the first screen.
    with patch("mbay_app.views.home.render", render or import_module(f"mbay_app.views.{view}").render):
        router.run()


def show(view, project=None, render=None):
    app = AppTest.from_function(dashboard, args=(view, render), default_timeout=90)
    if project is not None:
        app.query_params["project"] = project.id
    assert not app.run().exception
    return app


def widget(elements, label):
    return next(element for element in elements if element.label == label)


def press(app, label):
    assert not widget(app.button, label).click().run().exception


def choose(app, label, option):
    assert not widget(app.segmented_control, label).set_value(option).run().exception


def texts(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def html_of(app):
    return " ".join(element.proto.body for element in app.get("html"))
