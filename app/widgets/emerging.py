"""The groups that are new or growing among some documents. One click makes a group a topic."""

import hashlib

import numpy as np
import streamlit as st
from numpy.typing import NDArray

from mbay_core.topics import Topics, name_documents, offer_for_documents

from ..analysis.emerging import Group, find_emerging
from ..analysis.findings import percent
from ..notices import errors_shown, progress_bar, show_text
from ..state.topics import save_topics
from ..state.workspace import Workspace
from .documents import list_documents

_EXAMPLES = 3
_SAME_DOCUMENTS = 0.7  # a group is a topic already if each holds this share of the other's recent documents


def new_groups(
    workspace: Workspace, topics: Topics, recent: NDArray[np.bool_], earlier: NDArray[np.bool_]
) -> list[Group]:
    def find() -> list[Group]:
        with progress_bar() as progress:
            return find_emerging(topics.units.document_posteriors, recent, earlier, progress=progress)

    sides = hashlib.sha256(recent.tobytes() + earlier.tobytes()).hexdigest()
    return workspace.cached("new groups", (sides, topics.units.preparation.tidying), find)


def show_groups(workspace: Workspace, topics: Topics, groups: list[Group], recent: NDArray[np.bool_]) -> None:
    language = workspace.reader_language
    names = name_documents(topics, [group.rows for group in groups], language)
    for index, (group, terms) in enumerate(zip(groups, names, strict=True)):
        name = group.name(terms)
        with st.container(border=True, key=f"name-group-{index}", gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.badge("New" if group.is_new else "Growing", color="orange" if group.is_new else "blue")
                show_text(name)
                if st.button("Documents", key=f"group-documents-{index}", type="tertiary"):
                    _documents_dialog(workspace, name, group.rows)
                if number := _as_topic(topics, group, recent):
                    st.caption(f"This is topic {number}.", width="content")
                elif not group.scattered and st.button(
                    "Make it a topic", key=f"group-{index}", icon=":material/add:"
                ):
                    with errors_shown():
                        grown = offer_for_documents(topics, group.rows).topics
                        save_topics(workspace, grown, f"Added topic {grown.numbers[-1]}")
            before = f"about {group.earlier:,} ({percent(group.earlier_share)})" if group.earlier else "none"
            st.markdown(
                f"**{len(group.rows):,} documents**, {percent(group.share)} of these. Before: {before}."
            )
            readable_first = np.argsort(workspace.posteriors.language[group.rows] != language, kind="stable")
            for row in group.rows[readable_first[:_EXAMPLES]]:
                show_text(workspace.corpus.own_texts.iat[row], limit=200, muted=True)


def _as_topic(topics: Topics, group: Group, recent: NDArray[np.bool_]) -> int:
    """Return the number of the topic that the group is, or 0."""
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
