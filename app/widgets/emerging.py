"""The groups that are new or growing among some documents. One click makes a group a topic."""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from mbay_core.topics import add_rows, view_of

from ..analysis.emerging import Group, find_emerging
from ..analysis.findings import percent
from ..notices import errors_shown, progress_bar, show_text
from ..state.topics import save_topics
from ..state.workspace import Workspace
from .documents import list_documents

if TYPE_CHECKING:
    from mbay_core.topics import Topics

_EXAMPLES = 3
_SAME_DOCUMENTS = 0.7  # a group is a topic already if each holds this share of the other's recent documents


def new_groups(
    workspace: Workspace, topics: Topics, recent: NDArray[np.bool_], earlier: NDArray[np.bool_]
) -> list[Group]:
    def find() -> list[Group]:
        with progress_bar() as progress:
            return find_emerging(view.posteriors, recent, earlier, progress=progress)

    view, sides = view_of(topics), hashlib.sha256(recent.tobytes() + earlier.tobytes()).hexdigest()
    return workspace.cached("new groups", (sides, view.tidying), find)


def show_groups(workspace: Workspace, topics: Topics, groups: list[Group], recent: NDArray[np.bool_]) -> None:
    view, language = view_of(topics), workspace.reader_language
    names = view.name_rows([group.rows for group in groups], language)
    for place, (group, name) in enumerate(zip(groups, names, strict=True)):
        with st.container(border=True, key=f"name-group-{place}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.badge("New" if group.is_new else "Growing", color="orange" if group.is_new else "blue")
                show_text(name)
                if st.button("Documents", key=f"group-documents-{place}", type="tertiary"):
                    _documents_dialog(workspace, name, group.rows)
                if number := _as_topic(topics, group, recent):
                    st.caption(f"This is topic {number}.", width="content")
                elif st.button("Make it a topic", key=f"group-{place}", icon=":material/add:"):
                    with errors_shown():
                        grown = add_rows(topics, group.rows)
                        save_topics(workspace, grown, f"Added topic {grown.numbers[-1]}")
            before = f"about {group.earlier:,} ({percent(group.earlier_share)})" if group.earlier else "none"
            st.markdown(
                f"**{len(group.rows):,} documents**, {percent(group.share)} of these. Before: {before}."
            )
            readable_first = np.argsort(workspace.posteriors.language[group.rows] != language, kind="stable")
            for row in group.rows[readable_first[:_EXAMPLES]]:
                show_text(workspace.documents["text"].iat[row], limit=200, muted=True)


def _as_topic(topics: Topics, group: Group, recent: NDArray[np.bool_]) -> int:
    """The number of the topic that the group is, or 0."""
    sizes = np.bincount(np.maximum(topics.assignment[group.rows], 0))
    number = int(sizes.argmax())
    whole = max(len(group.rows), int((topics.assignment[recent] == number).sum()))
    # An old topic that took a new subject in is not that subject.
    earlier = np.count_nonzero(topics.assignment[~recent] == number)
    alike = sizes[number] >= _SAME_DOCUMENTS * whole and earlier <= 2 * group.earlier + len(group.rows) / 4
    return number if alike else 0


@st.dialog("Documents", width="large")
def _documents_dialog(workspace: Workspace, name: str, rows: NDArray[np.intp]) -> None:
    show_text(name)
    list_documents(workspace, rows, "group")
