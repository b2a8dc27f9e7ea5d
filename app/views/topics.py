"""The topics of the open project. The first visit finds them."""

from pathlib import Path

import numpy as np
import streamlit as st

from mbay_core.topics._revising import last_edit
from mbay_core.topics._steps import NO_TOPIC
from mbay_core.topics._topics import Topics
from mbay_core.topics._tree import topic_tree
from mbay_core.topics._words import RELEVANCE

from ..figures.theme import CHART_CONFIG
from ..figures.topic_cards import strip_html, table_html
from ..figures.topics import tree_figure
from ..progress import progress_bar, watch_job
from ..state import Workspace, empty_state, require_workspace
from ..topic_state import current_topics, save_topics
from .topics_cards import describe, first_languages, show_cards, typical_documents, word_options
from .topics_edits import merge_dialog, seed_dialog
from .topics_misfits import announce_new_documents, show_misfits
from .topics_settings import show_settings, tidy_dialog, tidy_job

_VIEWS = ("Cards", "Words", "Tree", "No topic")


def render() -> None:
    st.html(Path(__file__).parent.parent / "topics.css")
    header = st.container(horizontal=True, vertical_alignment="center")
    header.title("Topics", anchor=False)
    workspace = require_workspace("This page sorts your documents by subject, whatever their language.")
    topics = current_topics(workspace) or _find(workspace)
    job = watch_job(tidy_job(workspace))
    if job and job.state == "running":
        return
    with header:
        _actions(workspace, topics)
    show_settings(workspace, topics)
    if not workspace.mask.any():
        empty_state("No document passes the filters", "Loosen or clear the filters in the sidebar.")
    announce_new_documents(workspace, topics)

    strip = st.empty()
    misfits = np.count_nonzero(workspace.mask & (topics.assignment == NO_TOPIC))
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        view = st.segmented_control(
            "View",
            _VIEWS,
            default=None if "topic-view" in st.session_state else _VIEWS[0],
            required=True,
            key="topic-view",
            label_visibility="collapsed",
        )
        placed = np.count_nonzero(workspace.mask & (topics.assignment >= NO_TOPIC))
        unplaced = np.count_nonzero(workspace.mask) - placed
        st.caption(
            f"{placed - misfits:,} documents in {len(topics.numbers)} topic{'s' * (len(topics.numbers) > 1)}"
            f" · {misfits:,} fit none" + f" · {unplaced:,} could not be read (see Overview)" * bool(unplaced),
            width="stretch",
        )
        languages, relevance = word_options(workspace)
    cards = describe(workspace, topics, languages, relevance)
    strip.html(strip_html(cards))
    if view == "Words":
        st.html(table_html(cards, languages))
    elif view == "Tree":
        st.caption("Topics that join far to the left are alike, and may be worth merging.")
        names, sizes = {c.number: c.name for c in cards}, {c.number: c.documents for c in cards}
        st.plotly_chart(tree_figure(*topic_tree(topics), names, sizes), config=CHART_CONFIG)
    elif view == "No topic":
        show_misfits(workspace, topics)
    else:
        show_cards(workspace, topics, cards)


def prepare(workspace: Workspace) -> None:
    if topics := current_topics(workspace):
        describe(workspace, topics, first_languages(workspace), RELEVANCE)
        typical_documents(workspace, topics)


def _find(workspace: Workspace) -> Topics:
    with progress_bar() as progress:
        topics = Topics.fit(
            workspace.stored_model,
            workspace.corpus,
            posteriors=workspace.posteriors,
            inference=workspace.inference,
            progress=progress,
        )
    save_topics(workspace, topics)


def _actions(workspace: Workspace, topics: Topics) -> None:
    edit = last_edit(topics)
    if (
        st.button("Undo", icon=":material/undo:", disabled=not edit, help=f"Undo {edit}" if edit else None)
        and edit
    ):
        save_topics(workspace, topics.undo(), f"Undid {edit}")
    if st.button("Merge", icon=":material/merge:", disabled=len(topics.numbers) < 2):
        merge_dialog(workspace, topics)
    if st.button("New topic", icon=":material/add:"):
        seed_dialog(workspace, topics)
    if st.button("Tidy", icon=":material/mop:"):
        tidy_dialog(workspace, topics)
