"""Showing work that takes minutes, which runs as a background job."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from mbay_core.errors import MBayError

from ..notices import complain, draw_bar, show_error
from ..project.jobs import Job, Status, dismiss_ended, list_jobs, start_job
from ..safe_text import literal
from ..state.workspace import current_workspace


def run_in_background(key: str, title: str, function: Callable[..., Any], **arguments: Any) -> None:
    """Call `start_once`, and start the page over to show the job, or why it was not started."""
    try:
        start_once(key, title, function, **arguments)
    except MBayError as error:
        complain(str(error))
    st.rerun()


def start_once(key: str, title: str, function: Callable[..., Any], **arguments: Any) -> None:
    """Start `function` with JSON `arguments` and `progress`, in place of the key's jobs that have ended."""
    dismiss_ended(key)
    start_job(key, title, function, arguments)


def watch_job(key: str, on_done: Callable[[Any], None] | None = None) -> Status | None:
    """Show the job with this key, if there is one, and return its status. The page reruns when it ends.

    A job that is done is handed to `on_done` and forgotten. One that failed or was cancelled stays, with its
    reason, until the user dismisses it, so that a page which starts work by itself does not loop.
    """
    for job in list_jobs(key):
        status = job.status()
        if status.state == "done":
            job.dismiss()
            if workspace := current_workspace():
                workspace.mark_seen()
            if on_done:
                on_done(status.result)
            st.rerun()
        show_job(job)
        return status
    return None


def show_job(job: Job, details: Callable[[Job, Status], None] | None = None) -> None:
    running = job.running

    @st.fragment(run_every=1 if running else None)
    def panel() -> None:
        status = job.status()
        if running and (status.state != "running" or not job.folder.exists()):
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{literal(job.title)}**", width="stretch")
            if running:
                st.button(
                    "Cancel", key=f"cancel-{job.folder.name}", on_click=job.cancel, disabled=job.cancelling
                )
            elif st.button("Dismiss", key=f"dismiss-{job.folder.name}"):
                job.dismiss()
                st.rerun()
        if running:
            draw_bar(st, "Stopping" if job.cancelling else status.stage, status.done, status.total)
            st.caption("This carries on if you close the tab.")
        elif status.state == "failed":
            show_error(status.message)
        elif status.state == "cancelled":
            st.info("Cancelled.")
        if details:
            details(job, status)

    with st.container(border=True, key=f"job-{job.folder.name}"):
        panel()
