"""What happens on every run: the frame, the open project, then the chosen page."""

from contextlib import nullcontext, suppress
from pathlib import Path

import streamlit as st

from mbay_core.assets import assets_folder
from mbay_core.errors import MBayError

from .browser import enter_typed_dates, ignore_double_clicks, start_at_top
from .navigation import VIEWS, page
from .notices import complain, show_error, show_notices
from .preparing import load_browser_libraries, preparing_afterwards
from .session import open_in_this_tab, this_tab
from .state.codes import save_verdicts
from .state.workspace import Workspace, current_workspace
from .widgets.project_file import offer_rescue
from .widgets.sidebar import render_sidebar


def run(ahead: bool = False) -> None:
    """Draw the dashboard. With `ahead`, what other pages need is computed before they are asked for."""
    assets = assets_folder()
    st.set_page_config(page_icon=str(assets / "icon.svg"), layout="wide", initial_sidebar_state=250)
    st.logo(str(assets / "logo.svg"), icon_image=str(assets / "icon.svg"), size="large")
    st.html(Path(__file__).with_name("style.css"))
    ignore_double_clicks()
    enter_typed_dates()

    sections: dict[str, list[st.Page]] = {}
    for name, view in VIEWS.items():
        sections.setdefault(view.section, []).append(page(name))
    chosen = st.navigation(sections, expanded=True)
    st.set_page_config(page_title=f"{chosen.title} · mbay")
    start_at_top("page", (chosen.url_path, this_tab().like))

    workspace = _open_project()
    show_notices()
    with (
        preparing_afterwards(workspace) if ahead else nullcontext(),
        workspace.showing() if workspace else nullcontext(),
    ):
        try:
            chosen.run()
        except MBayError as error:
            if workspace and (damaged := _damaged_parts(workspace)):
                offer_rescue(workspace.project.id, damaged)
            else:
                show_error(error)
        if ahead:
            with st.sidebar:
                load_browser_libraries()


def _damaged_parts(workspace: Workspace) -> list[str]:
    with suppress(MBayError):
        return workspace.project.damaged_parts()
    return []


def _open_project() -> Workspace | None:
    """Open the tab's project, draw its sidebar, and keep its id in the address."""
    workspace = None
    try:
        save_verdicts()
        workspace = current_workspace()
        if workspace:
            with st.sidebar:
                render_sidebar(workspace)
    except MBayError as error:
        complain(f"“{workspace.project.name}” cannot be opened. {error}" if workspace else str(error))
        open_in_this_tab(None)
        workspace = None
    if workspace is None:
        st.query_params.pop("project", None)
    elif st.query_params.get("project") != workspace.project.id:
        st.query_params["project"] = workspace.project.id
    return workspace
