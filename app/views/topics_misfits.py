"""Documents that fit no topic, and the new topics that they could form."""

import numpy as np
import streamlit as st

from mbay_core.topics._revising import Offer, accept, offered_topics, refit
from mbay_core.topics._steps import NO_TOPIC
from mbay_core.topics._topics import Topics

from ..progress import progress_bar
from ..safe_text import show_text
from ..state import Workspace
from ..topic_state import save_topics
from .topics_documents import document_table


def announce_new_documents(workspace: Workspace, topics: Topics) -> None:
    """Say how the documents added since the last clustering have fared."""
    added = topics.assignment[topics._layout.start.topics[0].seen :]
    if not len(added):
        return
    joined, misfits = np.count_nonzero(added > NO_TOPIC), np.count_nonzero(added == NO_TOPIC)
    offers = _offers(workspace, topics) if misfits else []
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"**{len(added):,} documents were added.** {joined:,} joined a topic, and {misfits:,} fit none.",
            width="stretch",
        )
        if offers:
            label = f"See {len(offers)} offered topic{'s' * (len(offers) > 1)}"
            st.button(
                label, type="primary", on_click=st.session_state.update, args=[{"topic-view": "No topic"}]
            )
        if st.button("Find topics again", help="Start afresh from all documents. You can undo it."):
            with progress_bar() as progress:
                again = refit(topics, progress=progress)
            save_topics(workspace, again, "Found the topics again")


def show_misfits(workspace: Workspace, topics: Topics) -> None:
    rows = np.flatnonzero(workspace.mask & (topics.assignment == NO_TOPIC))
    if not len(rows):
        st.info("Every document fits a topic. Empty answers, spam and new subjects would be listed here.")
        return
    if offers := _offers(workspace, topics):
        st.subheader("Offered as new topics", anchor=False)
    for place, offer in enumerate(offers):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(key=f"name-offer-{place}", gap=None):
                show_text(offer.name)
                st.caption(f"{len(offer.rows):,} documents, of which {offer.misfits:,} have no topic now")
                show_text(workspace.documents["text"].iloc[offer.rows[0]], limit=160, muted=True)
            if st.button("Add as a topic", key=f"offer-{place}", icon=":material/add:"):
                grown = accept(topics, offer)
                save_topics(workspace, grown, f"Added topic {grown.numbers[-1]}")
    st.subheader(f"Documents that fit no topic ({len(rows):,})", anchor=False)
    document_table(workspace, topics, rows)


def _offers(workspace: Workspace, topics: Topics) -> list[Offer]:
    language = workspace.reader_language
    depends_on = (workspace.revision("topics"), language)
    return workspace.cached("offered topics", depends_on, lambda: offered_topics(topics, language))
