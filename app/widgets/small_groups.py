"""Subjects that are too small to be topics. One click makes one a topic."""

import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.topics import offer_for_passages

from ..analysis.breakdown import Breakdown
from ..analysis.small_groups import small_group_passages, small_group_summary
from ..analysis.tones import TONE_PART
from ..notices import errors_shown, show_text
from ..state.topics import save_topics
from ..state.workspace import Workspace
from .documents import list_documents

_A_ROW = 3


def show_small_groups(workspace: Workspace, breakdown: Breakdown) -> None:
    def find() -> pd.DataFrame:
        with st.spinner("Looking for small groups"):
            return small_group_passages(breakdown)

    revisions = workspace.revision("topics"), workspace.revision(TONE_PART), breakdown.tones is None
    passages = workspace.cached("small groups", (revisions, workspace.filters, breakdown.language), find)
    if passages.empty:
        st.info(
            "No small group stands out. They are sought among 300 or more short texts, with an MBay model."
        )
        return
    st.caption(
        "These documents share rare words, and are too few for a topic of their own. Some groups are "
        "chance, and their edges are rough: read one before you quote it."
    )
    for group in small_group_summary(passages, breakdown.language).itertuples():
        if (group.Index - 1) % _A_ROW == 0:
            columns = iter(st.columns(_A_ROW))
        own = passages[passages["group"] == group.Index]
        with next(columns).container(
            border=True, key=f"name-small-{group.Index}", gap="xsmall", height="stretch"
        ):
            show_text(group.name)
            st.caption(
                counted(group.documents, "document")
                + f" · {group.negative} negative" * (breakdown.tones is not None)
            )
            for example in group.examples:
                show_text(example, limit=200, muted=True)
            with st.container(horizontal=True):
                if st.button("Documents", key=f"small-documents-{group.Index}", type="tertiary"):
                    _documents_dialog(workspace, group.name, own)
                if st.button("Make it a topic", key=f"small-{group.Index}", type="tertiary"):
                    with errors_shown():
                        grown = offer_for_passages(breakdown.topics, own["unit"].to_numpy()).topics
                        save_topics(workspace, grown, f"Added topic {grown.numbers[-1]}")


@st.dialog("Documents", width="large")
def _documents_dialog(workspace: Workspace, name: str, passages: pd.DataFrame) -> None:
    show_text(name)
    list_documents(workspace, passages["row"].to_numpy(), "small group")
