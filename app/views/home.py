"""The first screen: what to do next, and the saved projects."""

import threading

import streamlit as st

from mbay_core import io
from mbay_core.assets import assets_folder
from mbay_core.errors import counted
from mbay_core.model import describe_model

from ..navigation import go_to
from ..notices import confirm, errors_shown, progress_bar, show_error, show_text
from ..project.home import SUFFIX, Unreadable, delete_project, import_project, list_projects, start_project
from ..project.project import Project
from ..session import open_in_this_tab, serves_one_user, this_tab
from ..widgets.elements import choose_page, delete_button
from ..widgets.intake import watch_intake
from ..widgets.project_file import offer_rescue, project_download

_FEEDBACK = ("Demo: fictional hotels", "demo-feedback.csv")
_NEWS = ("Demo: fictional news", "demo.csv")
_DELETING = "Its topics, labels and classifiers go with it, for good. Your original files are not touched."
_PAGE_SIZE = 10
_DEMO = threading.Lock()  # a second click waits for the project that the first is making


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
        _introduce(
            "play_circle", "A first look", "Fictional, model-written hotel feedback with ratings, or news."
        )
        with st.container(horizontal=True, wrap=False):
            wants_feedback = st.button(
                "Try the demo", width="stretch", help="Hotel feedback in six languages"
            )
            wants_news = st.button("News demo", width="stretch", help="News in eight languages")
    with colleague:
        _introduce(
            "group", "A colleague's project", f"Open a {SUFFIX} file, with its topics, labels and model."
        )
        if st.button("Import a project", width="stretch"):
            _import()
    with st.container(), errors_shown():
        if wants_feedback or wants_news:
            _open_demo(*(_FEEDBACK if wants_feedback else _NEWS))
    render_projects(projects, unreadable)


def _introduce(icon: str, title: str, text: str) -> None:
    with st.container(height="stretch", gap="xsmall"):
        st.markdown(f":primary[:material/{icon}:] **{title}**")
        st.markdown(text)


def _open_demo(name: str, file: str) -> None:
    model = describe_model()
    with progress_bar() as progress, _DEMO:
        made = {(own.name, own.model_fingerprint): own for own in reversed(list_projects()[0])}
        project = made.get((name, model.fingerprint)) or start_project(
            name, io.read_corpus(assets_folder() / file), model.folder, "fast", progress
        )
    open_in_this_tab(project.id)
    go_to("topics")


@st.dialog("Import a project")
def _import() -> None:
    upload = st.file_uploader(f"A {SUFFIX} file", type=[SUFFIX, ".zip"])
    if upload is not None:
        with errors_shown():
            with st.spinner("Checking the file"):
                project = import_project(upload, upload.name, serves_one_user())
            open_in_this_tab(project.id)
            confirm("The project was imported.")
            go_to("overview")


def render_projects(projects: list[Project], unreadable: list[Unreadable]) -> None:
    st.subheader("Your projects", anchor=False)
    if not projects and not unreadable:
        st.caption("None yet. Each set of documents that you load becomes a project, and is listed here.")
    rows = st.container(gap="xsmall")
    page = choose_page(len(projects), _PAGE_SIZE, "projects")
    with rows:
        for project in projects[page]:
            _project_row(project)
        for damaged in unreadable:
            _unreadable_row(damaged)


def _project_row(project: Project) -> None:
    is_open = project.id == this_tab().project_id
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"project-{project.id}"):
        with st.container(gap=None, key=f"name-{project.id}"):
            show_text(project.name, limit=80)
            facts = f"{counted(len(project), 'document')} · saved {project.changed:%d %b %Y, %H:%M}"
            show_text(facts + " · open in this tab" * is_open, muted=True)
        if st.button("Open", key=f"open-{project.id}"):
            if not is_open:
                open_in_this_tab(project.id)
            go_to("topics" if "topics" in project.revisions else "overview")
        project_download(project, "Export", type="tertiary")
        if st.button("Rename", key=f"rename-{project.id}", icon=":material/edit:", type="tertiary"):
            _rename(project)
        _delete_button(project.id, project.name)


def _unreadable_row(project: Unreadable) -> None:
    with st.container(border=True, key=f"project-{project.id}"):
        with st.container(horizontal=True, vertical_alignment="center", key=f"name-{project.id}"):
            show_text(project.name, limit=80)
            _delete_button(project.id, project.name)
        if project.parts:
            offer_rescue(project.id, project.parts)
        else:
            show_error(project.cause)


def _delete_button(project_id: str, name: str) -> None:
    def delete() -> None:
        delete_project(project_id)
        if this_tab().project_id == project_id:
            open_in_this_tab(None)

    delete_button("project", project_id, name, _DELETING, delete)


@st.dialog("Rename the project")
def _rename(project: Project) -> None:
    with st.form("rename-project", border=False), errors_shown():
        name = st.text_input("Name", project.name, max_chars=200)
        if st.form_submit_button("Save", type="primary"):
            project.rename(name)
            confirm("The project was renamed.")
            st.rerun()
