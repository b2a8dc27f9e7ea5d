"""The first screen: what to do next, and the saved projects."""

import streamlit as st

from mbay_core._assets import assets_folder
from mbay_core.model._card import describe_model
from mbay_core.project._archive import SUFFIX, import_project
from mbay_core.project._shelf import list_projects, start_project

from ..intake import watch_intake
from ..navigation import go_to
from ..notices import confirm, errors_shown
from ..progress import progress_bar
from ..serving import server_paths_allowed
from ..state import open_in_this_tab
from .home_projects import render_projects

_DEMO = "Demo: fictional news"


def render() -> None:
    st.title("Find topics across languages", anchor=False)
    st.markdown(
        "Load documents in any mix of languages and see what they are about, in the language that you read. "
        "Nothing is sent to any service, and your work is saved as you go."
    )
    watch_intake()
    projects, unreadable = list_projects()
    own, demo, colleague = (column.container(border=True, height="stretch") for column in st.columns(3))
    with own:
        _introduce(
            "upload_file", "Your documents", "Spreadsheets, CSV, JSON, PDF, Word, text, or a zip of them."
        )
        if st.button("Load documents", type="primary", width="stretch"):
            go_to("load")
    with demo:
        _introduce("play_circle", "A first look", "Fictional, model-written news in eight languages.")
        wants_demo = st.button("Try the demo", width="stretch")
    with colleague:
        _introduce(
            "group", "A colleague's project", f"Open a {SUFFIX} file, with its topics, labels and model."
        )
        if st.button("Import a project", width="stretch"):
            _import()
    with st.container(), errors_shown():
        if wants_demo:
            _open_demo()
    render_projects(projects, unreadable)


def _introduce(icon: str, title: str, text: str) -> None:
    with st.container(height="stretch", gap="xsmall"):
        st.markdown(f":primary[:material/{icon}:] **{title}**")
        st.markdown(text)


def _open_demo() -> None:
    from mbay_core.corpus._read import read_corpus

    model = describe_model()
    earlier = (p for p in list_projects()[0] if (p.name, p.model_fingerprint) == (_DEMO, model.fingerprint))
    project = next(earlier, None)
    if project is None:
        with progress_bar() as progress:
            project = start_project(
                _DEMO, read_corpus(assets_folder() / "demo.csv"), model.folder, "fast", progress
            )
    open_in_this_tab(project.id)
    go_to("topics")


@st.dialog("Import a project")
def _import() -> None:
    upload = st.file_uploader(f"A {SUFFIX} file", type=[SUFFIX, ".zip"])
    if upload is not None:
        with errors_shown():
            with st.spinner("Checking the file"):
                project = import_project(upload, upload.name, server_paths_allowed())
            open_in_this_tab(project.id)
            confirm("The project was imported.")
            go_to("overview")
