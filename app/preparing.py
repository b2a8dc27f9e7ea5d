"""Getting the other pages ready while the user reads this one, so that a first visit is as quick as a second.

A view takes part by having a function `prepare(workspace)`, which must not call Streamlit.
"""

import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module

import streamlit as st

from mbay_core.errors import MBayError
from mbay_core.text import language_name, load_detector

from .analysis.overview import Filters
from .figures.theme import base_figure
from .navigation import VIEWS, view_module
from .session import Tab, this_tab
from .state.workspace import Workspace, trim_cache

_QUIET = 30  # seconds
_ONE_AT_A_TIME = threading.Lock()
_running_pages: set[int] = set()
_latest: list[int] = []  # the thread of the newest request


class _Unfiltered(Workspace):
    """A tab's workspace, for a thread that cannot reach the tab's state."""

    filters = Filters()
    reader_language = ""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.project)
        self.reader_language = workspace.reader_language


@contextmanager
def preparing_afterwards(workspace: Workspace | None) -> Iterator[None]:
    """Wrap one run of a page. The work begins when the page is drawn, and gives way to later runs."""
    unfiltered = _Unfiltered(workspace) if workspace else None
    version = unfiltered and (unfiltered.key, unfiltered.project.revisions, unfiltered.reader_language)
    tab = this_tab()
    is_new, tab.prepared = tab.prepared != version, version
    _running_pages.add(threading.get_ident())
    try:
        yield
    finally:
        _running_pages.discard(threading.get_ident())
        if is_new:
            threading.Thread(target=_prepare, args=(unfiltered, tab), name="preparing", daemon=True).start()


def _prepare(workspace: Workspace | None, tab: Tab) -> None:
    """A later request stops it: a queue would hold on to every project that the user has passed through."""
    if workspace:
        _latest[:] = [threading.get_ident()]
    with _ONE_AT_A_TIME:
        _import_libraries()
        if workspace is None:
            return
        trim_cache(workspace)
        # Loading a sentence-transformer can start a download, which only a page that needs it may do.
        for view in VIEWS if workspace.model_summary.encoder != "st" else ():
            # One correction is soon followed by the next, which would outdate the work and wait for it.
            while _running_pages or (
                time.monotonic() < tab.decided_at + _QUIET and _latest == [threading.get_ident()]
            ):
                time.sleep(0.05)
            if _latest != [threading.get_ident()]:
                tab.prepared = ()  # so that it goes on after that tab's next click
                return
            if step := getattr(view_module(view), "prepare", None):
                with suppress(MBayError):  # the page meets it again, and shows it
                    step(workspace)


def load_browser_libraries() -> None:
    """Draw an unseen chart and table once: the browser gets their code while the user reads a page."""
    if not this_tab().has_browser_libraries:
        with st.container(key="unseen"):
            st.plotly_chart(base_figure(10).add_scatter(x=[0], y=[0]), key="unseen-chart")
            st.dataframe({"unseen": [0]})
        this_tab().has_browser_libraries = True


@cache
def _import_libraries() -> None:
    for view in VIEWS:
        view_module(view)
    import_module("mbay_core.model.mbay")
    language_name("en")  # reads the names of all
    load_detector()
    # Modules stay for good. Left in the collector's care, they would make each full pass a visible pause.
    gc.collect()
    gc.freeze()
