"""The list of saved projects on the first screen."""

import streamlit as st

from mbay_core.project._project import Project
from mbay_core.project._shelf import Unreadable, delete_project

from ..navigation import go_to
from ..notices import confirm, errors_shown, show_error
from ..project_file import project_download
from ..safe_text import show_text
from ..state import open_in_this_tab

_PAGE_SIZE = 10


def render_projects(projects: list[Project], unreadable: list[Unreadable]) -> None:
    st.subheader("Your projects", anchor=False)
    if not projects and not unreadable:
        st.caption("None yet. Each set of documents that you load becomes a project, and is listed here.")
    rows, pages = st.container(gap="xsmall"), -(-len(projects) // _PAGE_SIZE)
    page = st.pagination(pages) if pages > 1 else 1
    with rows:
        for project in projects[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]:
            _project_row(project)
        for damaged in unreadable:
            _unreadable_row(damaged)


def _project_row(project: Project) -> None:
    is_open = project.id == st.session_state.get("project")
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"project-{project.id}"):
        with st.container(gap=None, key=f"name-{project.id}"):
            show_text(project.name, limit=80)
            facts = f"{len(project):,} documents · saved {project.changed.astimezone():%d %b %Y, %H:%M}"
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
        show_error(project.cause)


def _delete_button(project_id: str, name: str) -> None:
    if st.button("Delete", key=f"delete-{project_id}", icon=":material/delete:", type="tertiary"):
        _confirm_deletion(project_id, name)


@st.dialog("Rename the project")
def _rename(project: Project) -> None:
    with st.form("rename-project", border=False), errors_shown():
        name = st.text_input("Name", project.name, max_chars=200)
        if st.form_submit_button("Save", type="primary"):
            project.rename(name)
            confirm("The project was renamed.")
            st.rerun()


@st.dialog("Delete this project?")
def _confirm_deletion(project_id: str, name: str) -> None:
    show_text(name, limit=200)
    st.markdown(
        "Its topics, labels and classifiers go with it, for good. Your original files are not touched."
    )
    with st.container(horizontal=True), errors_shown():
        if st.button("Keep it"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            delete_project(project_id)
            if st.session_state.get("project") == project_id:
                open_in_this_tab(None)
            confirm("The project was deleted.")
            st.rerun()
