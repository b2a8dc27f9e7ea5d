"""What one browser tab remembers. Only widgets' own values lie elsewhere in Streamlit's session state."""

import threading
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from .addresses import is_loopback
from .analysis.overview import Filters
from .project.preferences import load_preferences, save_preference

T = TypeVar("T")


@dataclass
class Tab:
    project_id: str | None = None

    # These outlast a change of project.
    complaints: list[str] = field(default_factory=list)
    confirmations: list[str] = field(default_factory=list)
    preferences: dict[str, Any] = field(default_factory=dict)
    has_browser_libraries: bool = False

    removals: int | None = None  # the project's, when the row numbers below were noted
    filters: Filters = field(default_factory=Filters)
    seen: dict[str, int] | None = None  # the parts' revisions when the user last clicked
    shown: dict[str, int] = field(default_factory=dict)  # and in the run that is being drawn
    prepared: object = ()  # what the other pages were last made ready for
    awaiting_intake: bool = False  # this tab sent the documents that a job is embedding
    label_saves: int = 0
    decisions: list[Any] = field(default_factory=list)  # on codes, which wait to be saved
    decided_at: float = float("-inf")  # by the monotonic clock
    deciding: threading.Lock = field(default_factory=threading.Lock)  # a stopped run may still be saving one
    like: int | None = None  # the row that the Search page finds the likes of
    _pages: dict[type, Any] = field(default_factory=dict)

    def forget_rows(self) -> None:
        """After documents were removed, row numbers mean other documents."""
        self.like, self.label_saves = None, self.label_saves + 1
        self._pages.clear()

    def prefer(self, name: str, value: Any) -> None:
        """Set a preference. Later tabs start with it too, unless they may be other people's."""
        self.preferences[name] = value
        if serves_one_user():
            save_preference(name, value)

    def page(self, kind: type[T]) -> T:
        """Return what only one page needs: an instance of its own dataclass, made on first use."""
        if kind not in self._pages:
            self._pages[kind] = kind()
        return self._pages[kind]


def serves_one_user() -> bool:
    """Say whether only this machine can connect. If others can, pages read no path of it."""
    return is_loopback(st.get_option("server.address") or "")


def this_tab() -> Tab:
    """A new tab opens the project in its address, so that a reload or a restarted server comes back to it."""
    if "tab" not in st.session_state:
        st.session_state["tab"] = Tab(
            st.query_params.get("project"), preferences=load_preferences() if serves_one_user() else {}
        )
    return st.session_state["tab"]


def open_in_this_tab(project_id: str | None) -> None:
    """Switch projects. Selections, filters and drafts belong to the old one, so they go."""
    old = this_tab()
    for key in list(st.session_state):
        del st.session_state[key]
    st.session_state["tab"] = Tab(
        project_id, old.complaints, old.confirmations, old.preferences, old.has_browser_libraries
    )
